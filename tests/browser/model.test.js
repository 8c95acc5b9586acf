// One model file, with the same verdicts in the page and on the command line.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { Lab, until } from "./support.js";

const IDS = ["node-1", "node-2", "node-3"];
const FRAMES = 400;

/** Noise and a near attacker give verdicts of both kinds, some of them close calls. */
function simulate(lab) {
  const scenario = ["simulate", "office", "--devices", "3", "--antennas", "1", "--snr", "6"];
  lab.run(...scenario, "--frames", "150", "-o", "early.npz");
  lab.run(...scenario, "--frames", `${FRAMES}`, "--skip", "150", "--attack", "nearby", "-o", "late.npz");
}

/** Compares each id's count of accepted frames, which a flipped verdict changes. */
async function compare(t, lab, model) {
  const rows = lab.verify("late.npz", model);
  const live = await lab.open((await lab.serve(["--source", "replay:late.npz,once,paused,speed=2"])).address);
  await live.sees("Replayed");
  await live.upload(lab.path(model));
  await live.phase("Online");
  await live.click("Play");

  let differences = 0;
  for (const id of IDS) {
    const own = rows.filter((row) => row.id === id);
    await until(async () => (await live.tally(id)).own === own.length);
    differences += Math.abs((await live.tally(id)).accepted - own.filter((row) => row.accepted).length);
  }
  const accepted = rows.filter((row) => row.accepted).length;
  t.diagnostic(`${accepted} of ${rows.length} accepted, ${differences} different`);
  assert.ok(accepted > FRAMES && accepted < rows.length && differences <= 0.005 * rows.length);
}

for (const method of ["tp-net", "profile"]) {
  test(`a ${method} model from the command line judges alike in the page`, (t) => {
    const lab = new Lab(t);
    simulate(lab);
    lab.run("enroll", "early.npz", "--method", method, "-o", "model");
    return compare(t, lab, "model");
  });

  test(`a ${method} model from the page judges alike on the command line`, async (t) => {
    const lab = new Lab(t);
    simulate(lab);
    const live = await lab.open((await lab.serve(["--source", "replay:early.npz"])).address);
    await live.card("node-3").waitFor();
    await live.choose("Method", method);
    await live.set("Frames (δ)", 150);
    await live.click("Enrol all heard");
    await live.phase("Online");
    await live.click("Pause");
    await live.download(lab.path("model"));
    await compare(t, lab, "model");
  });
}

test("a file that is no model is refused, and the devices stay", async (t) => {
  const lab = new Lab(t);
  const live = await lab.open((await lab.serve()).address);
  await live.phase("Online");
  writeFileSync(lab.path("notes.txt"), "not a model at all");
  await live.upload(lab.path("notes.txt"));
  await live.sees("not a tlpha model");
  await live.enrolled("node-1");
});
