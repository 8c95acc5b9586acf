// What a user of the page waits for, in Chromium, as a Markdown table. Name a case to run only that one.
import { run } from "./harness.mjs";
import { open } from "./page/data.mjs";
import { experiment, sweep } from "./page/lab.mjs";
import { enrol, simulate, start, stream, transfer } from "./page/live.mjs";
import { printHeader } from "./page/table.mjs";

const cases = { start, simulate, stream, enrol, transfer, open, experiment, sweep };
printHeader();
await run(cases, Object.keys(cases));
