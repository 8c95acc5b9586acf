// Runs the case that the command line names. It needs what `make test` installs.
import { Lab } from "../../tests/browser/support.js";

const cleanUps = [];
export const lab = new Lab({ after: (cleanUp) => cleanUps.push(cleanUp) });

export async function run(cases) {
  const [name, ...rest] = process.argv.slice(2);
  try {
    if (!cases[name]) throw new Error(`name one of: ${Object.keys(cases).join(", ")}`);
    await cases[name](...rest);
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}

/** Tells of the longest task on the page's main thread while `work` runs. */
export async function longestTask(page, work) {
  await page.evaluate(() => {
    window.tasks = [];
    new PerformanceObserver((list) => window.tasks.push(...list.getEntries().map((it) => it.duration))).observe({ type: "longtask" });
  });
  await work();
  const tasks = await page.evaluate(() => window.tasks);
  console.log(tasks.length ? `${tasks.length} tasks over 50 ms, the longest ${Math.max(...tasks)} ms` : "no task over 50 ms");
}
