// From the agent's frames to verdicts in the page: enrol four, refuse a spoof, add a fifth by transfer learning.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { Lab, NEEDS_DATA, TEST_DATA } from "./support.js";

const sum = (tallies, key) => tallies.reduce((total, tally) => total + tally[key], 0);

// `marksS` are the times at which all have been heard, the four collected, the spoof staged and the fifth collected.
async function mainJob(t, lab, { capture, speed, ids, method, spreadS, marksS }) {
  const live = await lab.open((await lab.serve(["--source", `replay:${capture},speed=${speed},once,paused`])).address);
  const [known, [victim, spoofer], newcomer] = [ids.slice(0, 4), ids, ids[4]];
  const tallies = (chosen) => Promise.all(chosen.map((id) => live.tally(id)));
  await live.sees("Replayed");
  await live.choose("Method", method);
  await live.playTo(marksS[0]);

  await live.set("Frames (δ)", 200);
  for (const id of known) await live.click("Enrol", live.card(id));
  await live.playTo(marksS[1]);
  await live.phase("Online");

  await live.spoof(victim, spoofer);
  await live.playTo(marksS[2]);
  const before = await tallies(known);
  const [accepted, refused] = [sum(before, "accepted") / sum(before, "own"), before[0].refused / before[0].spoofed];
  t.diagnostic(`accepted ${accepted} of ${sum(before, "own")}, refused ${refused} of ${before[0].spoofed} spoofed`);
  assert.ok(before[0].spoofed >= 100 && accepted >= 0.95 && refused >= 0.95);
  await live.click("Stop spoofer", live.card(victim));

  await live.download(lab.path("four.tlpha"));
  await live.set("Frames (δ)", 5);
  await live.set("Spread over, s", spreadS);
  await live.click("Enrol", live.card(newcomer));
  await live.phase("Migration");
  await live.playTo(marksS[3]);
  await live.phase("Online");
  await live.click("Play");
  await live.sees("The replay has ended.");
  await live.settle();

  const [after, added] = [await tallies(known), await live.tally(newcomer)];
  const [still, welcomed] = [sum(after, "accepted") / sum(after, "own"), added.accepted / added.own];
  // The channel changes with time too, so the loss is taken on the same frames, against the model without the fifth.
  const rows = lab.verify(capture, "four.tlpha");
  const same = known.flatMap((id, at) => rows.filter((row) => row.id === id).slice(-after[at].own));
  const without = same.filter((row) => row.accepted).length / same.length;
  t.diagnostic(`then ${welcomed} of the fifth's ${added.own}, and of the others' ${same.length} ${still} for ${without}`);
  assert.ok(added.own >= 50 && welcomed >= 0.9 && still >= 0.95 && still >= without - 0.02);
}

for (const method of ["tp-net", "profile"]) {
  test(`${method} on real Intel 5300 captures`, NEEDS_DATA, (t) => {
    const capture = path.join(TEST_DATA, "captures/intel5300/office-positions");
    const ids = [1, 2, 3, 4, 5].map((n) => `d06_p01_l0${n}`);
    return mainJob(t, new Lab(t), { capture, speed: 100, ids, method, spreadS: 25, marksS: [1, 90, 145, 185] });
  });

  test(`${method} on a simulated office`, (t) => {
    const lab = new Lab(t);
    lab.run("simulate", "office", "--frames", "800", "--rate", "20", "-o", "office.npz");
    const ids = [1, 2, 3, 4, 5].map((n) => `node-${n}`);
    return mainJob(t, lab, { capture: "office.npz", speed: 20, ids, method, spreadS: 4, marksS: [1, 11.5, 19, 24] });
  });
}
