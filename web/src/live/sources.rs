use leptos::prelude::*;
use tlpha_csi::protocol::{
    Judge, LiveStatus, Reading, SourceCommand, SourceKind, SourceStatus, Staging, ToWorker, Tuning,
};

use super::{attack::AttackForm, feed::FeedForm, room::RoomPlan};
use crate::{
    state::Page,
    widgets::{NumberField, Panel},
};

#[component]
pub fn SourcesPanel() -> impl IntoView {
    let page = Page::get();
    let kinds = page.watch(|snapshot| snapshot.sources.iter().map(|it| it.staging().is_some()).collect::<Vec<_>>());
    let draw = move |(source, staged): (usize, bool)| {
        let name = watch(page, source, |status| Some(status.name.clone()));
        let problem = watch(page, source, |status| status.problem.clone());
        let controls = if staged {
            view! { <StagedSource source /> }.into_any()
        } else {
            view! { <LiveSource source /> }.into_any()
        };
        view! {
            <h3 class="mono">{name}</h3>
            {move || problem.get().map(|problem| view! { <p class="bad" role="status">{problem}</p> })}
            {controls}
        }
    };
    view! {
        <Panel title="Source">
            {move || kinds.get().into_iter().enumerate().map(draw).collect_view()}
            {move || kinds.with(Vec::is_empty).then(|| view! { <p class="empty">"No source is playing yet."</p> })}
            <RecordButton />
            <FeedForm />
        </Panel>
    }
}

#[component]
fn RecordButton() -> impl IntoView {
    let page = Page::get();
    // A watching agent sends no frames.
    let judge = page.watch(|snapshot| snapshot.judge);
    let recorded = page.watch(|snapshot| snapshot.frames_recorded);
    view! {
        <div class="row">
            <button disabled=move || judge.get() != Judge::Page on:click=move |_| page.send(&ToWorker::Record(recorded.get_untracked().is_none()))>
                {move || if recorded.get().is_some() { "Stop and save" } else { "Record" }}
            </button>
            <span class="mono hint">{move || recorded.get().map(|frames| format!("{frames} frames recorded"))}</span>
        </div>
    }
}

fn watch<T>(
    page: Page,
    source: usize,
    part: impl Fn(&SourceStatus) -> Option<T> + Send + Sync + 'static,
) -> Memo<Option<T>>
where
    T: PartialEq + Send + Sync + 'static,
{
    page.watch(move |snapshot| snapshot.sources.get(source).and_then(&part))
}

#[component]
fn StagedSource(source: usize) -> impl IntoView {
    let page = Page::get();
    let paused = watch(page, source, |status| Some(status.staging()?.paused));
    let speed = watch(page, source, |status| Some(status.staging()?.speed));
    let pause_at = watch(page, source, |status| status.staging()?.pause_at_s);
    let plan = watch(page, source, |status| status.staging()?.floor_plan.clone());
    let has_plan = Memo::new(move |_| plan.with(Option::is_some));
    let simulated = watch(page, source, |status| Some(matches!(status.kind, SourceKind::Simulated(_))));
    let clock = watch(page, source, |status| {
        Some(match status.staging()? {
            Staging { time_s, repeats: 0, .. } => format!("{time_s:.1} s"),
            Staging { time_s, repeats, .. } => {
                format!("{time_s:.1} s of pass {}: these frames came before", repeats + 1)
            }
        })
    });
    view! {
        {move || has_plan.get().then(|| view! { <RoomPlan source plan /> })}
        <AttackForm source />
        <div class="fields">
            <NumberField label="Speed" value=speed range={[0.01, 10_000.0]}
                on_change={move |speed: Option<f64>| page.steer(source, SourceCommand::Speed(speed.unwrap_or(1.0)))} />
            <NumberField label="Pause at, s" placeholder="never" value=pause_at range={[0.0, 1e9]}
                on_change={move |time_s: Option<f64>| page.steer(source, SourceCommand::PauseAt(time_s))} />
            <button on:click=move |_| page.steer(source, SourceCommand::Pause(paused.get_untracked() == Some(false)))>
                {move || if paused.get() == Some(true) { "Play" } else { "Pause" }}
            </button>
        </div>
        <div class="row">
            <span class="mono hint grow" role="timer">{clock}</span>
            {move || (simulated.get() == Some(true)).then(|| view! {
                <button on:click=move |_| page.steer(source, SourceCommand::AddDevice)>"Add device"</button>
            })}
        </div>
    }
}

#[component]
fn LiveSource(source: usize) -> impl IntoView {
    let page = Page::get();
    let live = |status: &SourceStatus| {
        if let SourceKind::Live(live) = &status.kind { live.clone() } else { LiveStatus::default() }
    };
    let readings = watch(page, source, move |status| Some(live(status).readings));
    let tuning = watch(page, source, move |status| live(status).tuning);
    let tunable = Memo::new(move |_| tuning.get().is_some());
    let tune = move |change: &dyn Fn(Tuning) -> Option<Tuning>| {
        tuning.get_untracked().and_then(change).inspect(|&tuning| page.steer(source, SourceCommand::Tune(tuning)));
    };
    let reading = |Reading { name, value, bad }| view! { <dt>{name}</dt><dd class:bad=bad>{value}</dd> };
    view! {
        <dl class="readings">{move || readings.get().into_iter().flatten().map(reading).collect_view()}</dl>
        {move || tunable.get().then(|| view! {
            <div class="fields">
                <NumberField label="Frequency, MHz" range={[0.0, 100_000.0]}
                    value=Signal::derive(move || tuning.get().map(|tuning| tuning.frequency_hz.round() / 1e6))
                    on_change={move |mhz: Option<f64>| tune(&|old| Some(Tuning { frequency_hz: mhz? * 1e6, ..old }))} />
                <NumberField label="Gain, dB" range={[-50.0, 120.0]}
                    value=Signal::derive(move || tuning.get().map(|tuning| tuning.gain_db))
                    on_change={move |db: Option<f64>| tune(&|old| Some(Tuning { gain_db: db?, ..old }))} />
            </div>
        })}
    }
}
