use leptos::prelude::*;
use tlpha_csi::protocol::data::{RawIq, ReadSettings};

use super::Data;
use crate::{
    files,
    widgets::{Choice, NumberField, Panel},
};

/// The first leaves each file to say what it is.
const CONTENTS: [&str; 5] = ["recognised by itself", "ci16_le", "cf32_le", "ci8", "cu8"];

#[component]
pub fn OpenPanel() -> impl IntoView {
    let data = Data::get();
    let has_frames = Memo::new(move |_| data.overview.with(|overview| !overview.devices.is_empty()));
    let reading = Memo::new(move |_| data.progress.get().is_some());
    let switch = move |label: &'static str, setting: fn(&mut ReadSettings) -> &mut bool| {
        view! {
            <label class="row">
                <input type="checkbox" prop:checked=move || *setting(&mut data.settings.get())
                    on:change:target=move |event| data.change(|it| *setting(it) = event.target().checked()) />
                {label}
            </label>
        }
    };
    view! {
        <Panel title="Captures">
            <div class="row">
                <label class="button">
                    "Choose files"
                    <input type="file" multiple class="unseen" on:change:target=move |event| data.open(files::take_all(&event.target())) />
                </label>
                <span class="hint">"or drop files or a folder anywhere"</span>
            </div>
            {move || reading.get().then(|| view! {
                <div class="row">
                    <progress class="grow" aria-label="Reading" value=move || data.progress.get() />
                    <button on:click=move |_| data.close()>"Cancel"</button>
                </div>
            })}
            {switch("One device for each file", |it| &mut it.label_by_file)}
            {switch("Bare arrays are in FFT order", |it| &mut it.fft_order)}
            <RawIqFields />
            <div class="row">
                <button class="primary" disabled=move || !has_frames.get() on:click=move |_| data.replay(false)>"Replay to enrol"</button>
                <button disabled=move || !has_frames.get() on:click=move |_| data.replay(true)>"Judge with the current model"</button>
            </div>
            <p class="hint">"Both go to the Live view. No file leaves this browser."</p>
        </Panel>
    }
}

#[component]
fn RawIqFields() -> impl IntoView {
    let data = Data::get();
    let raw = Memo::new(move |_| data.settings.get().raw_iq);
    let is_raw = Memo::new(move |_| raw.with(Option::is_some));
    let chosen = Signal::derive(move || {
        raw.get().and_then(|raw| CONTENTS.iter().position(|&it| it == raw.datatype)).unwrap_or(0)
    });
    let choose = move |position: usize| {
        let before =
            raw.get_untracked().unwrap_or(RawIq { datatype: String::new(), sample_rate_hz: 20e6, channels: 1 });
        data.change(|it| it.raw_iq = (position > 0).then(|| RawIq { datatype: CONTENTS[position].into(), ..before }));
    };
    let field = move |label, range, whole, read: fn(&RawIq) -> f64, write: fn(&mut RawIq, f64)| {
        let value = Signal::derive(move || raw.get().as_ref().map(read));
        let on_change = move |value: Option<f64>| {
            data.change(|it| it.raw_iq.iter_mut().zip(value).for_each(|(raw, value)| write(raw, value)))
        };
        view! { <NumberField label range whole value on_change /> }
    };
    let options: Vec<String> =
        (0..).zip(CONTENTS).map(|(at, name)| if at == 0 { name.into() } else { format!("raw IQ, {name}") }).collect();
    view! {
        <div class="fields">
            <Choice label="Content" options chosen on_change=choose />
            {move || is_raw.get().then(|| view! {
                {field("Rate, MS/s", [0.01, 1000.0], false, |it| it.sample_rate_hz / 1e6, |it, rate| it.sample_rate_hz = rate * 1e6)}
                {field("Channels", [1.0, 64.0], true, |it| it.channels.into(), |it, count| it.channels = count as u32)}
            })}
        </div>
    }
}
