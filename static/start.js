// Starts the wasm of whatever loads this: the page, as a module, or one of its workers, as a plain script.
/* global wasm_bindgen */
async function startPage(loading) {
  try {
    await (await import("./tlpha-web.js")).default();
    loading.remove();
  } catch (error) {
    loading.textContent = `tlpha could not start. It needs WebAssembly SIMD, and its files from a web server. ${error}`;
  }
}

/** A worker gets its compiled module first, and then lists of files and encoded messages. */
async function receive(data) {
  if (data instanceof WebAssembly.Module) {
    wasm_bindgen.initSync({ module: data });
  } else if (Array.isArray(data)) {
    if (data.length > 0 && !self.reader) {
      self.reader = await import("./tlpha-reader.js");
      await self.reader.default();
    }
    self.reader?.takeFiles(data);
  } else {
    wasm_bindgen.receive(new Uint8Array(data));
  }
}

if (self.document) {
  startPage(document.getElementById("loading"));
} else {
  self.importScripts("tlpha-worker.js");
  // Each message waits for the one before, which may be loading the reader. A failure reaches the page as an error event.
  let turn = Promise.resolve();
  self.onmessage = ({ data }) => (turn = turn.then(() => receive(data)).catch((error) => self.reportError(error)));
}
