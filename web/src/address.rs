//! The address that `tlpha serve` prints, `http://127.0.0.1:PORT/#token=TOKEN`.

use leptos::prelude::*;
use wasm_bindgen::JsValue;
use web_sys::{Storage, Url};

/// In session storage, which lasts over a reload and goes with the tab.
const STORAGE_KEY: &str = "tlpha-agent";

#[derive(Clone, PartialEq)]
pub struct Address {
    /// With the port.
    host: String,
    pub token: String,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let url = Url::new(text.trim()).map_err(|_| "Paste the whole address that tlpha serve printed.")?;
        if !matches!(url.hostname().as_str(), "127.0.0.1" | "localhost" | "[::1]") {
            return Err("An agent listens only on its own computer. Reach a remote one through an ssh tunnel.");
        }
        let token = url.hash().strip_prefix("#token=").ok_or("That address lacks its #token= part.")?.to_owned();
        Ok(Self { host: url.host(), token })
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.host)
    }

    pub fn socket(&self) -> String {
        format!("ws://{}/ws", self.host)
    }

    /// The agent's own page, which every browser lets connect.
    pub fn page(&self) -> String {
        format!("{}/#token={}", self.origin(), self.token)
    }
}

/// Sets the agent that a reload of this tab goes back to.
pub fn remember(address: Option<&Address>) {
    _ = storage().map(|storage| match address {
        Some(address) => storage.set_item(STORAGE_KEY, &address.page()),
        None => storage.remove_item(STORAGE_KEY),
    });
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

fn storage() -> Option<Storage> {
    window().session_storage().ok()?
}
