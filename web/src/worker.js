// Every worker gets the same compiled module, so the large file is fetched and optimised only once.
let compiled;

async function compile() {
  const response = await fetch("tlpha-worker_bg.wasm");
  return WebAssembly.compile(await response.arrayBuffer());
}

export function startWorker() {
  const worker = new Worker("start.js");
  const fail = () => {
    compiled = undefined;
    worker.dispatchEvent(new Event("error"));
  };
  (compiled ??= compile()).then((module) => worker.postMessage(module), fail);
  return worker;
}
