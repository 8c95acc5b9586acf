// Every view can be used by keyboard, at phone width and in both themes.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { test } from "node:test";
import { Lab, until } from "./support.js";

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
/** A folder to leave a screenshot of each state in. */
const SCREENSHOTS = process.env.TLPHA_TEST_SCREENSHOTS;

/** Checks what the page shows now, in each theme and at each width. */
async function audit({ page }, state) {
  await page.evaluate(`window.axe || (() => { ${AXE} })(); 0`);
  for (const [colorScheme, width] of [["light", 360], ["dark", 360], ["dark", 1280], ["light", 1280]]) {
    const where = `${state}-${colorScheme}-${width}`;
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    if (SCREENSHOTS) await page.screenshot({ path: path.join(SCREENSHOTS, `${where}.png`), fullPage: true });
    const { violations } = await page.evaluate(() => window.axe.run({ preload: false, resultTypes: ["violations"] }));
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    assert.deepEqual(serious.map(({ id, nodes }) => `${where}: ${id}: ${nodes[0].html}`), []);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth), `${where} overflows`);
  }
}

test("the Live view fits and is accessible: simulated, attached, and without its agent", async (t) => {
  const lab = new Lab(t);
  const view = await lab.open(await lab.host());
  await view.phase("Online");
  await view.choose("Method", "tp-net");
  await view.set("Epochs", 3);
  await view.page.getByRole("img", { name: "Training loss" }).waitFor();
  await view.phase("Online");
  await view.spoof("node-1", "forger");
  await view.sees("going on");
  await view.click("Pause");
  await view.unfold("Change the source");
  await view.unfold("Kept in this browser");
  await audit(view, "live-simulated");

  const watcher = await lab.watch(["--source", "sim,paused"]);
  await view.page.goto(lab.run("open", "--port", watcher.port, "--no-open").trim());
  await view.sees("Attached");
  await audit(view, "live-attached");
  await watcher.stop();
  await view.sees("does not answer");
  await audit(view, "live-lost");
  view.excuse(/WebSocket connection/);
});

test("the Data view, a replay and the Lab fit and are accessible: empty, full and failed", async (t) => {
  const lab = new Lab(t);
  const files = ["a-capture-whose-name-is-much-wider-than-any-phone-can-show-in-one-line.npz", "notes.txt"].map((name) => lab.path(name));
  lab.run("simulate", "--devices", "3", "--frames", "100", "-o", files[0]);
  writeFileSync(files[1], "no radio here");
  const view = await lab.open(`${await lab.host()}#data`);
  await view.sees("Open captures from");
  await audit(view, "data-empty");
  await view.chooseFiles(...files);
  await view.sees("Delay profile");
  await audit(view, "data-full");

  await view.click("Replay to enrol");
  await view.sees("not enrolled", view.card("node-3"));
  await view.click("Pause");
  await view.upload(files[1]);
  await view.sees("not a tlpha model");
  await audit(view, "live-replayed");
  await view.click("Dismiss");

  await view.show("Lab");
  await view.sees("Twenty nodes");
  await audit(view, "lab-empty");
  await view.page.getByLabel("Add captures").setInputFiles(files[0]);
  await view.sees("Captured frames");
  await view.click("Run");
  await view.sees("Finished");
  await audit(view, "lab-full");
  await view.set("Settings as TOML", "methods = [");
  await view.click("Run");
  await view.sees("Stopped");
  await audit(view, "lab-failed");
});

test("each view says that it is loading", async (t) => {
  const lab = new Lab(t);
  const view = await lab.open("about:blank");
  await view.page.route("**/tlpha-worker_bg.wasm", () => {});
  await view.page.goto(String(await lab.host()));
  await view.sees("Loading the engine…");
  await audit(view, "live-loading");
  await view.show("Data");
  await view.chooseFiles(import.meta.filename);
  await view.sees("Reading…");
  await audit(view, "data-loading");
  await view.show("Lab");
  await view.sees("Loading the experiments…");
  await audit(view, "lab-loading");
});

test("the keyboard alone attacks, moves the spoofer, opens a capture and reads a chart", async (t) => {
  const lab = new Lab(t);
  lab.run("simulate", "--devices", "3", "--frames", "100", "-o", "office.npz");
  const view = await lab.open(await lab.host());
  const { page } = view;
  const named = (role, name) => page.getByRole(role, { name, exact: true });
  const press = async (control, ...keys) => {
    await control.waitFor();
    const focused = () => control.evaluate((it) => it === document.activeElement);
    for (let left = 200; !(await focused()); await page.keyboard.press("Tab")) assert.ok(left-- > 0, `Tab never reaches ${control}`);
    for (const key of keys) await page.keyboard.press(key);
  };
  const giveFile = async (label) => {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page.getByLabel(label), "Space")]);
    await chooser.setFiles(lab.path("office.npz"));
  };

  await press(named("button", "Attack node-1"), "Enter");
  const spoofer = page.getByRole("button", { name: "fake node-1: move" });
  const place = async () => (await spoofer.getAttribute("transform")).match(/[\d.]+/g).map(Number);
  const [x, y] = await place();
  // The office is 8 m wide and drawn 320 wide, so each long step is 5. None may be lost, however fast they come.
  const [key, step] = x < 160 ? ["Shift+ArrowRight", 5] : ["Shift+ArrowLeft", -5];
  await press(spoofer, ...Array(10).fill(key));
  await until(async () => Math.abs((await place())[0] - x - 10 * step) < 0.2);
  assert.equal((await place())[1], y);

  await press(named("link", "Data"), "Enter");
  await giveFile("Choose files");
  await press(page.getByLabel("Frame to show"), "End");
  await view.sees("the frame at 0.990 s");

  await press(named("link", "Lab"), "Enter");
  await view.sees("Twenty nodes");
  await giveFile("Add captures");
  await press(page.getByLabel("Test only"), "Space", "Space");
  await view.sees("Captured frames");
  await press(named("button", "Run"), "Enter");
  await view.sees("Finished: 4 of 4 runs");
  await press(page.locator(".plot").last(), "ArrowRight", "ArrowRight");
  await view.sees(/^method: tp-net · detection rate, %: \d/);
});
