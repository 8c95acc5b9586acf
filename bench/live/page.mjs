// What a user of the page waits for, in Chromium.
import { statSync } from "node:fs";
import { until } from "../../tests/browser/support.js";
import { lab, longestTask, run } from "./harness.mjs";

const seconds = (since) => `${((performance.now() - since) / 1000).toFixed(2)} s`;

/** From opening the page to the first verdict by a model learned there. */
async function start() {
  const { origin } = await lab.serve(["--source", "sim,paused"]);
  const live = await lab.open("about:blank");
  const opened = performance.now();
  await live.page.goto(origin);
  await until(async () => (await live.tally("node-1")).accepted > 0);
  console.log(seconds(opened));
}

/** A 21st device joins a TP-Net of 20, from 5 frames, in the TL-PHA paper's simulation at 8 dB. */
async function transfer() {
  lab.run("simulate", "tl-pha", "--snr", "8", "--frames", "100", "-o", "twenty.npz");
  lab.run("train", "twenty.npz", "--epochs", "5", "-o", "model");
  lab.run("simulate", "tl-pha", "--snr", "8", "--devices", "21", "--skip", "100", "--frames", "105", "-o", "later.npz");
  const live = await lab.open((await lab.serve(["--source", "replay:later.npz,paused,once,speed=0.2"])).address);
  await live.sees("Replayed");
  await live.upload(lab.path("model"));
  await live.phase("Online");
  await live.playTo(0.0098);
  await live.set("Frames (δ)", 10);
  await live.click("Enrol", live.card("node-21"));
  await live.playTo(0.0598);
  await live.sees("collecting 5/10");
  await live.page.evaluate(() => addEventListener("click", () => (window.clicked = performance.now())));
  await live.click("Train now");
  const took = await live.page.waitForFunction(
    () => document.querySelector("[aria-current=step]").textContent.startsWith("Online") && performance.now() - window.clicked,
  );
  await live.click("Play");
  await live.sees("The replay has ended.");
  await live.settle();
  const { accepted, own } = await live.tally("node-21");
  console.log(`${(await took.jsonValue()).toFixed(0)} ms from the click to Online; ${accepted} of its ${own} later frames accepted`);
}

/** 2,000 frames a second of 52 x 1, judged and drawn. */
async function stream() {
  const live = await lab.open((await lab.serve(["--source", "sim,antennas=1,devices=20"])).address);
  await live.phase("Online");
  await longestTask(live.page, async () => {
    const paints = await live.page.evaluate(async () => {
      let paints = 0;
      for (const end = performance.now() + 20_000; performance.now() < end; paints++) await new Promise(requestAnimationFrame);
      return paints;
    });
    console.log(`${(await live.page.locator(".top .status").innerText()).replaceAll("\n", "; ")}; ${paints / 20} paints a second`);
  });
}

/** Opens 200 MB in the Data view. */
async function open() {
  lab.run("simulate", "--frames", "47000", "-o", "large.npz");
  const view = await lab.open(`${(await lab.serve(["--source", "sim,paused"])).address}`);
  await view.page.getByRole("link", { name: "Data" }).click();
  await longestTask(view.page, async () => {
    const chosen = performance.now();
    await view.page.getByLabel("Choose files").setInputFiles(lab.path("large.npz"));
    await view.sees("235000 frames");
    await view.page.getByRole("img", { name: "Delay profile" }).waitFor();
    console.log(`${(statSync(lab.path("large.npz")).size / 1e6).toFixed(0)} MB in ${seconds(chosen)}`);
  });
}

await run({ start, transfer, stream, open });
