// Runs the cases that the command line names. It needs what `make test` installs.
import { Lab } from "../../tests/browser/support.js";

/** Each case gets a folder of its own, and whatever it starts ends with it. With no name, `usual` are run. */
export async function run(cases, usual = []) {
  const [name, ...rest] = process.argv.slice(2);
  const names = name ? [name] : usual;
  if (!cases[names[0]]) throw new Error(`name one of: ${Object.keys(cases).join(", ")}`);
  for (const name of names) {
    let cleanUp;
    try {
      await cases[name](new Lab({ after: (hook) => (cleanUp = hook) }), ...rest);
    } finally {
      await cleanUp();
    }
  }
}
