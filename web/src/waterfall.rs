//! Amplitude over subcarrier and time, for the Live and Data views.

use leptos::{html::Canvas, prelude::*};
use tlpha_csi::protocol::{WATERFALL_DB, Waterfall};
use wasm_bindgen::{Clamped, JsCast};
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement, ImageData};

/// Five points of viridis, as in the scale's gradient in `live.css`.
const COLOURS: [[usize; 3]; 5] = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];

/// With fewer than `least_columns`, the picture keeps to the right. `children` go under it.
#[component]
pub fn WaterfallPlot(waterfall: Memo<Option<Waterfall>>, least_columns: usize, children: Children) -> impl IntoView {
    let canvas = NodeRef::<Canvas>::new();
    Effect::new(move || {
        waterfall.with(|waterfall| canvas.get().and_then(|canvas| paint(&canvas, waterfall.as_ref(), least_columns)));
    });
    let chains = Memo::new(move |_| waterfall.with(|waterfall| waterfall.as_ref().map_or(0, |it| it.chains)));
    view! {
        <div class="waterfall">
            <div class="chains">{move || (1..=chains.get()).map(|chain| view! { <span>"chain "{chain}</span> }).collect_view()}</div>
            <canvas node_ref=canvas role="img" aria-label="Amplitude by subcarrier and frame" />
            <div class="scale"><span>"+"{WATERFALL_DB[1]}" dB"</span><span>{WATERFALL_DB[0]}" dB"</span></div>
            {children()}
        </div>
    }
}

fn paint(canvas: &HtmlCanvasElement, waterfall: Option<&Waterfall>, least_columns: usize) -> Option<()> {
    // Setting the height also clears the canvas.
    canvas.set_height(waterfall.map_or(1, |waterfall| waterfall.rows as u32));
    let Waterfall { levels, rows, .. } = waterfall?;
    let width = least_columns.max(levels.len() / rows);
    canvas.set_width(width as u32);
    let (mut pixels, palette): (_, [[u8; 4]; 256]) = (vec![0; 4 * width * rows], std::array::from_fn(colour));
    for (column, levels) in (width - levels.len() / rows..).zip(levels.chunks_exact(*rows)) {
        for (row, &level) in levels.iter().enumerate() {
            pixels[4 * (row * width + column)..][..4].copy_from_slice(&palette[usize::from(level)]);
        }
    }
    let image = ImageData::new_with_u8_clamped_array(Clamped(&pixels), width as u32).ok()?;
    canvas.get_context("2d").ok()??.unchecked_into::<CanvasRenderingContext2d>().put_image_data(&image, 0.0, 0.0).ok()
}

fn colour(level: usize) -> [u8; 4] {
    let (below, above, share) = (COLOURS[level / 64], COLOURS[level / 64 + 1], level % 64);
    let mix = |channel: usize| ((below[channel] * (64 - share) + above[channel] * share) / 64) as u8;
    [mix(0), mix(1), mix(2), 255]
}
