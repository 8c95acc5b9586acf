use leptos::prelude::*;
use tlpha_csi::protocol::WATERFALL_COLUMNS;

use super::timeline::VerdictStrip;
use crate::{state::Page, waterfall::WaterfallPlot, widgets::Panel};

#[component]
pub fn WaterfallPanel() -> impl IntoView {
    let page = Page::get();
    let waterfall = page.watch(|snapshot| snapshot.waterfall.clone());
    let caption = page.watch(|snapshot| match &snapshot.waterfall {
        Some(waterfall) => format!("{} · {}", waterfall.id, waterfall.layout),
        None => "no frame has arrived yet".into(),
    });
    let verdicts = page.watch(|snapshot| {
        let verdicts = snapshot.waterfall.iter().flat_map(|waterfall| waterfall.verdicts.iter());
        verdicts.map(|&verdict| [0, 1, 2, 3].map(|kind| u32::from(kind == verdict))).collect::<Vec<_>>()
    });
    view! {
        <Panel title="CSI waterfall" aside=move || view! { <span class="mono hint">{caption}</span> }>
            <WaterfallPlot waterfall least_columns=WATERFALL_COLUMNS>
                <VerdictStrip buckets=verdicts slots=WATERFALL_COLUMNS />
                <div class="axis"><span>"-"{WATERFALL_COLUMNS}" frames"</span><span>"now"</span></div>
            </WaterfallPlot>
        </Panel>
    }
}
