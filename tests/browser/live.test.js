// The Live view's own behaviour.
import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Lab, until } from "./support.js";

test("without a token the page simulates, learns and judges by itself, and can be attacked", async (t) => {
  const lab = new Lab(t);
  const live = await lab.open((await lab.serve(["--source", "sim,paused"])).origin);
  await live.sees("No agent");
  await live.sees("Simulated");
  await until(async () => (await live.tally("node-5")).accepted > 50);

  await live.click("Spoof", live.card("node-2"));
  await live.sees(/Spoofing: node-2 \(going on\)/);
  await until(async () => (await live.tally("node-2")).refused > 100);

  await live.click("Add device");
  await live.click("Enrol", live.card("node-6"));
  await until(async () => (await live.tally("node-6")).accepted > 20);
  await live.click("Remove", live.card("node-1"));
  await live.sees("unenrolled: the id is not enrolled", live.card("node-1"));
});

test("the page's own simulation waits behind the other views, and a pause by the user outlasts them", async (t) => {
  const lab = new Lab(t);
  const live = await lab.open(await lab.host());
  const clockS = async () => parseFloat(await live.page.getByRole("timer").innerText());
  const visitLab = async () => {
    await live.show("Lab");
    await live.sees("Twenty nodes");
    await sleep(3000);
    await live.show("Live");
  };
  await until(async () => (await live.tally("node-1")).accepted > 0);
  await visitLab();
  // Each bar of a lane is a quarter of a second in which frames came, so the wait leaves a hole.
  const lane = live.page.locator(".timeline .accept").first();
  const slots = async () => [...(await lane.getAttribute("d")).matchAll(/M(\d+)/g)].map((bar) => Number(bar[1]));
  await until(async () => (await slots()).some((slot, at, all) => slot - all[at - 1] > 6));

  await live.click("Pause");
  await live.settle();
  const pausedAtS = await clockS();
  await visitLab();
  await live.settle();
  assert.equal(await clockS(), pausedAtS);
});

test("a device dragged across the room is refused, learned anew with an alert, and can be taken back", async (t) => {
  const lab = new Lab(t);
  const live = await lab.open((await lab.serve()).address);
  await live.phase("Online");
  const marker = live.page.getByRole("button", { name: "node-3: move" }).locator("path");
  await marker.dragTo(live.page.getByRole("group", { name: "The room from above" }), { targetPosition: { x: 60, y: 40 } });
  await live.sees("Moved or relayed");
  await live.click("Go back to the old profile");
  await until(async () => {
    const { own, accepted } = await live.tally("node-3");
    return own > 200 && accepted < 0.2 * own;
  });
});

test("training draws its curves, can be cancelled, and resumes", async (t) => {
  const lab = new Lab(t);
  const live = await lab.open((await lab.serve(["--source", "sim,devices=2"])).address);
  await live.phase("Online");
  await live.choose("Method", "tp-net");
  // The fields are redrawn half a second after a change, which must not undo the typing.
  await live.page.getByLabel("Epochs").pressSequentially("10000", { delay: 200 });
  await live.page.keyboard.press("Enter");
  await live.sees(/^\d{2,} s left/);
  assert.equal(await live.page.getByLabel("Epochs").inputValue(), "10000");
  await live.page.getByRole("img", { name: "Training loss" }).getByText("epoch").waitFor();
  const judged = (await live.tally("node-1")).own;
  await until(async () => (await live.tally("node-1")).own > judged + 20);

  await live.click("Cancel");
  await live.phase("Migration");
  await live.click("Train now");
  await live.phase("Offline training");
  await live.set("Epochs", 3);
  await live.phase("Online");
});

test("the token leaves the address bar, and the page outlasts a restart of the agent and a reload", async (t) => {
  const lab = new Lab(t);
  const agent = await lab.serve();
  const live = await lab.open(agent.address);
  await live.phase("Online");
  assert.equal(live.page.url(), `${agent.origin}/`);

  await agent.stop();
  await live.sees("Agent not reachable");
  const judged = (await live.tally("node-1")).own;
  await lab.serve([], agent.port);
  await until(async () => (await live.tally("node-1")).own > judged + 100);
  await live.page.reload();
  await live.sees("Agent connected");

  await live.page.goto(`${agent.origin}/#token=${"0".repeat(48)}`);
  await live.sees("Not connected: wrong token");
  live.excuse(/WebSocket connection/);
});

test("a device's name stays text", async (t) => {
  const lab = new Lab(t);
  const name = `<img src=x onerror=alert(1)>&amp;"`;
  lab.run("simulate", "--devices", "1", "-o", "plain.npz");
  renameSync(lab.path("plain.npz"), lab.path(`${name}.npz`));
  const live = await lab.open((await lab.serve(["--source", `replay:${name}.npz,label-by-file`])).address);
  await live.click(name, live.card(name));
  assert.equal(await live.page.locator("main img").count(), 0);
});
