use leptos::prelude::*;
use tlpha_csi::protocol::{Augmentation, Command, DeviceState, Method, Phase, Settings, Window};

use super::training::TrainingProgress;
use crate::{
    state::Page,
    widgets::{Choice, NumberField, Panel, confirmed, names},
};

#[component]
pub fn EnrolmentPanel() -> impl IntoView {
    let page = Page::get();
    let unenrolled = page.watch(|snapshot| {
        let heard = snapshot.devices.iter().filter(|device| device.state == DeviceState::Heard);
        heard.map(|device| device.id.clone()).collect::<Vec<_>>()
    });
    let can_learn = page.watch(|snapshot| {
        let has_frames = |state| {
            matches!(state, DeviceState::Learning | DeviceState::Collecting { have: Window::FEWEST_FRAMES.., .. })
        };
        matches!(snapshot.phase, Phase::UpperLayer | Phase::Migration)
            && snapshot.devices.iter().any(|it| has_frames(it.state))
    });
    let window = page.window;
    view! {
        <Panel title="Enrolment and training">
            <div class="halves">
            <div class="column">
            <div class="fields">
                <NumberField label="Frames (δ)" whole=true range={[Window::FEWEST_FRAMES.into(), 10_000.0]}
                    value={Signal::derive(move || Some(f64::from(window.get().frames)))}
                    on_change={move |frames: Option<f64>| window.update(|it| it.frames = frames.unwrap_or_default() as u32)} />
                <NumberField label="Spread over, s" range={[0.0, 86_400.0]}
                    value=Signal::derive(move || Some(window.get().spread_s))
                    on_change={move |spread_s: Option<f64>| window.update(|it| it.spread_s = spread_s.unwrap_or_default())} />
            </div>
            <div class="row">
                <button disabled=move || unenrolled.with(Vec::is_empty) on:click=move |_| page.enroll(unenrolled.get_untracked())>
                    "Enrol all heard"
                </button>
                <button disabled=move || !can_learn.get() on:click=move |_| page.command(Command::LearnNow)>"Train now"</button>
            </div>
            <p class="hint">"Where frames carry no tag, enrolling is your word that the next ones are genuine."</p>
            <MethodFields />
            </div>
            <div class="column"><TrainingProgress /></div>
            </div>
        </Panel>
    }
}

/// A change learns the enrolled devices anew.
#[component]
fn MethodFields() -> impl IntoView {
    let page = Page::get();
    let settings = page.watch(|snapshot| snapshot.settings);
    // The engine may refuse a change. Redrawing after each one puts the fields back to what holds.
    let changes = Trigger::new();
    let current = move || {
        changes.track();
        settings.get()
    };
    let configure = move |change: &dyn Fn(&mut Settings)| {
        let mut changed = settings.get_untracked();
        change(&mut changed);
        let (can_relearn, ids) = page.snapshot.with_untracked(|snapshot| {
            let known = snapshot.devices.iter().filter(|device| device.state != DeviceState::Heard);
            (snapshot.can_relearn, known.map(|device| device.id.clone()).collect())
        });
        if can_relearn {
            page.command(Command::Configure(changed));
        } else if confirmed("A saved model lacks the frames to learn again. Forget it, and enrol from the next frames?")
        {
            page.command(Command::Reset);
            page.command(Command::Configure(changed));
            page.enroll(ids);
        }
        set_timeout(move || changes.notify(), std::time::Duration::from_millis(500));
    };
    let method = Memo::new(move |_| settings.get().method);
    let count = move |label, placeholder, range, setting: fn(&mut Settings) -> &mut Option<u32>| {
        let value = Signal::derive(move || setting(&mut current()).map(f64::from));
        let on_change = move |count: Option<f64>| configure(&|it| *setting(it) = count.map(|it| it as u32));
        view! { <NumberField label placeholder range whole=true value on_change /> }
    };
    let budget = move || {
        let value =
            Signal::derive(move || current().false_alarm_budget.map(|share| (f64::from(share) * 1e6).round() / 1e4));
        let on_change =
            move |percent: Option<f64>| configure(&|it| it.false_alarm_budget = percent.map(|it| it as f32 / 100.0));
        view! { <NumberField label="False alarms, %" placeholder="default" range={[0.0, 50.0]} value on_change /> }
    };
    let augmentation = move || {
        let choices = Augmentation::choices(2);
        let chosen = Signal::derive(move || choices.iter().position(|it| it.1 == current().augmentation).unwrap_or(0));
        let on_change = move |position: usize| configure(&|it| it.augmentation = choices[position].1);
        view! { <Choice label="Augmentation" options=names(choices) chosen on_change /> }
    };
    let particular = move || {
        let (method, transfers) = (method.get(), Method::CLASSIFIERS.contains(&method.get()));
        view! {
            {matches!(method, Method::Profile | Method::Threshold).then(budget)}
            {method.is_network().then(|| count("Epochs", "auto", [1.0, 100_000.0], |it| &mut it.epochs))}
            {transfers.then(augmentation)}
            {transfers.then(|| count("Frozen layers", "all", [0.0, 16.0], |it| &mut it.frozen_layers))}
            {method.has_window().then(|| count("Window (M)", "20", [1.0, 1000.0], |it| &mut it.window))}
            {method.has_window().then(|| count("Retrain every", "never", [50.0, 100_000.0], |it| &mut it.retrain_every))}
        }
    };
    view! {
        <div class="fields">
            <Choice label="Method" options=names(Method::ALL.map(|method| (method.name(), ())))
                chosen=Signal::derive(move || Method::ALL.iter().position(|&it| it == current().method).unwrap_or(0))
                on_change={move |position: usize| configure(&|it| it.method = Method::ALL[position])} />
            {particular}
        </div>
    }
}
