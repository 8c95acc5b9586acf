use leptos::prelude::*;
use tlpha_csi::protocol::{Alert, AlertKind, Command, Review};
use wasm_bindgen::JsValue;

use super::response::ResponsePlot;
use crate::{state::Page, widgets::Panel};

#[component]
pub fn AlertsPanel() -> impl IntoView {
    let page = Page::get();
    let numbers = page.watch(|snapshot| snapshot.alerts.iter().map(|alert| alert.number).collect::<Vec<_>>());
    let (none, unsettled) = (page.watch(|it| it.alerts.is_empty()), page.watch(|it| it.move_unsettled));
    let settle = move |keep| move |_| page.command(Command::SettleMove { keep });
    let key = move || if none.get() { "none so far" } else { "dashed: expected, solid: observed" };
    view! {
        <Panel title="Alerts" aside=move || view! { <span class="hint">{key}</span> }>
            {move || unsettled.get().then(|| view! {
                <p>"A device with good tags was learned anew. If it did not move, somebody is relaying it."</p>
                <div class="row">
                    <button on:click=settle(true)>"It moved"</button>
                    <button on:click=settle(false)>"Go back to the old profile"</button>
                </div>
            })}
            <ul class="alerts" hidden=none tabindex="0" aria-label="Alerts, newest first">
                <For each=move || numbers.get() key=Clone::clone children=|number| view! { <AlertEntry number /> } />
            </ul>
        </Panel>
    }
}

#[component]
fn AlertEntry(number: u64) -> impl IntoView {
    let page = Page::get();
    let alert = page.watch(move |snapshot| snapshot.alerts.iter().find(|alert| alert.number == number).cloned());
    let text = move |say: fn(&Alert) -> String| move || alert.with(|alert| alert.as_ref().map(say));
    let review = Memo::new(move |_| alert.with(|alert| alert.as_ref()?.review));
    let lines = Memo::new(move |_| {
        let both =
            |it: &Alert| [("expected", it.expected.first().cloned()), ("observed", it.observed.first().cloned())];
        let chains = alert.with(|alert| alert.as_ref().map(both)).into_iter().flatten();
        chains.filter_map(|(class, levels)| Some((class, levels?))).collect::<Vec<_>>()
    });
    let button = move |label: &'static str, review| {
        view! { <button on:click=move |_| page.command(Command::Review { alert: number, review })>{label}</button> }
    };
    let verdict = move || match review.get() {
        None => {
            let buttons = [button("Confirm", Review::Confirmed), button("Dismiss", Review::Dismissed)];
            view! { <div class="row">{buttons}</div> }.into_any()
        }
        Some(Review::Confirmed) => "Confirmed as an attack".into_any(),
        Some(Review::Dismissed) => "Dismissed as a false alert".into_any(),
    };
    view! {
        <li class="alert" class:open=move || alert.with(|alert| alert.as_ref().is_some_and(|it| it.open))>
            <p><b>{text(title)}</b></p>
            <p class="hint">{text(detail)}</p>
            <ResponsePlot label="The expected response against the observed one" lines />
            {verdict}
        </li>
    }
}

fn title(alert: &Alert) -> String {
    let kind = match alert.kind {
        AlertKind::Spoofing => "Spoofing",
        AlertKind::MovedOrRelayed => "Moved or relayed",
        AlertKind::Drifted => "Drifted",
    };
    format!("{kind}: {}{}", alert.id, if alert.open { " (going on)" } else { "" })
}

fn detail(&Alert { kind, raised_unix_s, start_s, end_s, frames, .. }: &Alert) -> String {
    // Swedish writes local time as ISO 8601 does.
    let raised = js_sys::Date::new(&(1000.0 * raised_unix_s).into()).to_locale_string("sv", &JsValue::UNDEFINED);
    match kind {
        AlertKind::Spoofing => format!("{raised} · {frames} suspect frames, source time {start_s:.1} to {end_s:.1} s"),
        AlertKind::MovedOrRelayed => format!("{raised} · learned anew from {frames} trusted frames"),
        AlertKind::Drifted => format!("{raised} · far from its enrolment"),
    }
}
