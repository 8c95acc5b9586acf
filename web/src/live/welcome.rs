//! What a first visit is told. It stays folded once the visitor has folded it.

use leptos::prelude::*;
use tlpha_csi::{
    DeviceId,
    protocol::{DeviceState, SourceKind},
};

use super::attack::Spoofing;
use crate::{state::Page, storage::preference};

#[component]
pub fn Welcome() -> impl IntoView {
    let page = Page::get();
    let folded = preference("tlpha-welcome", &["open", "folded"]);
    let simulated = page.watch(|it| it.sources.iter().any(|source| matches!(source.kind, SourceKind::Simulated(_))));
    let victim = page.watch(|it| Some(it.devices.iter().find(|it| it.state == DeviceState::Enrolled)?.id.clone()));
    let learning = page.watch(|it| it.devices.iter().any(|device| device.state != DeviceState::Heard));
    let heard = page.watch(|it| !it.devices.is_empty());
    let next_step = move || match victim.get() {
        Some(victim) if simulated.get() => view! { <Invitation victim /> }.into_any(),
        Some(_) => "Every frame is being judged. A run of refusals under one id raises an alert.".into_any(),
        None if learning.get() => "It is learning the devices now, from their first frames…".into_any(),
        None if heard.get() => "To begin, press Enrol on a device's card while nobody is spoofing it.".into_any(),
        None => "Waiting for the first frames…".into_any(),
    };
    view! {
        <details class="welcome" open=folded.get_untracked() == 0
            on:toggle=move |event| folded.set(usize::from(!event_target::<web_sys::Element>(&event).has_attribute("open")))>
            <summary>"Did that radio frame come from the device it names?"</summary>
            <p>
                "Anyone can send under another device's id, but the echoes on the way depend on where the sender stands. "
                "tlpha learns each device's pattern of echoes, its channel state information (CSI), and refuses frames that do not fit."
            </p>
            <div class="row">{next_step}</div>
        </details>
    }
}

#[component]
fn Invitation(victim: DeviceId) -> impl IntoView {
    let tally = Page::get().watch_device(&victim, |device| device.tally);
    let (name, spoofing) = (victim.to_string(), Spoofing::of(victim));
    let outcome = move || match tally.get() {
        tally if tally.spoofed == 0 => {
            "These devices are simulated, and have been learned. See whether you can pass for one.".into()
        }
        tally => format!(
            "It has let in {} of {} forged frames. Try a cleverer spoofer under Source, or drag this one next to its victim.",
            tally.spoofed - tally.spoofed_refused,
            tally.spoofed
        ),
    };
    view! {
        <button class="primary" on:click=move |_| spoofing.toggle()>
            {move || if spoofing.is_on() { "End the attack".into() } else { format!("Attack {name}") }}
        </button>
        <span>{outcome}</span>
    }
}
