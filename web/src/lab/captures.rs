use js_sys::Array;
use leptos::prelude::*;
use tlpha_csi::protocol::lab::Preset;

use super::state::{Lab, Status};
use crate::{
    files,
    reading::ReadingFields,
    widgets::{FileButton, Panel, Switch},
};

#[component]
pub fn CapturesPanel(lab: Lab) -> impl IntoView {
    // The first capture turns a preset into the comparison of methods. Edited settings are left alone.
    let add = move |files: Array| {
        let presets = lab.presets.read_untracked();
        let unedited = presets.iter().any(|preset| preset.text == lab.draft.read_untracked().text);
        if unedited && lab.captures.read_untracked().is_empty() {
            presets.iter().find(|preset| preset.name == Preset::EVALUATE).inspect(|preset| lab.choose(preset));
        }
        lab.add_captures(&files);
    };
    let row = move |name: String| {
        let own = StoredValue::new(name.clone());
        let on = Signal::derive(move || lab.captures.read().get(&own.get_value()).is_some_and(|file| file.1));
        let on_change = move |on: bool| _ = lab.captures.write().get_mut(&own.get_value()).map(|file| file.1 = on);
        view! {
            <li class="row">
                <span class="grow mono">{name}</span>
                <Switch label="Test only" on on_change />
                <button on:click=move |_| _ = lab.captures.write().remove(&own.get_value())>"Remove"</button>
            </li>
        }
    };
    let names = move || lab.captures.read().keys().cloned().collect::<Vec<_>>();
    let none = move || lab.captures.read().is_empty();
    let needed = Signal::derive(move || !none() && matches!(lab.status.get(), Status::Failed(_)));
    view! {
        <div on:drop=move |event| files::with_dropped(lab.page, &event, add)>
            <Panel title="Captures">
                <p class="hint">"Drop captures here to use them in place of the simulator. They stay in this browser."</p>
                <ul class="captures" hidden=none><For each=names key=Clone::clone children=row /></ul>
                <div class="row"><FileButton label="Add captures" multiple=true on_files=add /></div>
                <div class="column" hidden=none><ReadingFields settings=lab.reading needed /></div>
            </Panel>
        </div>
    }
    .into_any()
}
