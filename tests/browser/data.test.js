// Captures opened in the page.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Lab, TEST_DATA, until } from "./support.js";

async function openData(lab) {
  const view = await lab.open(`${(await lab.serve(["--source", "sim,paused"])).origin}/#data`);
  const choose = (...files) => view.page.getByLabel("Choose files").setInputFiles(files);
  return { view, choose };
}

async function saved(view, button, file) {
  const [download] = await Promise.all([view.page.waitForEvent("download"), view.click(button)]);
  await download.saveAs(file);
}

test("dropped captures are described, exported, enrolled and judged", async (t) => {
  const lab = new Lab(t);
  lab.run("simulate", "--devices", "2", "--frames", "250", "-o", "early.npz");
  lab.run("simulate", "--devices", "2", "--frames", "100", "--skip", "250", "--attack", "stranger", "-o", "late.npz");
  const { view, choose } = await openData(lab);
  await view.page.getByRole("link", { name: "Live" }).click();
  await view.page.evaluate((bytes) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.fromBase64(bytes)], "early.npz"));
    dataTransfer.items.add(new File(["no radio here"], "notes.txt"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, readFileSync(lab.path("early.npz")).toString("base64"));
  await view.sees("NumPy .npz, 500 frames");
  await view.sees("250 frames in 2.49 s, 100.00 a second");
  await view.sees("not a CSI capture");
  await view.page.getByRole("img", { name: "Delay profile" }).waitFor();

  await saved(view, "Export .npz", lab.path("exported.npz"));
  assert.deepEqual(readFileSync(lab.path("exported.npz")), readFileSync(lab.path("early.npz")));

  await view.click("Replay to enrol");
  await view.sees("Replayed");
  await view.sees("not enrolled", view.card("node-2"));
  await view.click("Enrol all heard");
  await view.phase("Online");

  await view.page.getByRole("link", { name: "Data" }).click();
  await choose(lab.path("late.npz"));
  await view.sees("NumPy .npz, 300 frames");
  await view.click("Judge with the current model");
  await view.sees("The replay has ended.");
  await until(async () => (await view.tally("node-1")).own === 200);
  assert.ok(Math.abs((await view.tally("node-1")).accepted - 100) <= 10);
});

test("the page asks what a bare array's axes are", async (t) => {
  const lab = new Lab(t);
  const header = "{'descr': '<c8', 'fortran_order': False, 'shape': (30, 64), }".padEnd(117) + "\n";
  const values = Float32Array.from({ length: 3840 }, (_, at) => 1 + (at % 7));
  const parts = [Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}`, "latin1"), Buffer.from(values.buffer)];
  writeFileSync(lab.path("bare.npy"), Buffer.concat(parts));
  const { view, choose } = await openData(lab);
  await choose(lab.path("bare.npy"));
  await view.sees("ambiguous");
  await view.click("subcarrier,frame");
  await view.sees("NumPy .npy, 64 frames");
});

test("SigMF and raw IQ go through the Wi-Fi receiver", { skip: !TEST_DATA && "TLPHA_TEST_DATA is not set" }, async (t) => {
  const recording = path.join(TEST_DATA, "captures/sigmf/derived_openofdm_24mbps.sigmf");
  const { view, choose } = await openData(new Lab(t));
  await choose(`${recording}-meta`);
  await view.sees("choose it together with this file");
  await choose(`${recording}-data`, `${recording}-meta`);
  await view.sees("e8:de:27:90:6e:42");
  await view.sees(/skipped \d+: packet with no sender address/);

  await choose(path.join(TEST_DATA, "iq/openofdm/radiated/dot11n_6.5mbps.dat"));
  await view.sees("raw IQ needs its sample type and rate");
  await view.choose("Content", "raw IQ, ci16_le");
  await view.sees(/IQ samples, [1-9]\d* frames/);
});

test("the page's recording holds what arrived", async (t) => {
  const lab = new Lab(t);
  const live = await lab.open((await lab.serve(["--source", "sim,paused,devices=2"])).address);
  await live.sees("Agent connected");
  await live.click("Record");
  await live.sees("0 frames recorded");
  // Frames that fail the upper layer stay out of it.
  await live.spoof("node-1", "forger");
  await live.playTo(0.9975);
  await saved(live, "Stop and save", lab.path("saved"));
  lab.run("convert", "saved", "-o", "saved.npz");
  lab.run("simulate", "--devices", "2", "--frames", "100", "-o", "direct.npz");
  assert.deepEqual(readFileSync(lab.path("saved.npz")), readFileSync(lab.path("direct.npz")));
});
