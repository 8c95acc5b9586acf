use leptos::prelude::*;
use tlpha_csi::protocol::{Alert, AlertKind, Command};

use super::response::ResponsePlot;
use crate::{state::Page, widgets::Panel};

#[component]
pub fn AlertsPanel() -> impl IntoView {
    let page = Page::get();
    let (alerts, unsettled) = (page.watch(|it| it.alerts.clone()), page.watch(|it| it.move_unsettled));
    let none = Memo::new(move |_| alerts.with(Vec::is_empty));
    let settle = move |keep| move |_| page.command(Command::SettleMove { keep });
    view! {
        <Panel title="Alerts" aside=move || view! { <span class="hint">{move || if none.get() { "none" } else { "dashed: expected, solid: observed" }}</span> }>
            {move || unsettled.get().then(|| view! {
                <p>"A device with good tags was learned anew. If it did not move, somebody is relaying it."</p>
                <div class="row">
                    <button on:click=settle(true)>"It moved"</button>
                    <button on:click=settle(false)>"Go back to the old profile"</button>
                </div>
            })}
            {move || (!none.get()).then(|| view! {
                <ul class="alerts" tabindex="0" aria-label="Alerts, newest first">{move || alerts.get().into_iter().map(entry).collect_view()}</ul>
            })}
        </Panel>
    }
}

fn entry(alert: Alert) -> impl IntoView {
    let Alert { id, kind, start_s, end_s, open, frames, expected, observed, .. } = alert;
    let (title, detail) = match kind {
        AlertKind::Spoofing => ("Spoofing", format!("{frames} frames refused, {start_s:.1} to {end_s:.1} s")),
        AlertKind::MovedOrRelayed => {
            ("Moved or relayed", format!("{frames} verified frames, {start_s:.1} to {end_s:.1} s"))
        }
        AlertKind::Drifted => ("Drifted", format!("far from its enrolment at {end_s:.1} s")),
    };
    let first_chain =
        |(class, response): (&'static str, Vec<Vec<f32>>)| (class, response.into_iter().next().unwrap_or_default());
    let lines = [("expected", expected), ("observed", observed)].map(first_chain).to_vec();
    view! {
        <li class="alert" class:open=open>
            <p><b>{title}</b>": "<span class="mono">{id.to_string()}</span>{open.then_some(" (going on)")}</p>
            <p class="hint">{detail}</p>
            <ResponsePlot label="The expected response against the observed one" lines />
        </li>
    }
}
