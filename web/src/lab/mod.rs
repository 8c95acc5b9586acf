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
        <div class="workbench lab" class:loading=move || lab.presets.read().is_empty()>
            <setup::ExperimentPanel lab />
            <div class="column outcome"><results::ResultsPanel lab /></div>
            <div class="column">
                <captures::CapturesPanel lab />
                <setup::SettingsPanel lab />
            </div>
        </div>
    }
}
