// From sounder IQ, through the real libuhd and the test device, to verdicts in the page.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { networkInterfaces } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { Air, CARRIER_HZ, bursts, place } from "./air.js";
import { Lab, ROOT, until } from "./support.js";

const INSIDE = "TLPHA_TEST_IN_NAMESPACE";
const DEVICES = ["alice", "bob", "carol"];
/** A wrong key, an old counter, and no key at all. */
const IMPOSTORS = ["dave", "erin", "mallory"];
const FAULTS = "late_command=1,overflow=0.3,lost_packet=0.6,timeout=0.9,stall=1.5,phase_jumps=1";
const ROUND_S = 0.05;
const SLOT_S = 0.001;
const ROUNDS_AT_ONCE = 20;

/** UHD's discovery broadcasts on every interface, so the test runs again where there is only loopback. */
function runIsolated(t) {
  const modules = path.join(ROOT, "target/tmp/uhd-modules");
  execFileSync(path.join(ROOT, "agent/uhd/test-device/build.sh"), [modules]);
  const env = { ...process.env, [INSIDE]: "1", UHD_MODULE_PATH: modules, NODE_TEST_CONTEXT: undefined };
  const script = 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"';
  const node = [process.execPath, "--test-reporter=tap", import.meta.filename];
  const args = [process.getuid() === 0 ? "-n" : "-rn", "sh", "-c", script, "sh", ...node];
  const { status, stdout, stderr } = spawnSync("unshare", args, { env, encoding: "utf8" });
  assert.ok(status === 0 && stdout.includes("# pass 1"), `${stdout}${stderr}`);
  for (const [, figures] of stdout.matchAll(/# (accepted .*)/g)) t.diagnostic(figures);
}

/** Each sender's bursts, made on a machine of its own to which its key was carried. */
function makeSenders(t, lab) {
  const [sender, forger] = [new Lab(t), new Lab(t)];
  lab.run("keygen", ...DEVICES, "dave", "erin");
  for (const id of [...DEVICES, "erin"]) {
    lab.run("keys", "export", id, "-o", "carried.key");
    sender.run("keys", "import", lab.path("carried.key"));
  }
  forger.run("keygen", "alice", "dave", "mallory");
  const of = (home, ids) => Object.fromEntries(ids.map((id) => [id, bursts(home, id)]));
  return { keyed: of(sender, [...DEVICES, "erin"]), forged: of(forger, ["alice", "dave", "mallory"]) };
}

async function run(t) {
  assert.deepEqual(Object.keys(networkInterfaces()), ["lo"]);
  const lab = new Lab(t);
  const { keyed, forged } = makeSenders(t, lab);
  const next = (sender) => sender.next().value;
  const places = { alice: place(2, 8), bob: place(3, -15), carol: place(4, 2), spoofer: place(5, 21) };
  const [staleAlice, onlyErin] = [next(keyed.alice), next(keyed.erin)];
  const genuine = (ids = DEVICES) => ids.map((id) => [next(keyed[id]), places[id]]);
  const spoofed = (...sent) => sent.map((burst) => [burst, places.spoofer]);
  const mixed = () => [
    ...genuine(),
    ...spoofed(next(forged.alice), staleAlice, next(forged.dave), onlyErin, next(forged.mallory)),
  ];

  const air = new Air(t, lab.path("air.ci16"));
  let freeS = 0;
  const write = (round, rounds) => {
    for (let count = 0; count < rounds; count++, freeS += ROUND_S) {
      round().forEach(([burst, from], slot) => air.send(freeS + slot * SLOT_S, burst, from));
    }
  };
  write(mixed, 4 / ROUND_S);
  const device = `type=tlpha_test,file=air.ci16,format=ci16_le,lead=0,buffer=1,file_freq=${CARRIER_HZ},${FAULTS}`;
  const agent = await lab.serve(["--source", `usrp:sounder,freq=${CARRIER_HZ},channels=2,${device}`]);
  const startedMs = Date.now();
  const live = await lab.open(agent.address);
  const reading = async (name) => parseFloat(await live.page.locator(`dt:text-is("${name}") + dd`).innerText());
  const heardAll = () => until(async () => (await reading("Listened for")) > freeS + 0.3);
  /** A busy machine loses samples, so this goes on until enough have come through. */
  const playUntil = (round, isDone) =>
    until(async () => {
      freeS = Math.max(freeS, (Date.now() - startedMs) / 1000 + 0.5);
      write(round, ROUNDS_AT_ONCE);
      await heardAll();
      return isDone();
    });
  const says = async (id, text) => text.test(await live.card(id).textContent());
  const allSay = async (ids, text) => (await Promise.all(ids.map((id) => says(id, text)))).every(Boolean);

  // Every fault is survived and shown.
  await heardAll();
  await playUntil(mixed, async () => (await live.page.getByRole("article").count()) === 6);
  for (const name of ["Overflows", "Lost packets", "Timeouts", "Late commands", "Stalls", "Tags failed"]) {
    assert.ok((await reading(name)) >= 1, name);
  }
  assert.ok(Math.abs((await reading("SNR")) - 26) < 4 && Math.abs((await reading("Frequency offset")) - 73.5) < 2);

  // All six are offered enrolment, while the spoofer also sends as alice with a wrong key and an old counter.
  await live.set("Frames (δ)", 40);
  await live.set("Spread over, s", 1);
  await live.click("Enrol all heard");
  await playUntil(mixed, () => allSay(DEVICES, /collecting 40\/40/));
  await live.click("Train now");
  for (const id of DEVICES) await live.enrolled(id);
  assert.ok((await allSay(IMPOSTORS, /collecting 0\/40/)) && (await allSay(IMPOSTORS, /wrong tag or old counter/)));
  for (const id of IMPOSTORS) await live.click("Remove", live.card(id));

  // Retuning away and back gives each antenna a new phase, which the profiles must survive.
  const phaseBreaks = await reading("Phase breaks");
  await live.set("Frequency, MHz", 2450);
  await live.sees("enrolled on another frequency");
  await live.sees("No frames arrive.");
  await live.set("Frequency, MHz", CARRIER_HZ / 1e6);
  await until(async () => (await reading("Phase breaks")) === phaseBreaks + 2);
  const since = async (id, before) => {
    const now = await live.tally(id);
    return { accepted: now.accepted - before.accepted, own: now.own - before.own };
  };
  const judge = async (round, ids, frames) => {
    const before = await Promise.all(ids.map((id) => live.tally(id)));
    const tallies = () => Promise.all(ids.map((id, position) => since(id, before[position])));
    await playUntil(round, async () => (await tallies()).every((tally) => tally.own >= frames));
    return tallies();
  };
  for (const { accepted, own } of await judge(genuine, DEVICES, 60)) {
    t.diagnostic(`accepted ${accepted} of ${own} genuine`);
    assert.ok(accepted >= 0.95 * own);
  }

  // Every third frame of alice's is now the spoofer's, with a good tag and a new counter. Only the channel tells.
  const relayed = () => [...genuine(), ...genuine(["alice"]), ...spoofed(next(keyed.alice))];
  const [victim, ...others] = await judge(relayed, DEVICES, 60);
  t.diagnostic(`accepted ${victim.accepted} of ${victim.own}, of which a third were spoofed`);
  assert.ok(Math.abs(victim.accepted / victim.own - 2 / 3) < 0.04);
  assert.ok(others.every(({ accepted, own }) => accepted >= 0.95 * own));
  assert.ok(await says("alice", /reject: the channel/));
  if (process.env.TLPHA_SCREENSHOT) await live.page.screenshot({ path: process.env.TLPHA_SCREENSHOT, fullPage: true });

  // Nor does the right channel help a burst whose tag is wrong or old.
  const inPlace = () => [next(forged.alice), staleAlice].map((burst) => [burst, places.alice]);
  assert.equal((await judge(inPlace, ["alice"], 20))[0].accepted, 0);
}

test("a USRP's sounder bursts, through faults and spoofing", { skip: process.platform !== "linux" }, (t) =>
  process.env[INSIDE] ? run(t) : runIsolated(t),
);
