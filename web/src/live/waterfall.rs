use leptos::{html::Canvas, prelude::*};
use tlpha_csi::protocol::{WATERFALL_COLUMNS, WATERFALL_DB, Waterfall};
use wasm_bindgen::{Clamped, JsCast};
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement, ImageData};

use super::timeline::VerdictStrip;
use crate::{state::Page, widgets::Panel};

/// Five points of viridis, as in the scale's gradient in `live.css`.
const COLOURS: [[usize; 3]; 5] = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];

#[component]
pub fn WaterfallPanel() -> impl IntoView {
    let page = Page::get();
    let waterfall = page.watch(|snapshot| snapshot.waterfall.clone());
    let canvas = NodeRef::<Canvas>::new();
    Effect::new(move || {
        waterfall.with(|waterfall| canvas.get().and_then(|canvas| paint(&canvas, waterfall.as_ref())));
    });

    let caption = page.watch(|snapshot| match &snapshot.waterfall {
        Some(waterfall) => format!("{} · {}", waterfall.id, waterfall.layout),
        None => "no frame has arrived yet".into(),
    });
    let chains = page.watch(|snapshot| snapshot.waterfall.as_ref().map_or(0, |waterfall| waterfall.chains));
    let verdicts = page.watch(|snapshot| {
        let verdicts = snapshot.waterfall.iter().flat_map(|waterfall| waterfall.verdicts.iter());
        verdicts.map(|&verdict| [0, 1, 2, 3].map(|kind| u32::from(kind == verdict))).collect::<Vec<_>>()
    });
    view! {
        <Panel title="CSI waterfall" aside=move || view! { <span class="mono hint">{caption}</span> }>
            <div class="waterfall">
                <div class="chains">{move || (1..=chains.get()).map(|chain| view! { <span>"chain "{chain}</span> }).collect_view()}</div>
                <canvas node_ref=canvas width=WATERFALL_COLUMNS role="img" aria-label="Amplitude by subcarrier and frame" />
                <div class="scale"><span>"+"{WATERFALL_DB[1]}" dB"</span><span>{WATERFALL_DB[0]}" dB"</span></div>
                <VerdictStrip buckets=verdicts slots=WATERFALL_COLUMNS />
                <div class="axis"><span>"-"{WATERFALL_COLUMNS}" frames"</span><span>"now"</span></div>
            </div>
        </Panel>
    }
}

fn paint(canvas: &HtmlCanvasElement, waterfall: Option<&Waterfall>) -> Option<()> {
    // Setting the height also clears the canvas.
    canvas.set_height(waterfall.map_or(1, |waterfall| waterfall.rows as u32));
    let (Waterfall { levels, rows, .. }, mut pixels) = (waterfall?, vec![0; 4 * WATERFALL_COLUMNS * waterfall?.rows]);
    let palette: [[u8; 4]; 256] = std::array::from_fn(colour);
    for (column, levels) in (WATERFALL_COLUMNS - levels.len() / rows..).zip(levels.chunks_exact(*rows)) {
        for (row, &level) in levels.iter().enumerate() {
            pixels[4 * (row * WATERFALL_COLUMNS + column)..][..4].copy_from_slice(&palette[usize::from(level)]);
        }
    }
    let image = ImageData::new_with_u8_clamped_array(Clamped(&pixels), WATERFALL_COLUMNS as u32).ok()?;
    canvas.get_context("2d").ok()??.unchecked_into::<CanvasRenderingContext2d>().put_image_data(&image, 0.0, 0.0).ok()
}

fn colour(level: usize) -> [u8; 4] {
    let (below, above, share) = (COLOURS[level / 64], COLOURS[level / 64 + 1], level % 64);
    let mix = |channel: usize| ((below[channel] * (64 - share) + above[channel] * share) / 64) as u8;
    [mix(0), mix(1), mix(2), 255]
}
