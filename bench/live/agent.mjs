// `tlpha watch` under load, with the default method on 52 x 1 frames from the simulator.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { run } from "./harness.mjs";

async function watch(lab, devices, rate, seconds) {
  lab.run("simulate", "--antennas", "1", "--devices", `${devices}`, "--rate", `${rate}`, "-o", "trusted.npz");
  lab.run("enroll", "trusted.npz", "-o", "model");
  const source = `sim,antennas=1,devices=${devices},rate=${rate}`;
  const agent = await lab.watch(["--source", source, "--model", "model", "--verdicts", "none"]);
  const started = Date.now();
  for (let step = 1; step <= 10; step++) {
    await sleep(started + 100 * seconds * step - Date.now());
    const [judged, dropped] = await Promise.all(["verdict_latency_seconds_count", "frames_dropped_total"].map(agent.metric));
    const elapsed = (Date.now() - started) / 1000;
    const memory = readFileSync(`/proc/${agent.pid}/status`, "utf8").match(/VmRSS:\s*(\d+)/)[1] / 1000;
    console.log(`${elapsed.toFixed(0)} s: ${(judged / elapsed).toFixed(0)} frames/s, ${dropped} dropped, ${memory.toFixed(0)} MB`);
  }
  const total = await agent.metric("verdict_latency_seconds_count");
  for (const bound of [0.001, 0.002, 0.005]) {
    const within = await agent.metric(`verdict_latency_seconds_bucket{le="${bound}"}`);
    console.log(`${((100 * Math.min(within, total)) / total).toFixed(2)}% within ${1000 * bound} ms`);
  }
}

await run({ load: (lab, seconds = 600) => watch(lab, 1000, 20, seconds), latency: (lab) => watch(lab, 10, 100, 30) });
