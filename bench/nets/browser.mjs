// Builds the `speed` benchmark for wasm and runs it in Chromium. Fails unless the fused kernels train to the same
// weights there as natively.
//   node browser.mjs [EXECUTION,... [NETWORK:ROWS:COLUMNS:CLASSES:BATCH...]]
// Needs cargo with the wasm target, wasm-bindgen, and `npm install` here. CHROMIUM names the browser.
/* global speed */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { chromium } from "playwright-core";

const [executions = "fast,stock", ...named] = process.argv.slice(2);
const cases = named.length > 0 ? named : ["tp-net:128:16:20:32"];

const run = (program, line, ...rest) =>
  execFileSync(program, [...line.split(" "), ...rest], { cwd: import.meta.dirname, stdio: ["ignore", "pipe", "inherit"] });
run("cargo", "build --quiet --release -p tlpha-nets --example speed_web --target wasm32-unknown-unknown");
const target = JSON.parse(run("cargo", "metadata --no-deps --format-version 1")).target_directory;
const examples = join(target, "wasm32-unknown-unknown/release/examples");
const site = join(examples, "site");
run("wasm-bindgen", "--target web --out-dir", site, join(examples, "speed_web.wasm"));

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
try {
  const page = await browser.newPage();
  // Every request is answered from disk, so no server is needed.
  await page.route("**/*", (route) => {
    const { pathname } = new URL(route.request().url());
    return route.fulfill(pathname === "/" ? { contentType: "text/html", body: "" } : { path: join(site, pathname) });
  });
  await page.goto("http://localhost/");
  const header = await page.evaluate(async () => {
    globalThis.speed = await import("/speed_web.js");
    await speed.default();
    return speed.header();
  });
  console.log(header);
  for (const name of cases) {
    for (const execution of executions.split(",")) {
      const line = await page.evaluate((pair) => speed.measure(...pair), [name, execution]);
      console.log(line);
      if (execution === "stock") continue;
      const native = run("cargo", "run --quiet --release -p tlpha-nets --example speed -- fast", name).toString();
      if (!native.trimEnd().endsWith(line.split("\t").at(-1))) {
        console.error(`${name} trains to other weights natively:\n${native}`);
        process.exitCode = 1;
      }
    }
  }
} finally {
  await browser.close();
}
