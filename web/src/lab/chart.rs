use leptos::{
    ev::{KeyboardEvent, PointerEvent},
    prelude::*,
};
use tlpha_csi::protocol::lab::Chart;
use tlpha_plot::{Drawing, Spot};
use web_sys::Element;

use crate::widgets::take_arrow;

/// A chart, and the values of one mark: the nearest to the pointer, or that which the arrow keys reach.
#[component]
pub fn ChartView(chart: Memo<Chart>) -> impl IntoView {
    let drawing = Memo::new(move |_| chart.with(Drawing::new));
    let chosen = RwSignal::new(None::<usize>);
    let spot = Memo::new(move |_| drawing.read().spots().get(chosen.get()?).cloned());
    let step = move |event: KeyboardEvent| {
        let (Some([x, y]), count @ 1..) = (take_arrow(&event), drawing.read_untracked().spots().len()) else { return };
        chosen.update(|it| *it = Some(it.map_or(0, |it| (it + count).wrapping_add_signed((x + y).into()) % count)));
    };
    let point = move |event: PointerEvent| {
        let frame = event_target::<Element>(&event).get_bounding_client_rect();
        let scale = f64::from(drawing.read_untracked().size.0) / frame.width();
        let [x, y] = [f64::from(event.client_x()) - frame.left(), f64::from(event.client_y()) - frame.top()];
        chosen.set(drawing.read_untracked().nearest(((x * scale) as i32, (y * scale) as i32)));
    };
    let ring = |Spot { at, .. }| view! { <circle cx=at.0 cy=at.1 r="8" /> };
    let label = move || chart.with(|it| format!("{} against {}. {}", it.y_label, it.x_label, it.title));
    view! {
        <figure class="plot" tabindex="0" on:keydown=step on:blur=move |_| chosen.set(None)>
            <div class="chart" role="img" aria-label=label inner_html=move || drawing.read().svg.clone() />
            <svg
                class="pointer"
                aria-hidden="true"
                viewBox=move || drawing.with(|it| format!("0 0 {} {}", it.size.0, it.size.1))
                on:pointermove=point
                on:pointerdown=point
                on:pointerleave=move |_| chosen.set(None)
            >
                {move || spot.get().map(ring)}
            </svg>
            <figcaption class="hint" aria-live="polite">{move || spot.get().map(|spot| spot.text)}</figcaption>
        </figure>
    }
    .into_any()
}
