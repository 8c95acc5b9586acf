//! Files in and out of the page.

use gloo_file::{Blob, File, ObjectUrl, futures::read_as_bytes};
use js_sys::{Array, Promise};
use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::prelude::*;
use web_sys::{DataTransfer, HtmlAnchorElement, HtmlInputElement};

pub fn download(name: &str, bytes: &[u8]) {
    let url = ObjectUrl::from(Blob::new_with_options(bytes, Some("application/octet-stream")));
    let link: HtmlAnchorElement = document().create_element("a").expect("a is an element").unchecked_into();
    link.set_href(&url);
    link.set_download(name);
    link.click();
    // The browser reads the address only after this task.
    set_timeout(move || drop(url), std::time::Duration::from_secs(60));
}

/// The file chosen in `input`. The input is cleared, so that the same file can be chosen again.
pub fn take_chosen(input: &HtmlInputElement) -> Option<File> {
    let file = input.files()?.get(0)?;
    input.set_value("");
    Some(file.into())
}

/// The same for several files.
pub fn take_all(input: &HtmlInputElement) -> Array {
    let files = input.files().map(|files| Array::from(&files)).unwrap_or_default();
    input.set_value("");
    files
}

#[wasm_bindgen(module = "/src/dropped.js")]
extern "C" {
    #[wasm_bindgen(js_name = droppedFiles)]
    fn dropped_files(transfer: &DataTransfer) -> Promise;
}

/// Hands over the dropped files and those inside dropped folders, if there are any.
pub fn with_dropped(transfer: &DataTransfer, take: impl FnOnce(Array) + 'static) {
    let listed = dropped_files(transfer);
    spawn_local(async move {
        listed.await.ok().map(Array::unchecked_from_js).filter(|files| files.length() > 0).map(take);
    });
}

pub async fn read(file: &File, most_bytes: u64) -> Result<Vec<u8>, String> {
    if file.size() > most_bytes {
        return Err(format!("{} is over the page's limit of {} MB", file.name(), most_bytes / 1_000_000));
    }
    read_as_bytes(file).await.map_err(|error| format!("cannot read {}: {error}", file.name()))
}
