// The Lab view, reached from the Live view as a user reaches it.
import { ownPage } from "./live.mjs";
import { atBothScales, report, timed } from "./table.mjs";

const SWEEPS = ["TL-PHA Figure 3: learning curves by SNR and antennas", "Detection against distance"];

async function openLab(lab) {
  const view = await lab.open(await ownPage(lab));
  await view.phase("Online");
  await view.show("Lab");
  await view.sees("Twenty nodes");
  const runOn = async (workers) => {
    await view.set("Workers", workers);
    return timed(view, () => view.click("Run"), ".lab [role=status]", /^(Starting|Running)/, /^Finished/);
  };
  return { view, runOn };
}

export async function experiment(lab) {
  const { view, runOn } = await openLab(lab);
  const measured = await atBothScales(async (scale) => {
    const frames = `frames = { train = ${50 * scale}, test = ${100 * scale} }`;
    const chart = "chart = [{ x = 'epoch', y = 'authentication-rate' }]";
    await view.set("Settings as TOML", ["methods = ['tp-net']", "scenario.base = 'office'", "settings.epochs = 3", frames, chart].join("\n"));
    return runOn(1);
  });
  report("a Lab run of TP-Net: 5 devices, 150 and 1,500 frames each, 3 epochs", measured);
}

/** The ratio is the gain from the second worker. */
export async function sweep(lab, ...titles) {
  const { view, runOn } = await openLab(lab);
  for (const title of titles.length > 0 ? titles : SWEEPS) {
    await view.choose("Preset", title);
    // The first pass also waits for the browser to optimise the code, which would flatter whichever came second.
    await runOn(2);
    const [one, two] = [await runOn(1), await runOn(2)];
    report(`"${title}", quick, on one worker and on two`, [one, two], one.ms / two.ms);
  }
}
