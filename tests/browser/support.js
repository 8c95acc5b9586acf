// Starts the real binary and a real browser, and reads the page as a user does.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const ROOT = path.resolve(import.meta.dirname, "../..");
export const BINARY = process.env.TLPHA_BINARY ?? path.join(ROOT, "target/release/tlpha");
export const TEST_DATA = process.env.TLPHA_TEST_DATA;
export const NEEDS_DATA = { skip: !TEST_DATA && "TLPHA_TEST_DATA is not set" };
const SITE = process.env.TLPHA_PAGE ?? path.join(ROOT, "target/page");
const MEDIA_TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".wasm": "application/wasm" };
// Only there to end a hung test: no test judges speed.
const PATIENCE_MS = Number(process.env.TLPHA_TEST_PATIENCE_MS ?? 300_000);

const which = (program) => execFileSync("which", [program], { encoding: "utf8" }).trim();
const BROWSERS = {
  Chromium: (args) =>
    chromium.launch({ executablePath: which(process.env.CHROMIUM ?? "chromium"), args: ["--disable-gpu", "--disable-quic", ...args] }),
  // This channel drives a stock Firefox, over WebDriver BiDi. Later releases of the driver send a command that 153 ESR lacks.
  Firefox: async (args) => {
    const { firefox } = await import("playwright-for-firefox");
    return firefox.launch({ channel: "moz-firefox", executablePath: which(process.env.FIREFOX ?? "firefox-esr"), args });
  },
};

/** A folder for one test, which is also the agent's home. Whatever it starts ends with the test. */
export class Lab {
  constructor(t) {
    this.cleanUps = [];
    this.views = [];
    this.folder = mkdtempSync(path.join(tmpdir(), "tlpha-"));
    this.options = { cwd: this.folder, env: { ...process.env, TLPHA_HOME: this.folder } };
    // One hook, with the check last: a hook that fails skips the later ones, and what they would end keeps the run alive.
    t.after(async () => {
      // Browsers go first, or they would complain of losing their agent.
      for (const cleanUp of this.cleanUps) await cleanUp();
      rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
      assert.deepEqual(this.views.flatMap((view) => view.errors), []);
    });
  }

  path(name) {
    return path.join(this.folder, name);
  }

