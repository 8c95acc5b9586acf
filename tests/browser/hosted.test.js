// The built site on a plain file server, and its way to an agent on this computer.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Lab, until } from "./support.js";

/** What the browsers write to their consoles when a connection fails. */
const FAILED_CONNECTION = /WebSocket connection|connection to (the server at )?ws:|Failed to load resource|blocked by CORS/;

/** The page tells why, and its link leads to the agent's own page, which connects. */
async function followAdvice(view, why, agent) {
  await view.sees(why, view.page.getByRole("alert"));
  await view.page.getByRole("link", { name: agent.origin }).click();
  await view.sees("Agent connected");
  assert.equal(new URL(view.page.url()).origin, agent.origin);
  view.excuse(FAILED_CONNECTION);
}

for (const browser of ["Chromium", "Firefox"]) {
  test(`in ${browser} the demo learns and is attacked, Data and Lab work, and an agent lets it in only if told to`, async (t) => {
    const lab = new Lab(t);
    const site = await lab.host();
    const view = await lab.open(site, { browser });
    await view.sees("Anyone can send under another device's id");
    await until(async () => (await view.tally("node-5")).accepted > 50);
    await view.click("Attack node-1");
    await view.sees(/It has let in \d of \d{3,} forged frames/);
    await view.sees("Spoofing: node-1");
    await view.click("End the attack");

    lab.run("simulate", "--devices", "3", "--frames", "100", "-o", "office.npz");
    await view.show("Data");
    await view.chooseFiles(lab.path("office.npz"));
    await view.sees("NumPy .npz, 300 frames");
    await view.page.getByRole("img", { name: "Delay profile" }).waitFor();

    await view.show("Lab");
    await view.sees("Twenty nodes");
    await view.page.getByLabel("Add captures").setInputFiles(lab.path("office.npz"));
    await view.sees("Captured frames");
    await view.click("Run");
    await view.sees("Finished: 4 of 4 runs");

    await view.show("Live");
    const welcoming = await lab.serve(["--source", "sim,devices=7", "--allow-origin", site.href]);
    await view.connect(welcoming.address);
    await view.sees("Agent connected");
    await until(async () => (await view.tally("node-7")).accepted > 50);
    assert.deepEqual(view.errors, []);

    await welcoming.stop();
    await view.sees(`Nothing answers at ${welcoming.origin}`);
    await view.click("Simulate instead");
    await view.sees("No agent: everything");
    await view.enrolled("node-1");

    const wary = await lab.serve();
    await view.connect(wary.address);
    await followAdvice(view, `start the agent with --allow-origin ${site.origin}`, wary);
  });
}

test("a public site reaches the agent only with the browser's permission, and says so", async (t) => {
  const lab = new Lab(t);
  const site = await lab.host();
  const agent = await lab.serve(["--allow-origin", site.href]);
  // Chromium then takes the site for one on the internet.
  const args = [`--ip-address-space-overrides=${site.host}=public`];
  const allowed = await lab.open(site, { args, permissions: ["local-network-access"] });
  await allowed.connect(agent.address);
  await allowed.sees("Agent connected");
  await allowed.page.close();

  const denied = await lab.open(site, { args, permissions: [] });
  await denied.connect(agent.address);
  await followAdvice(denied, "This browser blocks the page", agent);
});

test("one agent's page may not reach another agent, and points to that one's own", async (t) => {
  const lab = new Lab(t);
  const [first, second] = [await lab.serve(["--source", "sim,paused"]), await lab.serve()];
  const view = await lab.open(first.origin);
  await view.connect(second.address);
  await followAdvice(view, "this browser blocks the page", second);
  view.excuse(/Content Security Policy/);
});

test("a site that lacks a file says so, in every view", async (t) => {
  const lab = new Lab(t);
  const missing = ["tlpha-web_bg.wasm"];
  const view = await lab.open(await lab.host(missing));
  await view.sees("tlpha could not start");

  missing[0] = "tlpha-worker_bg.wasm";
  await view.page.reload();
  await view.sees("The engine could not be loaded");
  await view.show("Lab");
  await view.sees("a worker could not be loaded");
  await view.show("Data");
  await view.chooseFiles(import.meta.filename);
  await view.sees("The reader could not be loaded");
  view.excuse(/404/);
});
