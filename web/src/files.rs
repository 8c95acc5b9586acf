//! Files in and out of the page.

use gloo_file::{Blob, File, ObjectUrl, futures::read_as_bytes};
use js_sys::{Array, Promise};
use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::prelude::*;
use web_sys::{DataTransfer, DragEvent, HtmlAnchorElement};

use crate::state::Page;

pub fn download(name: &str, bytes: &[u8]) {
    let url = ObjectUrl::from(Blob::new_with_options(bytes, Some("application/octet-stream")));
    let link: HtmlAnchorElement = document().create_element("a").expect("a is an element").unchecked_into();
    link.set_href(&url);
    link.set_download(name);
    link.click();
    // The browser reads the address only after this task.
    set_timeout(move || drop(url), std::time::Duration::from_secs(60));
}

#[wasm_bindgen(module = "/src/dropped.js")]
extern "C" {
    #[wasm_bindgen(js_name = droppedFiles)]
    fn dropped_files(transfer: &DataTransfer) -> Promise;
}

/// Hands over the dropped files and those inside dropped folders.
pub fn with_dropped(page: Page, event: &DragEvent, take: impl FnOnce(Array) + 'static) {
    event.prevent_default();
    // Dragged text or a link is no fault, and no file either.
    let Some(transfer) = event.data_transfer().filter(|it| it.types().includes(&"Files".into(), 0)) else { return };
    let listed = dropped_files(&transfer);
    spawn_local(async move {
        match listed.await.map(Array::unchecked_from_js) {
            Ok(files) if files.length() > 0 => take(files),
            Ok(_) => page.complain("That folder holds no files. Folders inside it are not searched.".into()),
            Err(_) => page.complain("The browser cannot list what was dropped.".into()),
        }
    });
}

pub async fn read(file: &File, most_bytes: u64) -> Result<Vec<u8>, String> {
    if file.size() > most_bytes {
        return Err(format!("{} is over the page's limit of {} MB", file.name(), most_bytes / 1_000_000));
    }
    read_as_bytes(file).await.map_err(|error| format!("cannot read {}: {error}", file.name()))
}
