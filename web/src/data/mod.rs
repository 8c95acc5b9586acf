//! The Data view: what a set of captures holds.

mod detail;
mod opener;
mod overview;
mod state;

use leptos::{ev, prelude::*};
pub use state::Data;

use crate::files;

/// Lets files be dropped anywhere on the page, and shows them here.
pub fn accept_drops(data: Data) {
    window_event_listener(ev::dragover, |event| event.prevent_default());
    window_event_listener(ev::drop, move |event| {
        // A view with a drop zone of its own has taken these.
        if event.default_prevented() {
            return;
        }
        event.prevent_default();
        if let Some(transfer) = event.data_transfer() {
            files::with_dropped(&transfer, move |files| {
                _ = location().set_hash("data");
                data.open(files);
            });
        }
    });
}

#[component]
pub fn DataView() -> impl IntoView {
    view! {
        <div class="live">
            <div class="column">
                <detail::DetailPanel />
                <overview::DevicesPanel />
                <overview::FilesPanel />
            </div>
            <div class="column">
                <opener::OpenPanel />
                <overview::LayoutsPanel />
            </div>
        </div>
    }
}
