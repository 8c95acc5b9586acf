//! The `speed` benchmark as a wasm module, for `bench/nets/browser.mjs`.
#![cfg(target_arch = "wasm32")]

mod common;

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn now_ms() -> f64;
}

#[wasm_bindgen]
pub fn measure(figure: &str, execution: &str, case: &str) -> Result<String, String> {
    common::measure(figure, execution, case, &|| now_ms() / 1e3).map_err(|error| error.to_string())
}

#[wasm_bindgen]
pub fn kernel_table(filter: &str) -> String {
    common::kernel_table(filter, &|| now_ms() / 1e3)
}
