// From the agent's frames to verdicts in the page: enrol four, refuse a spoof, add a fifth by transfer learning.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { Lab, TEST_DATA, until } from "./support.js";

const sum = (tallies, key) => tallies.reduce((total, tally) => total + tally[key], 0);

async function mainJob(t, lab, { source, ids, spreadS, method }) {
  const live = await lab.open((await lab.serve(["--source", `${source},once,paused`])).address);
  const [known, [victim, spoofer], newcomer] = [ids.slice(0, 4), ids, ids[4]];
  const tallies = (chosen) => Promise.all(chosen.map((id) => live.tally(id)));
  await live.sees("Replayed");
  await live.choose("Method", method);
  await live.play(() => live.card(newcomer).waitFor());

  await live.set("Frames (δ)", 200);
  for (const id of known) await live.click("Enrol", live.card(id));
  await live.play(() => live.sees(/^(learning|enrolled)$/, live.card(victim)));
  await live.phase("Online");

  await live.spoof(victim, spoofer);
  await live.play(() => until(async () => (await tallies(known)).every((tally) => tally.own >= 130)));
  const before = await tallies(known);
  const [accepted, refused] = [sum(before, "accepted") / sum(before, "own"), before[0].refused / before[0].spoofed];
  t.diagnostic(`accepted ${accepted} of ${sum(before, "own")}, refused ${refused} of ${before[0].spoofed} spoofed`);
  assert.ok(before[0].spoofed >= 100 && accepted >= 0.95 && refused >= 0.95);
  await live.click("Stop spoofer", live.card(victim));

  await live.set("Frames (δ)", 5);
  await live.set("Spread over, s", spreadS);
  await live.click("Enrol", live.card(newcomer));
  await live.phase("Migration");
  await live.play(() => live.sees(/^(learning|enrolled)$/, live.card(newcomer)));
  await live.phase("Online");
  await live.click("Play");
  await live.sees("The replay has ended.");

  const [after, added] = [await tallies(known), await live.tally(newcomer)];
  const [still, welcomed] = [sum(after, "accepted") / sum(after, "own"), added.accepted / added.own];
  t.diagnostic(`then ${welcomed} of the newcomer's ${added.own}, and ${still} of the others' ${sum(after, "own")}`);
  assert.ok(added.own >= 50 && welcomed >= 0.9 && still >= accepted - 0.02);
}

for (const method of ["tp-net", "profile"]) {
  test(`${method} on real Intel 5300 captures`, { skip: !TEST_DATA && "TLPHA_TEST_DATA is not set" }, (t) => {
    const source = `replay:${path.join(TEST_DATA, "captures/intel5300/office-positions")},speed=12`;
    return mainJob(t, new Lab(t), { source, ids: [1, 2, 3, 4, 5].map((n) => `d06_p01_l0${n}`), spreadS: 25, method });
  });

  test(`${method} on a simulated office`, (t) => {
    const lab = new Lab(t);
    lab.run("simulate", "office", "--frames", "800", "--rate", "20", "-o", "office.npz");
    const ids = [1, 2, 3, 4, 5].map((n) => `node-${n}`);
    return mainJob(t, lab, { source: "replay:office.npz,speed=3", ids, spreadS: 4, method });
  });
}
