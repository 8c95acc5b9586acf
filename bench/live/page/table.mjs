// Times work by the page's own clock, so that the driver's delays are left out, and prints the rows.

/** The usual input, and ten times that. */
export const SCALES = [1, 10];

const printRow = (...cells) => console.log(`| ${cells.join(" | ")} |`);

export function printHeader() {
  printRow("work", "first", "second", "ratio", "longest main-thread task");
  printRow(...Array(5).fill("---"));
}

/** Each measurement has `ms`, `longestMs`, and perhaps a `note` on its input or outcome. */
export function report(work, [first, second], ratio = second && second.ms / first.ms) {
  const cell = (it) => (it ? `${it.ms.toFixed(it.ms < 100 ? 1 : 0)} ms${it.note ? ` (${it.note})` : ""}` : "");
  const longestMs = Math.max(first.longestMs, second?.longestMs ?? 0);
  // Browsers tell only of tasks over 50 ms.
  printRow(work, cell(first), cell(second), ratio?.toFixed(2) ?? "", longestMs ? `${longestMs} ms` : "under 50 ms");
}

export async function atBothScales(measure) {
  return [await measure(SCALES[0]), await measure(SCALES[1])];
}

/** Adds the longest task on the page's main thread to what `measure` gives. */
export async function withLongestTask(page, measure) {
  const watch = await page.evaluateHandle(() => {
    const tasks = [];
    const observer = new PerformanceObserver((list) => tasks.push(...list.getEntries()));
    observer.observe({ type: "longtask" });
    return { tasks, observer };
  });
  const measured = await measure();
  const longestMs = await watch.evaluate(({ tasks, observer }) => {
    tasks.push(...observer.takeRecords());
    observer.disconnect();
    return Math.max(0, ...tasks.map((task) => task.duration));
  });
  return { ...measured, longestMs };
}

/** From the last click or input of `act`, until the text at `selector` has matched each of `patterns` in turn. */
export function timed({ page }, act, selector, ...patterns) {
  return withLongestTask(page, async () => {
    const watch = await page.evaluateHandle(startStopwatch, [selector, patterns]);
    await act();
    return { ms: await watch.evaluate(({ elapsed }) => elapsed) };
  });
}

/** Runs in the page. An error shown there ends the wait. */
function startStopwatch([selector, patterns]) {
  let started;
  const listening = new AbortController();
  for (const type of ["click", "input"]) {
    addEventListener(type, () => (started = performance.now()), { capture: true, signal: listening.signal });
  }
  const elapsed = new Promise((resolve, reject) => {
    const observer = new MutationObserver(() => {
      const error = document.querySelector(".notice.error, .outcome .bad");
      if (started && error) reject(new Error(error.textContent));
      if (started && patterns[0].test(document.querySelector(selector)?.textContent ?? "")) patterns.shift();
      if (patterns.length > 0) return;
      resolve(performance.now() - started);
      observer.disconnect();
      listening.abort();
    });
    observer.observe(document.body, { subtree: true, childList: true, characterData: true, attributes: true });
  });
  return { elapsed };
}
