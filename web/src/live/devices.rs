use leptos::prelude::*;
use tlpha_csi::{
    DeviceId,
    protocol::{Command, DeviceState, DeviceView, Look, ToWorker},
};

use super::{attack::SpoofButton, response::ResponsePlot};
use crate::{state::Page, widgets::Panel};

#[component]
pub fn DevicesPanel() -> impl IntoView {
    let page = Page::get();
    let (ids, more) = (page.device_ids(), page.watch(|snapshot| snapshot.more_devices));
    let sought = RwSignal::new(String::new());
    Effect::watch(move || sought.get(), move |text, _, _| page.send(&ToWorker::Look(Look::For(text.clone()))), false);
    view! {
        <Panel title="Devices" aside=|| view! { <span class="hint">"latest frame: amplitude over subcarrier, a line per chain"</span> }>
            <input type="search" aria-label="Find a device" placeholder="Find a device" maxlength="200"
                hidden=move || more.get() == 0 && sought.with(String::is_empty) bind:value=sought />
            <div class="devices">
                <For each=move || ids.get() key=Clone::clone children=|id| view! { <DeviceCard id /> } />
            </div>
            {move || ids.with(Vec::is_empty).then(|| view! { <p class="empty">"No device has been heard yet."</p> })}
            {move || (more.get() > 0).then(|| view! { <p class="hint">{more}" not shown"</p> })}
        </Panel>
    }
}

#[component]
fn DeviceCard(id: DeviceId) -> impl IntoView {
    let page = Page::get();
    let own_id = StoredValue::new(id.clone());
    let is_own = move |other: &DeviceId| own_id.try_with_value(|id| id == other).unwrap_or(false);
    let focused = page.watch(move |snapshot| snapshot.waterfall.as_ref().is_some_and(|shown| is_own(&shown.id)));
    let alerted = page.watch(move |snapshot| snapshot.alerts.iter().any(|alert| alert.open && is_own(&alert.id)));
    let state = page.watch_device(&id, |device| Some(device.state));
    let rate = page
        .watch_device(&id, |device| device.accept_rate.map_or("–".into(), |rate| format!("{:.0}%", 100.0 * rate)));
    let (own, spoofed) = (page.watch_device(&id, own_frames), page.watch_device(&id, spoofed_frames));
    let reason = page.watch_device(&id, |device| {
        device.last_reason.as_ref().map(|reason| format!("{}: {reason}", reason.verdict().name())).unwrap_or_default()
    });
    let lines = page.watch_device(&id, |device| {
        ["chain-0", "chain-1", "chain-2", "chain-3"].into_iter().zip(device.response.clone()).collect::<Vec<_>>()
    });
    let is = move |wanted: DeviceState| state.get() == Some(wanted);
    let badge = move || match state.get() {
        Some(DeviceState::Collecting { have, want }) => format!("collecting {have}/{want}"),
        Some(DeviceState::Learning) => "learning".into(),
        Some(DeviceState::Enrolled) => if alerted.get() { "alert" } else { "enrolled" }.into(),
        Some(DeviceState::Heard) | None => "not enrolled".into(),
    };
    view! {
        <article class="device" class:alerted=alerted aria-label=id.to_string()>
            <header>
                <button class="name" title="Show in the waterfall" aria-pressed=move || focused.get().to_string()
                    on:click=move |_| page.send(&ToWorker::Look(Look::At(own_id.get_value())))>
                    {id.to_string()}
                </button>
                <span class="badge" class:enrolled=move || is(DeviceState::Enrolled)>{badge}</span>
            </header>
            <ResponsePlot label="The latest frame's amplitude over subcarrier" lines />
            <div class="figures">
                <span class="rate" title="Accepted, of the last 100 frames under this id">{rate}</span>
                <div class="hint"><p>{own}</p><p>{spoofed}</p></div>
            </div>
            <p class="hint reason" title=reason>{reason}</p>
            <div class="row">
                <button on:click=move |_| page.enroll(vec![own_id.get_value()])>
                    {move || if is(DeviceState::Heard) { "Enrol" } else { "Re-enrol" }}
                </button>
                <button disabled=move || is(DeviceState::Heard) on:click=move |_| page.command(Command::Remove(own_id.get_value()))>
                    "Remove"
                </button>
                <SpoofButton victim=id.clone() />
            </div>
        </article>
    }
    .into_any()
}

fn own_frames(device: &DeviceView) -> String {
    match device.tally.own {
        0 => format!("{} frames heard", device.heard),
        own => format!("{} of {own} accepted", device.tally.own_accepted),
    }
}

fn spoofed_frames(device: &DeviceView) -> String {
    match device.tally.spoofed {
        0 => String::new(),
        spoofed => format!("{} of {spoofed} spoofed refused", device.tally.spoofed_refused),
    }
}
