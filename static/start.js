import start from "./tlpha-web.js";

const loading = document.getElementById("loading");
try {
  await start();
  loading.remove();
} catch (error) {
  loading.textContent = `tlpha could not start. It needs a browser with WebAssembly SIMD. ${error}`;
}
