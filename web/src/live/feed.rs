use leptos::{ev, prelude::*};
use tlpha_csi::protocol::Scenario;

use super::trouble::serve_command;
use crate::{
    state::Page,
    widgets::{Choice, NumberField, names},
};

/// Switches between a simulation in the page and an agent.
#[component]
pub fn FeedForm() -> impl IntoView {
    let page = Page::get();
    let (preset, scenario) = (RwSignal::new(0), RwSignal::new(Scenario::office()));
    let choose = move |position: usize| {
        preset.set(position);
        scenario.set(Scenario::presets()[position].1.clone());
    };
    let field = move |label, range, read: fn(&Scenario) -> f64, write: fn(&mut Scenario, f64)| {
        view! {
            <NumberField label range whole=true value=Signal::derive(move || Some(scenario.with(read)))
                on_change={move |value: Option<f64>| scenario.update(|scenario| write(scenario, value.unwrap_or_default()))} />
        }
    };
    let simulate = move |_| page.simulate(Scenario::presets()[preset.get_untracked()].0, scenario.get_untracked());
    let typed = RwSignal::new(String::new());
    let connect = move |event: ev::SubmitEvent| {
        event.prevent_default();
        if page.connect(&typed.get_untracked()) {
            typed.set(String::new());
            // How it goes is told at the top.
            window().scroll_to_with_x_and_y(0.0, 0.0);
        }
    };
    view! {
        <details>
            <summary>"Change the source"</summary>
            <div class="column">
                <p class="hint">"Each source has its own model, which this browser keeps."</p>
                <div class="fields">
                    <Choice label="Scenario" options=names(Scenario::presets()) chosen=preset on_change=choose />
                    {field("Devices", [1.0, 200.0], |it| it.devices.into(), |it, value| it.devices = value as u32)}
                    {field("Antennas", [1.0, 32.0], |it| it.antennas.into(), |it, value| it.antennas = value as u32)}
                    {field("SNR, dB", [-30.0, 200.0], |it| it.snr_db.into(), |it, value| it.snr_db = value as f32)}
                    {field("Seed", [0.0, 1e9], |it| it.seed as f64, |it, value| it.seed = value as u64)}
                    <button on:click=simulate>"Simulate here"</button>
                </div>
                <p class="hint">"For a radio, run "<code>{serve_command()}</code>" and paste the address that it prints."</p>
                <form class="row" on:submit=connect>
                    <input class="grow" aria-label="Agent address" placeholder="http://127.0.0.1:…" autocomplete="off" bind:value=typed />
                    <button>"Connect"</button>
                </form>
            </div>
        </details>
    }
}
