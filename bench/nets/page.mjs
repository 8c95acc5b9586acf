// The part of browser.mjs that runs in Chromium.
/* global tf */
import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
import load from "./site/speed_web.js";
import { network } from "./tfjs_network.mjs";

export { kernel_table as kernelTable, measure } from "./site/speed_web.js";

// As in the `speed` example: the best of many short readings, which other load on the machine disturbs least.
const SAMPLING_MS = 1000;
const READING_MS = 1;
// Of the largest logit.
const TOLERANCE = 1e-4;

await load();
ort.env.wasm.numThreads = 1;
tf.enableProdMode();
tf.env().set("WASM_HAS_MULTITHREAD_SUPPORT", false);
tf.wasm.setWasmPaths("/node_modules/@tensorflow/tfjs-backend-wasm/dist/");
if (!(await tf.setBackend("wasm"))) throw new Error("TensorFlow.js has no wasm backend");

async function bestTimeUs(work) {
  const began = performance.now();
  let best = Infinity;
  for (let readings = 0; readings < 3 || performance.now() - began < SAMPLING_MS; readings++) {
    const start = performance.now();
    let calls = 0;
    for (; performance.now() - start < READING_MS; calls++) await work();
    best = Math.min(best, (performance.now() - start) / calls);
  }
  return 1000 * best;
}

/** Each peer's microseconds for one frame. Throws if its logits are not ours. */
export async function timePeers(folder, files, hiddenLayers) {
  const arrays = {};
  for (const file of files.filter((file) => file.includes("@"))) {
    const [name, shape] = file.split("@");
    const values = new Float32Array(await (await fetch(`${folder}/${file}`)).arrayBuffer());
    arrays[name] = { shape: shape.split("x").map(Number), values };
  }
  const [, rows, columns] = arrays.inputs.shape;
  const frame = arrays.inputs.values.slice(0, rows * columns);
  const ours = arrays.logits.values.slice(0, arrays.logits.shape[1]);
  const limit = TOLERANCE * Math.max(...ours.map(Math.abs));

  const session = await ort.InferenceSession.create(`${folder}/network.onnx`, { executionProviders: ["wasm"] });
  const feeds = { frame: new ort.Tensor("float32", frame, [1, rows, columns]) };
  const judge = network(hiddenLayers, arrays);
  const peers = {
    "onnxruntime-web": async () => (await session.run(feeds)).logits.data,
    "TensorFlow.js": () => judge(frame),
  };
  const times = [];
  for (const [peer, work] of Object.entries(peers)) {
    const theirs = await work();
    if (!ours.every((logit, index) => Math.abs(logit - theirs[index]) < limit)) {
      throw new Error(`${peer} runs another network for ${folder}: ${theirs} is not ${ours}`);
    }
    times.push(await bestTimeUs(work));
  }
  await session.release();
  return times;
}
