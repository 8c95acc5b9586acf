use leptos::prelude::*;
use tlpha_csi::protocol::data::{Detail, Lines};
use tlpha_plot::Curves;

use super::Data;
use crate::{waterfall::WaterfallPlot, widgets::Panel};

#[component]
pub fn DetailPanel() -> impl IntoView {
    let data = Data::get();
    let waterfall = Memo::new(move |_| data.detail.with(|detail| Some(detail.as_ref()?.waterfall.clone())));
    let text = move |say: fn(&Detail) -> String| move || data.detail.with(|detail| detail.as_ref().map(say));
    let caption = text(|it| format!("{} · {}", it.waterfall.id, it.waterfall.layout));
    let shown =
        Memo::new(move |_| waterfall.with(|it| it.as_ref().map(|it| (it.id.clone(), it.levels.len() / it.rows))));
    let charts = move || data.detail.get().map(charts);
    let absence = move || match &*data.overview.read() {
        _ if data.progress.get().is_some() => "Reading…",
        overview if overview.files.is_empty() => {
            "Open captures from an Intel 5300, Atheros, Nexmon, ESP32, PicoScenes or FeitCSI, arrays from NumPy, MATLAB or \
             CSV, or IQ samples. With none at hand, press Record in the Live view to make one."
        }
        overview if overview.devices.is_empty() => "No frame was found. The list of files says why.",
        _ => "There is no frame to draw.",
    };
    let body = move || {
        match shown.get() {
        None => view! { <p class="empty" role="status">{absence}</p> }.into_any(),
        Some((id, columns)) => view! {
            <WaterfallPlot waterfall least_columns=1>
                <input type="range" aria-label="Frame to show" value="0" max=columns - 1
                    on:input:target=move |event| data.show(id.clone(), event.target().value_as_number() as usize) />
                <div class="axis">
                    <span>{text(|it| if it.stride == 1 { "every frame".into() } else { format!("1 frame in {}", it.stride) })}</span>
                    <span>{text(|it| format!("below: the frame at {:.3} s", it.time_s))}</span>
                </div>
            </WaterfallPlot>
            <div class="frame-charts">{charts}</div>
        }
        .into_any(),
    }
    };
    view! { <Panel title="CSI" aside=move || view! { <span class="mono hint">{caption}</span> }>{body}</Panel> }
}

fn charts(detail: Detail) -> impl IntoView {
    let delay = if detail.delay_in_ns { "delay, ns" } else { "delay, 1/bandwidth" };
    [
        chart("Amplitude", ["subcarrier", "dB"], detail.amplitude_db),
        chart("Phase, aligned", ["subcarrier", "rad"], detail.phase_rad),
        chart("Delay profile", [delay, "dB"], detail.delay_profile_db),
    ]
}

fn chart(title: &'static str, [x_label, y_label]: [&'static str; 2], lines: Lines) -> impl IntoView {
    let svg = Curves { x_label, y_label, lines: &lines, reach: &[], size: (340, 260) }.svg_of("chain");
    view! { <figure><figcaption class="hint">{title}</figcaption><div class="chart" role="img" aria-label=title inner_html=svg /></figure> }
}
