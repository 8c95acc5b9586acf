use std::fmt::Write;

use leptos::prelude::*;
use tlpha_csi::protocol::WATERFALL_DB;

/// Lines of amplitude over subcarrier, each with its CSS class.
#[component]
pub fn ResponsePlot(label: &'static str, #[prop(into)] lines: Signal<Vec<(&'static str, Vec<f32>)>>) -> impl IntoView {
    let [low, high] = WATERFALL_DB;
    let draw = |(class, levels): (&'static str, Vec<f32>)| view! { <path class=class d=line(&levels) /> };
    view! {
        <svg class="response" role="img" aria-label=label preserveAspectRatio="none" viewBox=format!("0 {} 100 {}", -high, high - low)>
            <path class="zero" d="M0 0H100" />
            {move || lines.get().into_iter().map(draw).collect_view()}
        </svg>
    }
    .into_any()
}

fn line(levels_db: &[f32]) -> String {
    let step = 100.0 / (levels_db.len().max(2) - 1) as f32;
    levels_db.iter().enumerate().fold(String::new(), |mut path, (position, level)| {
        _ = write!(path, "{}{:.1} {:.1}", if position == 0 { 'M' } else { 'L' }, position as f32 * step, -level);
        path
    })
}
