// The Live view: simulating, drawing, enrolling and fine-tuning.
import { atBothScales, report, timed, withLongestTask } from "./table.mjs";

const PHASE = "[aria-current=step]";

/** The agent's page, which then runs its own simulation. */
export const ownPage = async (lab) => (await lab.serve(["--source", "sim,paused"])).origin;

export async function start(lab) {
  const view = await lab.open("about:blank");
  await view.page.goto(await ownPage(lab), { waitUntil: "commit" });
  const measured = await withLongestTask(view.page, async () => {
    const judged = () => /[1-9]\d* of \d+ accepted/.test(document.querySelector(".device")?.textContent) && performance.now();
    return { ms: await (await view.page.waitForFunction(judged)).jsonValue(), note: "2 s of it collect the frames" };
  });
  report("from opening the page to the first verdict of a model learned there", [measured]);
}

export async function simulate(lab) {
  const view = await lab.open(await ownPage(lab));
  await view.phase("Online");
  await view.click("Pause");
  await view.set("Speed", 10_000);
  await view.settle();
  let endS = Math.ceil(parseFloat(await view.page.getByRole("timer").innerText()));
  const measured = await atBothScales(async (scale) => {
    await view.set("Pause at, s", (endS += 20 * scale));
    return timed(view, () => view.click("Play"), "[role=timer]", new RegExp(`^${endS}.0 s`));
  });
  report("simulate and judge 10,000 and 100,000 frames of 52 x 2", measured);
}

/** The mean time between paints, which is 16.7 ms if none is missed. */
function painting(view) {
  return withLongestTask(view.page, async () => {
    const ms = await view.page.evaluate(async () => {
      const started = performance.now();
      let paints = 0;
      for (; performance.now() < started + 4000; paints++) await new Promise(requestAnimationFrame);
      return (performance.now() - started) / paints;
    });
    return { ms, note: (await view.page.locator(".status .mono, .status .bad").allInnerTexts()).join(", ") };
  });
}

export async function stream(lab) {
  const view = await lab.open("about:blank");
  const both = await atBothScales(async (scale) => {
    const agent = await lab.serve(["--source", `sim,antennas=1,devices=${2 * scale}`]);
    await view.page.goto(agent.address);
    await view.phase("Online");
    const streaming = await painting(view);
    await view.choose("Method", "tp-net");
    await view.set("Epochs", 10_000);
    await view.sees(/^\d{2,} s left/);
    const training = await painting(view);
    await view.page.goto("about:blank");
    await agent.stop();
    return { streaming, training };
  });
  report("between paints, judging an agent's 2 and 20 devices", both.map((it) => it.streaming));
  report("the same while TP-Net trains", both.map((it) => it.training));
}

/** Choosing a method learns the enrolled devices anew. */
export async function enrol(lab) {
  const view = await lab.open("about:blank");
  const learn = (act) => timed(view, act, PHASE, /^(?!Online)/, /^Online/);
  const both = await atBothScales(async (scale) => {
    lab.run("simulate", "--devices", "3", "--frames", `${50 * scale}`, "-o", `${scale}.npz`);
    await view.page.goto((await lab.serve(["--source", `replay:${scale}.npz,once,paused,speed=100`])).address);
    await view.sees("Replayed");
    await view.playTo(0.005);
    await view.choose("Method", "tp-net");
    await view.set("Epochs", 2);
    await view.set("Frames (δ)", 50 * scale - 2);
    await view.click("Enrol all heard");
    await view.click("Play");
    await view.phase("Online");
    const measured = new Map();
    for (const method of await view.page.getByLabel("Method", { exact: true }).locator("option").allTextContents()) {
      measured.set(method, await learn(() => view.choose("Method", method)));
    }
    return measured;
  });
  for (const method of both[0].keys()) {
    report(`enrol with ${method}: 3 devices, 48 and 498 frames each, 2 epochs`, both.map((it) => it.get(method)));
  }
}

/** A 21st device joins a TP-Net of 20, in the TL-PHA paper's simulation at 8 dB, which has a frame every 10 ms. */
export async function transfer(lab) {
  lab.run("simulate", "tl-pha", "--snr", "8", "--frames", "100", "-o", "twenty.npz");
  lab.run("train", "twenty.npz", "--epochs", "5", "-o", "model");
  const view = await lab.open("about:blank");
  const measured = await atBothScales(async (scale) => {
    const [frames, file] = [5 * scale, `${scale}.npz`];
    lab.run("simulate", "tl-pha", "--snr", "8", "--devices", "21", "--skip", "100", "--frames", `${100 + frames}`, "-o", file);
    await view.page.goto((await lab.serve(["--source", `replay:${file},paused,once,speed=0.5`])).address);
    await view.sees("Replayed");
    await view.upload(lab.path("model"));
    await view.phase("Online");
    await view.playTo(0.0098);
    await view.set("Frames (δ)", 100);
    await view.click("Enrol", view.card("node-21"));
    await view.playTo(0.0098 + frames / 100);
    await view.sees(`collecting ${frames}/100`);
    const took = await timed(view, () => view.click("Train now"), PHASE, /^Online/);
    await view.click("Play");
    await view.sees("The replay has ended.");
    await view.settle();
    const { accepted, own } = await view.tally("node-21");
    return { ...took, note: `${accepted} of its ${own} later frames accepted` };
  });
  report("fine-tune: a 21st device joins a TP-Net at 128 x 8, from 5 and 50 frames", measured);
}
