//! The Data view: what a set of captures holds.

mod detail;
mod opener;
mod overview;
mod state;

use leptos::{ev, prelude::*};
pub use state::Data;

use crate::{files, state::Page};

/// Lets files be dropped anywhere on the page, and shows them here.
pub fn accept_drops(page: Page, data: Data) {
    window_event_listener(ev::dragover, |event| event.prevent_default());
    window_event_listener(ev::drop, move |event| {
        // A view with a drop zone of its own has taken these.
        if event.default_prevented() {
            return;
        }
        files::with_dropped(page, &event, move |files| {
            _ = location().set_hash("data");
            data.open(files);
        });
    });
}

#[component]
pub fn DataView() -> impl IntoView {
    view! {
        <div class="workbench">
            <opener::OpenPanel />
            <div class="column outcome">
                <detail::DetailPanel />
                <overview::DevicesPanel />
                <overview::FilesPanel />
            </div>
            <overview::LayoutsPanel />
        </div>
    }
}
