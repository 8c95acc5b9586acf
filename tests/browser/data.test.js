// Captures opened in the page.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { bareArray, withoutChip } from "./captures.js";
import { Lab, NEEDS_DATA, TEST_DATA, until } from "./support.js";

const openData = async (lab) => lab.open(`${(await lab.serve(["--source", "sim,paused"])).origin}/#data`);

test("dropped captures are described, exported, enrolled and judged", async (t) => {
  const lab = new Lab(t);
  lab.run("simulate", "--devices", "2", "--frames", "250", "-o", "early.npz");
  lab.run("simulate", "--devices", "2", "--frames", "100", "--skip", "250", "--attack", "stranger", "-o", "late.npz");
  const view = await openData(lab);
  await view.show("Live");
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

  await view.download(lab.path("exported.npz"), "Export .npz");
  assert.deepEqual(readFileSync(lab.path("exported.npz")), readFileSync(lab.path("early.npz")));

  await view.click("Replay to enrol");
  await view.sees("Replayed");
  await view.sees("not enrolled", view.card("node-2"));
  await view.click("Enrol all heard");
  await view.phase("Online");

  await view.show("Data");
  await view.chooseFiles(lab.path("late.npz"));
  await view.sees("NumPy .npz, 300 frames");
  await view.click("Judge with the current model");
  await view.sees("The replay has ended.");
  await until(async () => (await view.tally("node-1")).own === 200);
  assert.ok(Math.abs((await view.tally("node-1")).accepted - 100) <= 10);
});

test("the page asks what a bare array's axes are", async (t) => {
  const lab = new Lab(t);
  writeFileSync(lab.path("bare.npy"), bareArray([30, 64]));
  const view = await openData(lab);
  await view.chooseFiles(lab.path("bare.npy"));
  await view.sees("ambiguous");
  await view.click("subcarrier,frame");
  await view.sees("NumPy .npy, 64 frames");
});

test("SigMF and raw IQ go through the Wi-Fi receiver", NEEDS_DATA, async (t) => {
  const recording = path.join(TEST_DATA, "captures/sigmf/derived_openofdm_24mbps.sigmf");
  const view = await openData(new Lab(t));
  await view.chooseFiles(`${recording}-meta`);
  await view.sees("choose it together with this file");
  await view.chooseFiles(`${recording}-data`, `${recording}-meta`);
  await view.sees("e8:de:27:90:6e:42");
  await view.sees(/skipped \d+: packet with no sender address/);

  await view.chooseFiles(path.join(TEST_DATA, "iq/openofdm/radiated/dot11n_6.5mbps.dat"));
  await view.sees("raw IQ needs its sample type and rate");
  await view.choose("Content", "raw IQ, ci16_le");
  await view.sees(/IQ samples, [1-9]\d* frames/);
});

test("an old Nexmon file is read once it is given its chip", NEEDS_DATA, async (t) => {
  const lab = new Lab(t);
  const named = path.join(TEST_DATA, "captures/nexmon/example_4358.pcap");
  writeFileSync(lab.path("old.pcap"), withoutChip(readFileSync(named)));
  const view = await openData(lab);
  await view.chooseFiles(lab.path("old.pcap"));
  await view.sees("unknown Nexmon chip");
  await view.choose("Nexmon chip", "4358");
  lab.run("convert", named, "-o", "named.npz");
  assert.deepEqual(await view.download(lab.path("old.npz"), "Export .npz"), readFileSync(lab.path("named.npz")));
});

test("the IQ receiver and its estimator can be chosen", async (t) => {
  const lab = new Lab(t);
  lab.run("keygen", "printer");
  lab.run("send", "printer", "paper", "--count", "5", "-o", "air");
  const view = await openData(lab);
  await view.chooseFiles(lab.path("air.sigmf-meta"), lab.path("air.sigmf-data"));
  await view.sees("IQ samples, 5 frames");
  await view.unfold("How to read the files");
  await view.choose("IQ receiver", "Wi-Fi");
  await view.sees("No frame was found");

  const amplitudes = new Set();
  for (const estimator of ["ls", "denoised"]) {
    await view.choose("IQ receiver", `sounder, ${estimator} estimate`);
    await view.set("The sounder's rate, MS/s", 2);
    await view.sees("IQ samples, 5 frames");
    amplitudes.add(String(await view.download(lab.path("page.csv"), "Export CSV")));
  }
  assert.equal(amplitudes.size, 2);
});

test("a dropped folder gives the files directly in it, and an empty one says so", async (t) => {
  const lab = new Lab(t);
  for (const folder of ["room/deeper", "empty"]) mkdirSync(lab.path(folder), { recursive: true });
  lab.run("simulate", "--devices", "1", "--frames", "5", "-o", "one.npz");
  // A browser lists a folder 100 entries at a time.
  const names = Array.from({ length: 120 }, (_, at) => `${1000 + at}.npz`);
  for (const name of [...names, ".hidden", "deeper/more.npz"]) writeFileSync(lab.path(`room/${name}`), readFileSync(lab.path("one.npz")));
  const view = await openData(lab);
  const browser = await view.page.context().newCDPSession(view.page);
  const drop = async (folder, target) => {
    const { x, y } = await target.boundingBox();
    const data = { items: [], files: [lab.path(folder)], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"]) await browser.send("Input.dispatchDragEvent", { type, x: x + 20, y: y + 20, data });
  };
  await drop("empty", view.panel("CSI"));
  await view.sees("That folder holds no files");
  await drop("room", view.panel("CSI"));
  await view.sees("600 frames", view.panel("Layouts"));
  assert.deepEqual(await view.panel("Files").locator("li b").allTextContents(), names);

  await view.show("Lab");
  await view.sees("Twenty nodes");
  await drop("room", view.panel("Captures"));
  await view.sees("Captured frames");
  assert.equal(await view.panel("Captures").getByRole("listitem").count(), names.length);
});

test("two files of one name are not taken for one device, and only files make the page fetch the reader", async (t) => {
  const lab = new Lab(t);
  const view = await openData(lab);
  const fetched = [];
  view.page.context().on("request", (request) => fetched.push(request.url().split("/").pop()));
  await view.page.reload();
  await view.show("Lab");
  await view.sees("Twenty nodes");
  await view.show("Data");
  assert.ok(fetched.includes("tlpha-worker_bg.wasm") && !fetched.includes("tlpha-reader_bg.wasm"));
  const log = (row) => ({ name: "log.csv", mimeType: "text/csv", buffer: Buffer.from(`${row}\n`.repeat(5)) });
  await view.chooseFiles(log("3,1,4,1,5,9,2,6"), log("2,7,1,8,2,8,1,8"));
  await view.sees("another file of this name is the device log already");
  await view.sees("5 frames", view.panel("Layouts"));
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
  await live.download(lab.path("saved"), "Stop and save");
  lab.run("convert", "saved", "-o", "saved.npz");
  lab.run("simulate", "--devices", "2", "--frames", "100", "-o", "direct.npz");
  assert.deepEqual(readFileSync(lab.path("saved.npz")), readFileSync(lab.path("direct.npz")));
});
