// The Lab view: run, cancel, export, and agree with the command line.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { bareArray } from "./captures.js";
import { Lab } from "./support.js";

async function openLab(t) {
  const lab = new Lab(t);
  const view = await lab.open(`${(await lab.serve()).origin}/#lab`);
  const exported = async (format) => String(await view.download(lab.path("exported"), format, view.panel("Results")));
  await view.sees("Twenty nodes");
  return { lab, view, exported };
}

/** Each case's true positive rates, seed by seed. */
function rates(csv) {
  const cases = new Map();
  for (const [, name, value] of csv.matchAll(/^(.*),\d+,true-positive-rate,%,,,,([^,]+),/gm)) {
    cases.set(name, [...(cases.get(name) ?? []), Number(value)]);
  }
  return cases;
}

test("one preset is cancelled, and another agrees with the command line and comes back by its link", async (t) => {
  const { lab, view, exported } = await openLab(t);
  const { page } = view;
  await view.choose("Size", "Full");
  await view.click("Run");
  await page.locator(".plots circle").first().waitFor({ state: "attached" });
  await view.click("Cancel", view.panel("Experiment"));
  await view.sees(/Cancelled after \d+ of 36 runs/);
  assert.equal(JSON.parse(await exported("JSON")).complete, false);

  // Its rates run from none to all, so that agreement means something.
  await view.choose("Preset", "Detection against distance");
  await view.choose("Size", "Quick");
  await view.set("First seed", 7);
  await view.click("Run");
  await view.sees("Finished: 20 of 20 runs");
  lab.run("experiment", "distance", "--quick", "--seed", "7", "--seeds", "3");
  const [inPage, native] = [rates(await exported("CSV")), rates(readFileSync(lab.path("distance.csv"), "utf8"))];
  assert.deepEqual([[...inPage.keys()], inPage.size], [[...native.keys()], 20]);
  for (const [name, seeds] of native) {
    // Where the seeds agree, the two builds' rounding may still turn half a percent of the verdicts.
    const spread = Math.max(Math.max(...seeds) - Math.min(...seeds), 0.5);
    t.diagnostic(`${name}: page ${inPage.get(name)}, command line ${seeds}`);
    assert.ok(Math.abs(inPage.get(name)[0] - seeds[0]) <= spread, name);
  }
  assert.match(await exported("SVG"), /^<svg[^]*seed 7[^]*true positive rate, %[^]*tp-net/);
  await page.locator(".plot .pointer").first().hover();
  await view.sees(/wavelengths: [\d.]+ · true positive rate, %: \d/);

  await view.click("Copy link");
  await view.sees("It holds the settings and seed");
  await page.reload();
  await view.sees(/seed 7\. Quick: 3 devices/, view.panel("Experiment"));
  await view.sees("The last experiment that finished in this browser");
  assert.deepEqual(rates(await exported("CSV")), inPage);
});

test("captures are compared, and bad settings are explained", async (t) => {
  const { lab, view } = await openLab(t);
  lab.run("simulate", "office", "--devices", "3", "--frames", "100", "-o", "office.npz");
  await view.page.getByLabel("Add captures").setInputFiles(lab.path("office.npz"));
  await view.sees("Captured frames", view.panel("Experiment"));
  await view.click("Run");
  await view.sees("Finished: 4 of 4 runs");
  await view.sees("Confusion matrix, tp-net");
  await view.sees("spoofers: node-3");

  // The settings are checked as the button goes down, and it must still be there when it comes up.
  await view.page.getByLabel("Settings as TOML").fill("methods = ['<b>']");
  await view.page.getByRole("button", { name: "Run" }).click({ delay: 500 });
  await view.sees("there is no method '<b>'", view.panel("Experiment"));
  await view.sees(/Stopped: .*no method/);
});

test("the Lab reads captures with the same options as the Data view", async (t) => {
  const { lab, view } = await openLab(t);
  const names = ["first", "second"];
  names.forEach((name, seed) => writeFileSync(lab.path(`${name}.npy`), bareArray([30, 64], seed)));
  await view.page.getByLabel("Add captures").setInputFiles(names.map((name) => lab.path(`${name}.npy`)));
  await view.set("Settings as TOML", "methods = ['threshold']\nconfusion = true");
  await view.click("Run");
  await view.sees(/Stopped: cannot read first.npy: .*ambiguous/);
  await view.set("Axes", "subcarrier,frame");
  await view.click("Run");
  await view.sees("Finished: 1 of 1 runs");
  await view.page.getByRole("cell", { name: "second" }).waitFor();
});
