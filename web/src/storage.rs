//! What the browser keeps: shelves of named bytes in IndexedDB, and the user's preferences.

use js_sys::{Array, Promise, Uint8Array};
use leptos::prelude::*;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(module = "/src/storage.js")]
extern "C" {
    #[wasm_bindgen(js_name = fetchKept)]
    fn fetch_kept(shelf: &str, name: &str) -> Promise;
    #[wasm_bindgen(js_name = keptNames)]
    fn kept_names(shelf: &str) -> Promise;
    fn keep(shelf: &str, name: &str, bytes: Option<Uint8Array>, refresh: bool) -> Promise;
}

#[derive(Clone, Copy)]
pub struct Shelf(&'static str);

/// Model files, under the names of their sources.
pub const MODELS: Shelf = Shelf("models");

/// The latest experiment that finished, under [`LATEST`].
pub const RESULTS: Shelf = Shelf("results");
pub const LATEST: &str = "latest";

impl Shelf {
    pub async fn get(self, name: &str) -> Result<Option<Vec<u8>>, String> {
        Ok(done(fetch_kept(self.0, name)).await?.dyn_ref().map(Uint8Array::to_vec))
    }

    /// Without bytes, forgets the name. A `refresh` gives way to any change that another tab has made.
    pub async fn put(self, name: &str, bytes: Option<&[u8]>, refresh: bool) -> Result<(), String> {
        done(keep(self.0, name, bytes.map(Uint8Array::from), refresh)).await.map(drop)
    }

    pub async fn names(self) -> Result<Vec<String>, String> {
        Ok(Array::from(&done(kept_names(self.0)).await?).iter().filter_map(|name| name.as_string()).collect())
    }
}

async fn done(promise: Promise) -> Result<JsValue, String> {
    let explain = |error: JsValue| String::from(error.unchecked_into::<js_sys::Error>().message());
    promise.await.map_err(|error| format!("This browser's storage cannot be used: {}", explain(error)))
}

/// A position in `choices`, kept under `key` by the choice's name. It is the first until the user chooses.
pub fn preference(key: &'static str, choices: &'static [&'static str]) -> RwSignal<usize> {
    let storage = || window().local_storage().ok().flatten();
    let stored = storage().and_then(|storage| storage.get_item(key).ok()?);
    let chosen = RwSignal::new(choices.iter().position(|&name| Some(name) == stored.as_deref()).unwrap_or(0));
    Effect::new(move || _ = storage().map(|storage| storage.set_item(key, choices[chosen.get()])));
    chosen
}
