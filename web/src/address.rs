//! The address that `tlpha serve` prints, `http://127.0.0.1:PORT/#token=TOKEN`.

use leptos::prelude::*;
use tlpha_csi::protocol::ToWorker;
use wasm_bindgen::JsValue;
use web_sys::{Storage, Url};

/// In session storage, which lasts over a reload and goes with the tab.
const STORAGE_KEY: &str = "tlpha-agent";

/// Reads an address, and remembers it for this tab.
pub fn connection(address: &str) -> Result<ToWorker, String> {
    let url = Url::new(address.trim()).map_err(|_| "Paste the whole address that tlpha serve printed.")?;
    if !matches!(url.hostname().as_str(), "127.0.0.1" | "localhost" | "[::1]") {
        return Err("An agent listens only on its own computer. Reach a remote one through an ssh tunnel.".into());
    }
    let token = url.hash().strip_prefix("#token=").ok_or("That address lacks its #token= part.")?.to_owned();
    storage().inspect(|storage| _ = storage.set_item(STORAGE_KEY, address));
    Ok(ToWorker::Connect { url: format!("ws://{}/ws", url.host()), token })
}

/// The agent that this tab was opened for, if any. The token leaves the address bar, and so the history.
pub fn take_opened() -> Option<String> {
    let location = window().location();
    if !location.hash().ok()?.starts_with("#token=") {
        return storage()?.get_item(STORAGE_KEY).ok()?;
    }
    let address = location.href().ok()?;
    window().history().ok()?.replace_state_with_url(&JsValue::NULL, "", address.split('#').next()).ok()?;
    Some(address)
}

pub fn forget() {
    storage().inspect(|storage| _ = storage.remove_item(STORAGE_KEY));
}

fn storage() -> Option<Storage> {
    window().session_storage().ok()?
}
