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
pub fn header() -> String {
    common::HEADER.to_owned()
}

#[wasm_bindgen]
pub fn measure(case: &str, execution: &str) -> Result<String, String> {
    common::measure(case, execution, &|| now_ms() / 1e3).map_err(|error| error.to_string())
}
