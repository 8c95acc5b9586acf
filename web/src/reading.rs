//! The fields for what a file cannot say about itself, the same in the Data view and the Lab.

use leptos::prelude::*;
use tlpha_csi::protocol::data::{IqReceiver, RawIq, ReadSettings};

use crate::widgets::{Choice, NumberField, Switch, TextField};

type Settings = RwSignal<ReadSettings>;

const DATATYPES: [&str; 5] = ["ci16_le", "cf32_le", "cf64_le", "ci8", "cu8"];
const NEXMON_CHIPS: [&str; 4] = ["4339", "43455c0", "4358", "4366c0"];
const ESTIMATORS: [&str; 3] = ["ls", "scaled-ls", "denoised"];
const USUAL_RATE_HZ: f64 = 20e6;
const RATES_MS_PER_S: [f64; 2] = [0.01, 1000.0];

/// They unfold by themselves once `needed`.
#[component]
pub fn ReadingFields(settings: Settings, #[prop(into)] needed: Signal<bool>) -> impl IntoView {
    let unfolded = Memo::new(move |before: Option<&bool>| needed.get() || before == Some(&true));
    let switch = move |label, setting: fn(&mut ReadSettings) -> &mut bool| {
        let on = Signal::derive(move || *setting(&mut settings.get()));
        view! { <Switch label on on_change={move |on: bool| *setting(&mut settings.write()) = on} /> }
    };
    let text = move |label, placeholder, setting: fn(&mut ReadSettings) -> &mut Option<String>| {
        let value = Signal::derive(move || setting(&mut settings.get()).take());
        view! { <TextField label placeholder value on_change={move |text: Option<String>| *setting(&mut settings.write()) = text} /> }
    };
    view! {
        {switch("One device for each file", |it| &mut it.label_by_file)}
        <details prop:open=unfolded>
            <summary>"How to read the files"</summary>
            <div class="column">
                <ContentFields settings />
                <ReceiverFields settings />
                <div class="fields">
                    <ChipField settings />
                    {text("Array", "found by itself", |it| &mut it.variable)}
                </div>
                <div class="fields">{text("Axes", "such as frame,subcarrier,rx", |it| &mut it.axes)}</div>
                {switch("Bare arrays are in FFT order", |it| &mut it.fft_order)}
            </div>
        </details>
    }
    .into_any()
}

/// The options of a choice whose first one leaves it to the file.
fn or_automatic(first: &str, prefix: &str, names: &[&str]) -> Vec<String> {
    [first.into()].into_iter().chain(names.iter().map(|name| format!("{prefix}{name}"))).collect()
}

fn position_among(names: &[&str], name: Option<&String>) -> usize {
    names.iter().position(|it| Some(*it) == name.map(String::as_str)).map_or(0, |position| position + 1)
}

fn number(
    settings: Settings,
    (label, range, whole): (&'static str, [f64; 2], bool),
    read: fn(&ReadSettings) -> Option<f64>,
    write: fn(&mut ReadSettings, f64),
) -> impl IntoView {
    let value = Signal::derive(move || settings.with(read));
    let on_change = move |value: Option<f64>| value.into_iter().for_each(|value| write(&mut settings.write(), value));
    view! { <NumberField label range whole value on_change /> }
}

#[component]
fn ChipField(settings: Settings) -> impl IntoView {
    let chosen = Signal::derive(move || position_among(&NEXMON_CHIPS, settings.read().nexmon_chip.as_ref()));
    let on_change = move |at: usize| settings.write().nexmon_chip = at.checked_sub(1).map(|at| NEXMON_CHIPS[at].into());
    view! { <Choice label="Nexmon chip" options=or_automatic("as named", "", &NEXMON_CHIPS) chosen on_change /> }
}

#[component]
fn ContentFields(settings: Settings) -> impl IntoView {
    let chosen = Memo::new(move |_| position_among(&DATATYPES, settings.read().raw_iq.as_ref().map(|it| &it.datatype)));
    let on_change = move |at: usize| {
        let raw_iq = &mut settings.write().raw_iq;
        let (sample_rate_hz, channels) =
            raw_iq.take().map_or((USUAL_RATE_HZ, 1), |it| (it.sample_rate_hz, it.channels));
        *raw_iq = at.checked_sub(1).map(|at| RawIq { datatype: DATATYPES[at].into(), sample_rate_hz, channels });
    };
    let rate = number(
        settings,
        ("Rate, MS/s", RATES_MS_PER_S, false),
        |it| Some(it.raw_iq.as_ref()?.sample_rate_hz / 1e6),
        |it, rate| it.raw_iq.iter_mut().for_each(|raw| raw.sample_rate_hz = rate * 1e6),
    );
    let channels = number(
        settings,
        ("Channels", [1.0, 64.0], true),
        |it| Some(it.raw_iq.as_ref()?.channels.into()),
        |it, count| it.raw_iq.iter_mut().for_each(|raw| raw.channels = count as u32),
    );
    view! {
        <div class="fields">
            <Choice label="Content" options=or_automatic("recognised by itself", "raw IQ, ", &DATATYPES) chosen on_change />
        </div>
        <div class="fields" hidden=move || chosen.get() == 0>{rate}{channels}</div>
    }
}

#[component]
fn ReceiverFields(settings: Settings) -> impl IntoView {
    let sounders = ESTIMATORS.map(|name| format!("sounder, {name} estimate"));
    let options: Vec<String> = ["Wi-Fi and the sounder".into(), "Wi-Fi".into()].into_iter().chain(sounders).collect();
    let chosen = Memo::new(move |_| match &settings.read().receiver {
        IqReceiver::Any => 0,
        IqReceiver::Wifi => 1,
        IqReceiver::Sounder { estimator, .. } => 1 + position_among(&ESTIMATORS, Some(estimator)),
    });
    let on_change = move |at: usize| {
        let sample_rate_hz = settings.with_untracked(sounder_rate_hz).unwrap_or(USUAL_RATE_HZ);
        settings.write().receiver = match at {
            0 => IqReceiver::Any,
            1 => IqReceiver::Wifi,
            _ => IqReceiver::Sounder { sample_rate_hz, estimator: ESTIMATORS[at - 2].into() },
        };
    };
    let set_rate = |settings: &mut ReadSettings, rate: f64| {
        if let IqReceiver::Sounder { sample_rate_hz, .. } = &mut settings.receiver {
            *sample_rate_hz = rate * 1e6;
        }
    };
    let field = ("The sounder's rate, MS/s", RATES_MS_PER_S, false);
    view! {
        <div class="fields"><Choice label="IQ receiver" options chosen on_change /></div>
        <div class="fields" hidden={move || chosen.get() < 2}>
            {number(settings, field, |it| Some(sounder_rate_hz(it)? / 1e6), set_rate)}
        </div>
    }
}

fn sounder_rate_hz(settings: &ReadSettings) -> Option<f64> {
    if let IqReceiver::Sounder { sample_rate_hz, .. } = settings.receiver { Some(sample_rate_hz) } else { None }
}
