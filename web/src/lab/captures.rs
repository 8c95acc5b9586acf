use js_sys::Array;
use leptos::{ev::DragEvent, prelude::*};
use tlpha_csi::protocol::lab::Preset;

use super::state::Lab;
use crate::{files, widgets::Panel};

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
    let take_drop = move |event: DragEvent| {
        event.prevent_default();
        event.data_transfer().inspect(|transfer| files::with_dropped(transfer, add));
    };
    let row = move |(name, test_only): (String, bool)| {
        let (marked, removed) = (name.clone(), name.clone());
        view! {
            <li class="row">
                <span class="grow mono">{name}</span>
                <label class="row">
                    <input
                        type="checkbox"
                        prop:checked=test_only
                        on:change=move |_| _ = lab.captures.write().get_mut(&marked).map(|file| file.1 = !test_only)
                    />
                    "Test only"
                </label>
                <button on:click=move |_| _ = lab.captures.write().remove(&removed)>"Remove"</button>
            </li>
        }
    };
    let listed = move || lab.captures.read().iter().map(|(name, file)| (name.clone(), file.1)).collect::<Vec<_>>();
    view! {
        <div on:drop=take_drop>
            <Panel title="Captures">
                <p class="hint">"Drop captures here to use them in place of the simulator. They stay in this browser."</p>
                <ul class="captures">{move || listed().into_iter().map(row).collect_view()}</ul>
                <div class="row">
                    <label class="button">
                        "Add captures"
                        <input class="unseen" type="file" multiple on:change:target=move |event| add(files::take_all(&event.target())) />
                    </label>
                    <label class="row"><input type="checkbox" bind:checked=lab.label_by_file />"One device to a file"</label>
                </div>
            </Panel>
        </div>
    }
    .into_any()
}
