use leptos::{ev::PointerEvent, prelude::*};
use tlpha_csi::protocol::lab::Chart;
use tlpha_plot::{Drawing, Spot};
use web_sys::Element;

/// A chart, and the values of the mark nearest the pointer.
#[component]
pub fn ChartView(chart: Memo<Chart>) -> impl IntoView {
    let drawing = Memo::new(move |_| chart.with(Drawing::new));
    let pointer = RwSignal::new(None);
    let nearest = Memo::new(move |_| drawing.read().nearest(pointer.get()?).cloned());
    let point = move |event: PointerEvent| {
        let frame = event_target::<Element>(&event).get_bounding_client_rect();
        let scale = f64::from(drawing.read_untracked().size.0) / frame.width();
        let [x, y] = [f64::from(event.client_x()) - frame.left(), f64::from(event.client_y()) - frame.top()];
        pointer.set(Some(((x * scale) as i32, (y * scale) as i32)));
    };
    let ring = |Spot { at, .. }| view! { <circle cx=at.0 cy=at.1 r="6" /> };
    let label = move || chart.with(|it| format!("{} against {}. {}", it.y_label, it.x_label, it.title));
    view! {
        <figure class="plot">
            <div class="chart" role="img" aria-label=label inner_html=move || drawing.read().svg.clone() />
            <svg
                class="pointer"
                aria-hidden="true"
                viewBox=move || drawing.with(|it| format!("0 0 {} {}", it.size.0, it.size.1))
                on:pointermove=point
                on:pointerdown=point
                on:pointerleave=move |_| pointer.set(None)
            >
                {move || nearest.get().map(ring)}
            </svg>
            <figcaption class="hint">{move || nearest.get().map(|spot| spot.text)}</figcaption>
        </figure>
    }
    .into_any()
}
