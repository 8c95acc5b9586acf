// Builds the `speed` benchmark for wasm and runs it in Chromium, on one thread.
//   node browser.mjs [JOB,... [FILTER...]]
// `frame` times one frame beside onnxruntime-web and TensorFlow.js, `training` times training beside stock burn, and
// `kernels` gives each kernel's GFLOP/s. `fast` and `stock` give all of `speed`'s figures for that execution.
// `training` and `fast` fail unless the fused kernels train to the same weights as natively.
// A filter is NETWORK:ROWS:COLUMNS:CLASSES:BATCH, or part of a usual case or of a kernel's name.
// Needs cargo with the wasm target, wasm-bindgen, `npm install` here, and for `frame` the Python of environment.yml.
// CHROMIUM names the browser.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";

const here = import.meta.dirname;
const tables = JSON.parse(readFileSync(join(here, "networks.json")));
const [jobNames = "frame,training,kernels", ...named] = process.argv.slice(2);
const filters = named.length > 0 ? named : [""];

function cases() {
  return filters.flatMap((word) => {
    const matches = word.split(":").length === 5 ? [word] : tables.cases.filter((name) => name.includes(word));
    if (matches.length === 0) throw new Error(`${word} is not a case, nor part of one of ${tables.cases}`);
    return matches;
  });
}

const run = (program, line, ...rest) =>
  execFileSync(program, [...line.split(" "), ...rest], { cwd: here, stdio: ["ignore", "pipe", "inherit"] })
    .toString()
    .trim();
// In a folder of its own, the wasm build does not wait for native ones.
const target = join(JSON.parse(run("cargo", "metadata --no-deps --format-version 1")).target_directory, "wasm");
const build = "build --quiet --release -p tlpha-nets --example speed_web --target wasm32-unknown-unknown";
run("cargo", build, "--target-dir", target);
const examples = join(target, "wasm32-unknown-unknown/release/examples");
const site = join(examples, "site");
run("wasm-bindgen", "--target web --out-dir", site, join(examples, "speed_web.wasm"));

const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);
const header = (...titles) => console.log(`\n| ${titles.join(" | ")} |\n${"|---".repeat(titles.length)}|`);
const shown = (value) => Math.round(value).toLocaleString("en");

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
const page = await browser.newPage();
const call = (...words) => page.evaluate(async ([name, ...rest]) => (await import("/page.mjs"))[name](...rest), words);

async function sameWeights(name) {
  const native = run("cargo", "run --quiet --release -p tlpha-nets --example speed -- --only=digest fast", name);
  const same = native === (await call("measure", "digest", "fast", name));
  if (!same) process.exitCode = 1;
  return same ? "the same" : "DIFFERENT";
}

async function allFigures(execution) {
  header(`Chromium, ${execution}`, "training, samples/s", "one frame, µs", "adding a class, ms", "native weights");
  for (const name of cases()) {
    const figures = [];
    for (const figure of ["training", "frame", "add-class"]) {
      figures.push(await call("measure", figure, execution, name));
    }
    row(`\`${name}\``, ...figures, execution === "stock" ? "" : await sameWeights(name));
  }
}

const jobs = {
  async frame() {
    const exported = run("python", "onnx_peer.py", site, ...cases()).split("\n");
    header("one frame in Chromium, µs", "tlpha", "onnxruntime-web", "TensorFlow.js", "ratio");
    for (const [name, folder] of exported.map((line) => line.split(" "))) {
      const ours = Number(await call("measure", "frame", "fast", name));
      const layers = tables.layers[name.split(":")[0]];
      const peers = await call("timePeers", `/site/${folder}`, readdirSync(join(site, folder)), layers);
      row(`\`${name}\``, ...[ours, ...peers].map(shown), (Math.min(...peers) / ours).toFixed(1));
    }
  },
  async training() {
    header("training in Chromium, samples/s", "tlpha", "stock burn", "ratio", "native weights");
    for (const name of cases()) {
      const ours = Number(await call("measure", "training", "fast", name));
      const stock = Number(await call("measure", "training", "stock", name));
      row(`\`${name}\``, shown(ours), shown(stock), (ours / stock).toFixed(1), await sameWeights(name));
    }
  },
  async kernels() {
    for (const filter of filters) console.log(`\n${await call("kernelTable", filter)}`);
  },
};

try {
  // Every request is answered from disk, so no server is needed. An isolated page gets a finer clock.
  const headers = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };
  await page.route("**/*", (route) => {
    const { pathname } = new URL(route.request().url());
    if (pathname === "/") return route.fulfill({ contentType: "text/html", body: "", headers });
    return route.fulfill({ path: join(pathname.startsWith("/site/") ? examples : here, pathname), headers });
  });
  await page.goto("http://localhost/");
  for (const script of ["core", "backend-wasm"]) {
    await page.addScriptTag({ url: `/node_modules/@tensorflow/tfjs-${script}/dist/tf-${script}.es2017.min.js` });
  }
  console.log(`Chromium ${browser.version()}`);
  for (const job of jobNames.split(",")) await (jobs[job] ?? allFigures)(job);
} finally {
  await browser.close();
}
