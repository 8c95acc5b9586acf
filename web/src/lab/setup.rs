use leptos::prelude::*;
use tlpha_csi::protocol::lab::Outline;

use super::state::{Lab, MOST_WORKERS, Status};
use crate::widgets::{Choice, NumberField, Panel};

#[component]
pub fn ExperimentPanel(lab: Lab) -> impl IntoView {
    let Lab { draft, presets, checked, .. } = lab;
    let preset = Memo::new(move |_| presets.read().iter().position(|preset| preset.text == draft.read().text));
    let titles = Signal::derive(move || {
        let edited = preset.get().is_none().then(|| "Your own settings".into());
        presets.read().iter().map(|preset| preset.title.clone()).chain(edited).collect::<Vec<_>>()
    });
    let choose = move |position: usize| _ = presets.read_untracked().get(position).map(|preset| lab.choose(preset));
    let number =
        move |of: fn(&Outline) -> u32| Signal::derive(move || checked.read().as_ref().ok().map(|it| of(it).into()));
    let whole = |number: Option<f64>| number.map(|number| number as u32);
    let outline = move || match checked.get() {
        Ok(_) if presets.read().is_empty() => ().into_any(),
        Ok(outline) => view! {
            <p>{outline.about}</p>
            <p class="hint">{format!("{} Runs:\u{a0}{}.", outline.caption, outline.runs)}</p>
        }
        .into_any(),
        Err(cause) => view! { <pre class="bad mono" role="alert">{cause}</pre> }.into_any(),
    };
    view! {
        <Panel title="Experiment">
            <div class="fields">
                <Choice
                    label="Preset"
                    options=titles
                    chosen=Signal::derive(move || preset.get().unwrap_or(presets.read().len()))
                    on_change=choose
                />
            </div>
            <div class="fields">
                <Choice
                    label="Size"
                    options={vec!["Quick".to_owned(), "Full".to_owned()]}
                    chosen=Signal::derive(move || usize::from(!draft.read().quick))
                    on_change={move |position: usize| draft.write().quick = position == 0}
                />
                <NumberField label="Workers" value=Signal::derive(move || Some(lab.workers.get().into()))
                    range={[1.0, MOST_WORKERS.into()]} whole=true
                    on_change={move |count: Option<f64>| lab.workers.set(whole(count).unwrap_or(1))} />
                <NumberField label="First seed" value=number(|it| it.seed) range={[0.0, 4e9]} whole=true placeholder="as set"
                    on_change={move |seed: Option<f64>| draft.write().seed = whole(seed)} />
                <NumberField label="Seeds" value=number(|it| it.seeds) range={[1.0, 100.0]} whole=true placeholder="as set"
                    on_change={move |seeds: Option<f64>| draft.write().seeds = whole(seeds)} />
            </div>
            <div class="row">
                <button class="primary" disabled=move || lab.is_busy() || presets.read().is_empty() on:click=move |_| lab.run()>
                    "Run"
                </button>
                <button disabled=move || !lab.is_busy() on:click=move |_| lab.stop(Status::Cancelled)>"Cancel"</button>
            </div>
            // Last, since leaving the settings changes it, and would move Run from under a click.
            {outline}
        </Panel>
    }
    .into_any()
}

#[component]
pub fn SettingsPanel(lab: Lab) -> impl IntoView {
    let text = Memo::new(move |_| lab.draft.read().text.clone());
    view! {
        <Panel title="Settings file">
            <textarea
                aria-label="Settings as TOML"
                rows="22"
                wrap="off"
                spellcheck="false"
                prop:value=text
                on:change:target=move |event| lab.draft.write().text = event.target().value()
            />
            <p class="hint">"The same file runs with tlpha experiment FILE. At the quick size, its [quick] table has the last word."</p>
        </Panel>
    }
    .into_any()
}
