// What version 1 left in a browser opens in this page. The files here were written by it, and are never made anew.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Lab, ROOT } from "./support.js";

/** Runs in the page. */
function writeVersion1(shelves) {
  localStorage.setItem("tlpha-theme", "dark");
  const request = indexedDB.open("tlpha", 1);
  request.onupgradeneeded = () => {
    for (const [shelf, name, bytes] of shelves) {
      request.result.createObjectStore(shelf).put({ stamp: 0.5, bytes: Uint8Array.fromBase64(bytes) }, name);
    }
  };
  return new Promise((written) => (request.onsuccess = () => written(request.result.close())));
}

test("a kept model, result and theme of version 1 come back", async (t) => {
  const lab = new Lab(t);
  const site = await lab.host();
  const view = await lab.open(`${site}icon.svg`);
  const bytes = (file) => readFileSync(path.join(ROOT, "tests", file), "base64");
  await view.page.evaluate(writeVersion1, [
    ["models", "office: 5 devices, 2 rx, 20 dB, seed 0", bytes("fixtures/v1/svm.tlpha")],
    ["results", "latest", bytes("browser/kept-result-version-1.bin")],
  ]);
  await view.page.goto(site.href);
  // The browser asked for one while it showed the picture.
  view.excuse(/404/);
  await view.sees("Theme: dark");
  await view.enrolled("node-2");
  assert.equal(await view.page.getByLabel("Method", { exact: true }).inputValue(), "svm");

  await view.show("Lab");
  await view.sees("The last experiment that finished in this browser");
  assert.equal(await view.page.locator(".plot").count(), 3);
  await view.page.getByRole("cell", { name: "4.670" }).waitFor();
  assert.match(String(await view.download(lab.path("kept.csv"), "CSV")), /tp-net.*authentication-rate/);
});
