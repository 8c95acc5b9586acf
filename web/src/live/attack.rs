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

fn describe(kind: &AttackKind) -> &'static str {
    match kind {
        AttackKind::Stranger => "Sends from elsewhere, between the victim's frames.",
        AttackKind::Insider { .. } => "Another device sends under the victim's id.",
        AttackKind::Nearby { .. } => "Stands close beside the victim.",
        AttackKind::Bursts => "Drowns the victim for a few dozen frames at a time.",
        AttackKind::Takeover { .. } => "The victim falls silent, and later a stranger carries on.",
        AttackKind::LayoutSwitch => "Sends in a layout that the victim never used.",
        AttackKind::Relay => "Jams the victim and passes its bytes on, so its tags verify.",
        AttackKind::Mimic { .. } => "Shapes its signal after a noisy estimate of the victim's channel.",
        AttackKind::Poisoner { .. } => "Starts as a perfect copy, and slowly blends into its own channel.",
        AttackKind::Forger => "Makes its tags with a wrong key.",
        AttackKind::Replayer => "Repeats the victim's last counter and tag.",
    }
}

/// The source's first kind of attack on one device.
#[derive(Clone, Copy)]
pub struct Spoofing {
    page: Page,
    victim: StoredValue<DeviceId>,
    /// The source that can stage it, and whether any attack on the device is under way.
    staged: Memo<Option<(usize, bool)>>,
}

impl Spoofing {
    pub fn of(victim: DeviceId) -> Self {
        let (page, id) = (Page::get(), victim.clone());
        let staged = page.watch(move |snapshot| {
            snapshot.sources.iter().enumerate().find_map(|(position, source)| {
                let staging = source.staging().filter(|staging| staging.devices.contains(&id))?;
                Some((position, staging.attacks.iter().any(|attack| attack.victim == id)))
            })
        });
        Self { page, victim: StoredValue::new(victim), staged }
    }

    pub fn is_on(self) -> bool {
        self.staged.get().is_some_and(|(_, attacked)| attacked)
    }

    pub fn toggle(self) {
        let (page, victim) = (self.page, self.victim.get_value());
        let Some((source, attacked)) = self.staged.get_untracked() else { return };
        if attacked {
            return page.steer(source, SourceCommand::StopAttack(victim));
        }
        let first = page.snapshot.with_untracked(|it| attacks_on(it, source, Some(&victim))).into_iter().next();
        match first {
            Some((_, kind)) => start(page, source, victim, kind),
            None => page.complain("A replay needs a second device to stage a spoof.".into()),
        }
    }
}

#[component]
pub fn SpoofButton(victim: DeviceId) -> impl IntoView {
    let spoofing = Spoofing::of(victim);
    view! {
        <button disabled=move || spoofing.staged.get().is_none() on:click=move |_| spoofing.toggle()>
            {move || if spoofing.is_on() { "Stop spoofer" } else { "Spoof" }}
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
        <div class="fields attack">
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
        <p class="hint">{move || chosen().map(|(_, kind)| describe(&kind))}</p>
    }
}
