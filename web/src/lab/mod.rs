//! The Lab view: the papers' experiments and the user's own, on a pool of workers.

mod captures;
mod chart;
mod link;
mod results;
mod setup;
mod state;

use leptos::{ev, prelude::*};

use crate::state::Page;

#[component]
pub fn LabView() -> impl IntoView {
    let lab = state::Lab::start(Page::get());
    window_event_listener(ev::hashchange, move |_| lab.follow_link());
    view! {
        <div class="lab">
            <div class="column">
                <setup::ExperimentPanel lab />
                <captures::CapturesPanel lab />
                <setup::SettingsPanel lab />
            </div>
            <results::ResultsPanel lab />
        </div>
    }
}
