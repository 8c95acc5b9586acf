use leptos::prelude::*;
use tlpha_csi::protocol::Phase;

use crate::state::Page;

const PHASES: [(Phase, &str, &str); 5] = [
    (Phase::UpperLayer, "Upper layer", "F_PHY = 0, collecting CSI"),
    (Phase::OfflineTraining, "Offline training", "learning the devices"),
    (Phase::Migration, "Migration", "collecting from newcomers"),
    (Phase::FineTuning, "Fine-tuning", "the set of devices changed"),
    (Phase::Online, "Online", "F_PHY = 1, judging by CSI"),
];

/// TL-PHA's life cycle, with the current phase marked.
#[component]
pub fn Phases() -> impl IntoView {
    let current = Page::get().watch(|snapshot| snapshot.phase);
    let step = move |(phase, name, meaning): (Phase, &'static str, &'static str)| {
        view! {
            <li aria-current=move || (current.get() == phase).then_some("step")><b>{name}</b><small>{meaning}</small></li>
        }
    };
    view! { <ol class="phases" aria-label="TL-PHA phase">{PHASES.map(step)}</ol> }
}