  run(...args) {
    return execFileSync(BINARY, args, { ...this.options, encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" });
  }

  verify(capture, model) {
    const rows = this.run("verify", capture, "--model", model).trim().split("\n").slice(1);
    return rows.map((row) => row.split(",")).map(([, , id, verdict]) => ({ id, accepted: verdict === "accept" }));
  }

  async serve(args = [], port = "0") {
    const stdio = ["ignore", "pipe", "inherit"];
    const child = spawn(BINARY, ["serve", "--no-open", "--port", port, ...args], { ...this.options, stdio });
    this.cleanUps.push(() => child.kill());
    const { value: address } = await createInterface({ input: child.stdout })[Symbol.asyncIterator]().next();
    assert.ok(address, "the agent did not start");
    const stop = async () => child.kill() && (await once(child, "exit"));
    return { address, origin: new URL(address).origin, port: new URL(address).port, stop };
  }

  async watch(args, port = "0") {
    const stdio = ["ignore", "ignore", "pipe"];
    const child = spawn(BINARY, ["watch", "--port", port, ...args], { ...this.options, stdio });
    this.cleanUps.push(() => child.kill("SIGKILL"));
    const [line] = await once(createInterface({ input: child.stderr }), "line");
    const { address } = JSON.parse(line);
    const headers = { authorization: `Bearer ${readFileSync(this.path("push-token"), "utf8")}` };
    const metric = async (name) => {
      const lines = (await (await fetch(`${address}/metrics`, { headers })).text()).split("\n");
      return Number(lines.find((it) => it.startsWith(`tlpha_${name} `)).split(" ").pop());
    };
    const stop = async () => child.kill() && (await once(child, "exit"));
    return { port: new URL(address).port, pid: child.pid, metric, stop };
  }

  /** Serves the built site under a sub-path, as a plain file server does. Files in `missing` are not found. */
  async host(missing = []) {
    const prefix = "/some/where/";
    const server = createServer(async ({ url }, response) => {
      const name = url.startsWith(prefix) && (url.slice(prefix.length) || "index.html");
      const bytes = name && !missing.includes(name) && (await readFile(path.join(SITE, name)).catch(() => {}));
      if (bytes) response.writeHead(200, { "content-type": MEDIA_TYPES[path.extname(name)] }).end(bytes);
      else response.writeHead(404).end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.cleanUps.push(() => server.close().closeAllConnections());
    return new URL(`http://127.0.0.1:${server.address().port}${prefix}`);
  }

  async open(address, { browser: name = "Chromium", args = [], ...options } = {}) {
    const browser = await BROWSERS[name](args);
    this.cleanUps.unshift(() => browser.close());
    const page = await (await browser.newContext({ viewport: { width: 1440, height: 1100 }, ...options })).newPage();
    const live = new LiveView(page);
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("dialog", (dialog) => dialog.accept());
    page.on("pageerror", (error) => live.errors.push(String(error)));
    page.on("console", (message) => message.type() === "error" && live.errors.push(message.text()));
    this.views.push(live);
    await page.goto(String(address));
    return live;
  }
}

/** Polls until `probe` gives something truthy, and returns that. */
export async function until(probe) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(50)) {
    const found = await probe();
    if (found) return found;
  }
  assert.fail(`never came true: ${probe}`);
}

export class LiveView {
  constructor(page) {
    this.page = page;
    this.errors = [];
  }

  click(name, within = this.page) {
    return within.getByRole("button", { name, exact: true }).click();
  }

  async set(label, value) {
    const field = this.page.getByLabel(label, { exact: true });
    await field.fill(String(value));
    await field.blur();
  }

  choose(label, option) {
    return this.page.getByLabel(label, { exact: true }).selectOption({ label: option });
  }

  sees(text, within = this.page) {
    return within.getByText(text).first().waitFor();
  }

  /** Takes back the console errors that a test has caused on purpose. */
  excuse(pattern) {
    this.errors = this.errors.filter((error) => !pattern.test(error));
  }

  show(view) {
    return this.page.getByRole("link", { name: view, exact: true }).click();
  }

  panel(name) {
    return this.page.getByRole("region", { name, exact: true });
  }

  async unfold(summary) {
    const details = this.page.locator("details:visible", { hasText: summary });
    if (!(await details.evaluate((it) => it.open))) await details.locator("summary").click();
  }

  chooseFiles(...files) {
    return this.page.getByLabel("Choose files").setInputFiles(files);
  }

  async connect(address) {
    await this.unfold("Change the source");
    await this.page.getByLabel("Agent address").fill(address);
    await this.click("Connect");
  }

  card(id) {
    return this.page.getByRole("article", { name: id, exact: true });
  }

  phase(name) {
    return this.page.locator("[aria-current=step]", { hasText: name }).waitFor();
  }

  enrolled(id) {
    return this.sees(/^(enrolled|alert)$/, this.card(id));
  }

  /** The card's counts since the last training. */
  async tally(id) {
    const text = await this.card(id).innerText();
    const numbers = (pattern) => (text.match(pattern) ?? [0, 0, 0]).slice(1).map(Number);
    const [accepted, own] = numbers(/(\d+) of (\d+) accepted/);
    const [refused, spoofed] = numbers(/(\d+) of (\d+) spoofed refused/);
    return { accepted, own, refused, spoofed };
  }

  async spoof(victim, spoofer) {
    await this.choose("Victim", victim);
    await this.choose("Spoofer", spoofer);
    await this.click("Start");
    await this.sees("Stop spoofer", this.card(victim));
  }

  /** Plays a paused source up to a time of its own, so that a test sees the same frames on any computer. */
  async playTo(seconds) {
    await this.set("Pause at, s", seconds);
    await this.click("Play");
    await this.sees(new RegExp(`^${seconds.toFixed(1)} s$`));
    await this.settle();
  }

  /** Waits until no frame has been judged for two seconds. */
  async settle() {
    await sleep(600);
    await this.sees(/^0 frames\/s$/);
  }

  /** Saves what a button gives, and returns its bytes. */
  async download(file, button = "Download", within = this.page) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.click(button, within)]);
    await download.saveAs(file);
    return readFileSync(file);
  }

  upload(file) {
    return this.page.getByLabel("Upload").setInputFiles(file);
  }
}
