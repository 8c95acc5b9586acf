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

if (self.document) {
  startPage(document.getElementById("loading"));
} else {
  self.importScripts("tlpha-worker.js");
  self.onmessage = ({ data: module }) => wasm_bindgen.initSync({ module });
}
