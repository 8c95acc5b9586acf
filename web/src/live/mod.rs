//! The Live view.

mod alerts;
mod attack;
mod devices;
mod enrolment;
mod feed;
mod model;
mod phase;
mod response;
mod room;
mod sources;
mod timeline;
mod training;
mod waterfall;

use leptos::prelude::*;

#[component]
pub fn LiveView() -> impl IntoView {
    let instruments = view! {
        <waterfall::WaterfallPanel />
        <timeline::TimelinePanel />
        <devices::DevicesPanel />
        <enrolment::EnrolmentPanel />
    };
    let controls = view! {
        <sources::SourcesPanel />
        <alerts::AlertsPanel />
        <model::ModelPanel />
    };
    view! {
        <p class="hint">
            "A radio channel depends on where its sender stands, so it can expose a frame sent under someone else's id. "
            "tlpha learns each device's channel, then judges every frame. Start a spoofer and see whether it gets in."
        </p>
        <phase::Phases />
        <div class="live">
            <div class="column">{instruments.into_any()}</div>
            <div class="column">{controls.into_any()}</div>
        </div>
    }
}
