// The page beside a watching agent, and what the browser keeps.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Lab, LiveView, until } from "./support.js";

test("the page hands its model to the agent, which goes on judging without it", async (t) => {
  const lab = new Lab(t);
  const served = await lab.serve();
  const live = await lab.open(served.address);
  await live.sees("judging in this browser");
  await live.phase("Online");
  await served.stop();
  await live.sees("Agent not reachable");

  const watcher = await lab.watch(["--source", "sim"], served.port);
  await live.sees("the agent is judging");
  await live.sees("not enrolled", live.card("node-1"));
  await live.click("Hand it to the agent");
  await live.enrolled("node-5");
  await live.sees("Kept in this browser: 0");

  await live.spoof("node-2", "forger");
  const alert = live.page.getByRole("listitem").filter({ hasText: "Spoofing: node-2" }).first();
  await live.click("Confirm", alert);
  await live.sees("Confirmed as an attack", alert);
  await live.click("Remove", live.card("node-1"));
  await live.sees("not enrolled", live.card("node-1"));
  await live.click("Enrol", live.card("node-1"));
  await live.enrolled("node-1");
  await live.download(lab.path("model"));
  lab.run("simulate", "-o", "office.npz");
  assert.ok(lab.verify("office.npz", "model").some((row) => row.accepted));

  await watcher.stop();
  await lab.watch(["--source", "sim,paused"], served.port);
  await live.page.reload();
  await live.sees("Confirmed as an attack");
  await live.enrolled("node-1");
  live.excuse(/WebSocket connection/);
});

test("a frozen tab and a closed one stall nothing, and the page shows the gap", async (t) => {
  const lab = new Lab(t);
  const watcher = await lab.watch(["--source", "sim"]);
  const live = await lab.open(lab.run("open", "--port", watcher.port, "--no-open").trim());
  await live.card("node-5").waitFor();
  const judged = () => watcher.metric("verdict_latency_seconds_count");
  const goesOn = async () => {
    const before = await judged();
    await until(async () => (await judged()) > before + 1000);
  };

  const browser = await live.page.context().newCDPSession(live.page);
  await browser.send("Page.setWebLifecycleState", { state: "frozen" });
  await goesOn();
  await browser.send("Page.setWebLifecycleState", { state: "active" });

  // Each bar of a lane is a quarter of a second in which frames came.
  await live.click("Pause");
  await sleep(1500);
  await live.click("Play");
  await until(async () => {
    const bars = await live.page.locator(".timeline path.unenrolled").first().getAttribute("d");
    const slots = [...bars.matchAll(/M(\d+)/g)].map((match) => Number(match[1]));
    return slots.some((slot, at) => slot - slots[at - 1] > 3);
  });
  await live.page.close();
  await goesOn();
  assert.equal(await watcher.metric("frames_dropped_total"), 0);
});

test("the browser keeps each source's model over a reload, and refuses a newer store", async (t) => {
  const lab = new Lab(t);
  lab.run("simulate", "--devices", "2", "-o", "office.npz");
  const agent = await lab.serve(["--source", "replay:office.npz"]);
  const live = await lab.open(agent.address);
  await live.click("Enrol", live.card("node-2"));
  await live.sees("Kept in this browser: 1");
  await live.page.reload();
  await live.enrolled("node-2");
  await live.sees("not enrolled", live.card("node-1"));
  await live.choose("Method", "threshold");
  await live.sees(/^collecting/, live.card("node-2"));
  await live.enrolled("node-2");
  assert.equal(await live.page.getByLabel("Method", { exact: true }).inputValue(), "threshold");

  await live.unfold("Change the source");
  await live.click("Simulate here");
  await live.sees("Kept in this browser: 2");

  await live.page.route("**/blank", (route) => route.fulfill({ contentType: "text/html", body: `<link rel="icon" href="icon.svg">` }));
  await live.page.goto(`${agent.origin}/blank`);
  await live.page.evaluate(() => new Promise((opened) => (indexedDB.open("tlpha", 2).onsuccess = () => opened())));
  await live.page.goto(agent.origin);
  await live.sees("a newer tlpha wrote it");
  await live.phase("Online");
});

test("an older tab does not undo a removal made in a newer one", async (t) => {
  const lab = new Lab(t);
  const { address } = await lab.serve(["--source", "sim,devices=2"]);
  const older = await lab.open(address);
  await older.sees("Kept in this browser: 1");
  const openTab = async () => {
    const tab = new LiveView(await older.page.context().newPage());
    await tab.page.goto(address);
    await tab.enrolled("node-2");
    return tab;
  };
  const newer = await openTab();
  await newer.click("Remove", newer.card("node-1"));
  await newer.sees("not enrolled", newer.card("node-1"));
  await newer.phase("Online");
  await newer.page.close();
  // The older tab saves its adapting model every 30 s.
  await sleep(32_000);
  const latest = await openTab();
  await latest.sees(/^\d+ frames heard/, latest.card("node-1"));
});

test("any of many devices can be found", async (t) => {
  const lab = new Lab(t);
  const live = await lab.open((await lab.serve(["--source", "sim,devices=100,rate=5"])).address);
  await live.sees("76 not shown");
  await live.page.getByLabel("Find a device").fill("e-99");
  await live.card("node-99").waitFor();
  await live.sees("99 not shown");
});
