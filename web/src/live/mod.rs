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
mod trouble;
mod waterfall;
mod welcome;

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
        <trouble::Trouble />
        <welcome::Welcome />
        <phase::Phases />
        <div class="live">
            <div class="column">{instruments.into_any()}</div>
            <div class="column">{controls.into_any()}</div>
        </div>
    }
}
