//! Starting and stopping spoofers on a staged source.

use leptos::prelude::*;
use tlpha_csi::{
    DeviceId,
    protocol::{Attack, AttackKind, Look, Snapshot, SourceCommand, SourceKind, ToWorker},
};

use crate::{state::Page, widgets::Choice};

/// The attacks that a source can stage on `victim`, by name.
fn attacks_on(snapshot: &Snapshot, source: usize, victim: Option<&DeviceId>) -> Vec<(String, AttackKind)> {
    let Some(source) = snapshot.sources.get(source) else { return Vec::new() };
    let simulated = matches!(source.kind, SourceKind::Simulated(_));
    let outsiders = AttackKind::presets().into_iter().filter(|_| simulated).map(|(name, kind)| (name.into(), kind));
    let others = source.staging().into_iter().flat_map(|staging| &staging.devices).filter(|&id| Some(id) != victim);
    outsiders.chain(others.map(|id| (id.to_string(), AttackKind::Insider { sender: id.clone() }))).collect()
}

fn start(page: Page, source: usize, victim: DeviceId, kind: AttackKind) {
    page.send(&ToWorker::Look(Look::At(victim.clone())));
    page.steer(source, SourceCommand::Attack(Attack { victim, kind }));
}

/// Starts the source's first kind of attack on a device, or stops the one under way.
#[component]
pub fn SpoofButton(victim: DeviceId) -> impl IntoView {
    let page = Page::get();
    let id = victim.clone();
    let staged = page.watch(move |snapshot| {
        snapshot.sources.iter().enumerate().find_map(|(position, source)| {
            let staging = source.staging().filter(|staging| staging.devices.contains(&id))?;
            Some((position, staging.attacks.iter().any(|attack| attack.victim == id)))
        })
    });
    let toggle = move |_| match staged.get_untracked() {
        Some((source, true)) => page.steer(source, SourceCommand::StopAttack(victim.clone())),
        Some((source, false)) => {
            match page
                .snapshot
                .with_untracked(|snapshot| attacks_on(snapshot, source, Some(&victim)))
                .into_iter()
                .next()
            {
                Some((_, kind)) => start(page, source, victim.clone(), kind),
                None => page.complain("A replay needs a second device to stage a spoof.".into()),
            }
        }
        None => {}
    };
    view! {
        <button disabled=move || staged.get().is_none() on:click=toggle>
            {move || if staged.get().is_some_and(|(_, attacked)| attacked) { "Stop spoofer" } else { "Spoof" }}
        </button>
    }
}

#[component]
pub fn AttackForm(source: usize) -> impl IntoView {
    let page = Page::get();
    let devices = page.watch(move |snapshot| {
        snapshot.sources.get(source).and_then(|source| Some(source.staging()?.devices.clone())).unwrap_or_default()
    });
    let (victim_position, kind_position) = (RwSignal::new(0), RwSignal::new(0));
    let victim = Memo::new(move |_| devices.with(|devices| devices.get(victim_position.get()).cloned()));
    let attacks = page.watch(move |snapshot| attacks_on(snapshot, source, victim.get().as_ref()));
    let chosen = move || victim.get().zip(attacks.with(|attacks| Some(attacks.get(kind_position.get())?.1.clone())));
    view! {
        <div class="fields">
            <Choice
                label="Victim"
                options=Signal::derive(move || devices.get().iter().map(ToString::to_string).collect::<Vec<_>>())
                chosen=victim_position
                on_change=move |position| victim_position.set(position)
            />
            <Choice
                label="Spoofer"
                options=Signal::derive(move || attacks.get().into_iter().map(|attack| attack.0).collect::<Vec<_>>())
                chosen=kind_position
                on_change=move |position| kind_position.set(position)
            />
            <button
                class="primary"
                disabled=move || chosen().is_none()
                on:click=move |_| chosen().into_iter().for_each(|(victim, kind)| start(page, source, victim, kind))
            >
                "Start"
            </button>
        </div>
    }
}
