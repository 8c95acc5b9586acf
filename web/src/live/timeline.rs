use std::fmt::Write;

use leptos::prelude::*;
use tlpha_csi::{
    DeviceId,
    protocol::{TIMELINE_BUCKET_S, TIMELINE_BUCKETS, Verdict},
};

use crate::{state::Page, widgets::Panel};

#[component]
pub fn TimelinePanel() -> impl IntoView {
    let page = Page::get();
    let ids = page.device_ids();
    let lane = move |id: DeviceId| {
        let buckets = page.watch_device(&id, |device| device.timeline.clone());
        view! { <span class="mono">{id.to_string()}</span><VerdictStrip buckets slots=TIMELINE_BUCKETS /> }
    };
    view! {
        <Panel title="Verdicts" aside=Legend>
            {move || ids.with(Vec::is_empty).then(|| view! { <p class="empty">"Each device's verdicts will show here."</p> })}
            <div class="timeline" hidden=move || ids.with(Vec::is_empty)>
                <For each=move || ids.get() key=Clone::clone children=lane />
                <div class="axis"><span>"-"{TIMELINE_BUCKETS as f64 * TIMELINE_BUCKET_S}" s"</span><span>"now"</span></div>
            </div>
        </Panel>
    }
}

#[component]
fn Legend() -> impl IntoView {
    let entry = |verdict: Verdict| {
        let mark = ["▀", "▄", "▖", "━"][verdict as usize];
        view! { <span><span class=verdict.name() aria-hidden="true">{mark}</span>" "{verdict.name()}</span> }
    };
    view! { <div class="legend">{Verdict::ALL.map(entry)}</div> }
}

/// Counts of each verdict over time, ending at the right edge. Place tells them apart as well as colour.
#[component]
pub fn VerdictStrip(#[prop(into)] buckets: Signal<Vec<[u32; 4]>>, slots: usize) -> impl IntoView {
    let bars = move |verdict: Verdict| {
        view! { <path class=verdict.name() d=move || buckets.with(|buckets| bars(buckets, slots, verdict)) /> }
    };
    view! {
        <svg class="strip" role="img" aria-label="Verdicts over time" preserveAspectRatio="none" viewBox=format!("0 -100 {slots} 200")>
            {Verdict::ALL.map(bars)}
        </svg>
    }
    .into_any()
}

/// Accepts rise from the middle and refusals hang from it, by their share. Unsure ones are half as wide.
fn bars(buckets: &[[u32; 4]], slots: usize, verdict: Verdict) -> String {
    let mut path = String::new();
    for (slot, counts) in (slots - buckets.len()..).zip(buckets).filter(|(_, counts)| counts[verdict as usize] > 0) {
        // One frame in many must still show.
        let height = |of: Verdict| {
            (100 * counts[of as usize]).div_ceil(counts.iter().sum()).max(15 * counts[of as usize].min(1))
        };
        _ = match verdict {
            Verdict::Accept => write!(path, "M{slot} 0h1v-{}h-1z", height(verdict)),
            Verdict::Reject => write!(path, "M{slot} 0h1v{}h-1z", height(verdict)),
            Verdict::Unsure => write!(path, "M{slot} {}h.5v{}h-.5z", height(Verdict::Reject), height(verdict)),
            Verdict::Unenrolled => write!(path, "M{slot} -12h1v24h-1z"),
        };
    }
    path
}
