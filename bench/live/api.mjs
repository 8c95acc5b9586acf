// Each call of `tlpha watch`'s HTTP API, with 30 devices enrolled and with ten times as many, while it judges.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { run } from "./harness.mjs";

const RUNS = 5;

async function milliseconds(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function timeCalls(lab, devices) {
  lab.run("simulate", "--antennas", "1", "--devices", `${devices}`, "-o", "trusted.npz");
  lab.run("enroll", "trusted.npz", "-o", "model");
  const source = `sim,antennas=1,devices=${devices},rate=20`;
  const agent = await lab.watch(["--source", source, "--model", "model", "--state", `${devices}.sqlite`, "--verdicts", "none"]);
  const headers = { authorization: `Bearer ${readFileSync(lab.path("token"), "utf8")}`, "content-type": "application/json" };
  const call = async (line, body) => {
    const [method, path] = line.split(" ");
    const response = await fetch(`http://127.0.0.1:${agent.port}${path}`, { method, headers, body });
    const answer = Buffer.from(await response.arrayBuffer());
    if (!response.ok) throw new Error(`${line}: ${response.status} ${answer}`);
    return answer;
  };
  const enrolAgain = async () => {
    await call("POST /api/enroll", JSON.stringify({ ids: ["node-1"], window: { frames: 3, spread_s: 0 } }));
    while (JSON.parse(await call("GET /api/status")).devices.some((it) => it.state !== "enrolled")) await sleep(5);
  };
  const model = readFileSync(lab.path("model"));
  let removed = 1;
  const calls = {
    ...Object.fromEntries(["/health", "/metrics", "/api/status", "/api/alerts", "/api/model"].map((it) => [`GET ${it}`, () => call(`GET ${it}`)])),
    "POST /api/devices/ID/vouch": () => call("POST /api/devices/node-1/vouch", '{"seconds": 1}'),
    "PUT /api/model": () => call("PUT /api/model", model),
    "POST /api/enroll, until 3 frames are learned": enrolAgain,
    "DELETE /api/devices/ID": () => call(`DELETE /api/devices/node-${++removed}`),
  };
  const best = {};
  for (const [name, work] of Object.entries(calls)) {
    for (let attempt = 0; attempt < RUNS; attempt++) best[name] = Math.min(best[name] ?? Infinity, await milliseconds(work));
  }
  await agent.stop();
  return best;
}

async function all(lab) {
  const [usual, large] = [await timeCalls(lab, 30), await timeCalls(lab, 300)];
  console.log("| call | 30 devices, ms | 300 devices, ms |\n|---|--:|--:|");
  for (const name in usual) console.log(`| ${name} | ${usual[name].toFixed(1)} | ${large[name].toFixed(1)} |`);
}

await run({ all });
