use js_sys::Array;
use leptos::{prelude::*, task::spawn_local};
use tlpha_csi::protocol::{Command, DeviceState, Judge, ToWorker};
use wasm_bindgen::JsCast;

use crate::{
    files,
    state::Page,
    storage::MODELS,
    widgets::{FileButton, Panel, confirmed},
};

/// A worker holds several copies of a model while it loads one, and has 4 GB at most.
const MOST_BYTES: u64 = 500_000_000;

#[component]
pub fn ModelPanel() -> impl IntoView {
    let page = Page::get();
    let any = move |wanted: fn(DeviceState) -> bool| {
        page.watch(move |it| it.devices.iter().any(|device| wanted(device.state)))
    };
    let (has_model, has_devices) =
        (any(|state| state == DeviceState::Enrolled), any(|state| state != DeviceState::Heard));
    let upload = move |chosen: Array| {
        let Ok(file) = chosen.get(0).dyn_into::<web_sys::File>() else { return };
        if has_model.get_untracked() && !confirmed("Replace the enrolled devices with this file's?") {
            return;
        }
        spawn_local(async move {
            match files::read(&file.into(), MOST_BYTES).await {
                Ok(bytes) => page.command(Command::LoadModel(bytes.into())),
                Err(cause) => page.complain(cause),
            }
        });
    };
    let start_over = move |_| {
        if confirmed("Forget every enrolled device?") {
            page.command(Command::Reset);
        }
    };
    let can_hand_over = page.watch(|snapshot| snapshot.judge == Judge::Agent { page_has_model: true });
    let hand_over = move |_| {
        if !has_devices.get_untracked() || confirmed("Replace the agent's devices with this page's?") {
            page.send(&ToWorker::HandOver);
        }
    };
    view! {
        <Panel title="Model">
            <div class="row">
                <button disabled=move || !has_model.get() on:click=move |_| page.command(Command::SaveModel)>"Download"</button>
                <FileButton label="Upload" on_files=upload />
                <button disabled=move || !has_devices.get() on:click=start_over>"Start over"</button>
            </div>
            {move || can_hand_over.get().then(|| view! {
                <p class="hint">"This page has a model of its own, which is not judging now."</p>
                <button class="primary" on:click=hand_over>"Hand it to the agent"</button>
            })}
            <KeptModels />
        </Panel>
    }
}

#[component]
fn KeptModels() -> impl IntoView {
    let page = Page::get();
    let entry = move |name: String| {
        let kept = StoredValue::new(name.clone());
        let download = move |_| {
            let name = kept.get_value();
            spawn_local(async move {
                match MODELS.get(&name).await {
                    Ok(model) => model.iter().for_each(|bytes| files::download("model.tlpha", bytes)),
                    Err(cause) => page.complain(cause),
                }
            });
        };
        let delete = move |_| {
            if confirmed("Delete this model from the browser?") {
                page.keep_model(kept.get_value(), None, false);
            }
        };
        view! {
            <li>
                <span class="mono">{name}</span>
                <button on:click=download>"Save"</button>
                <button on:click=delete>"Delete"</button>
            </li>
        }
    };
    view! {
        <details>
            <summary>"Kept in this browser: "{move || page.kept_models.with(Vec::len)}</summary>
            <ul class="listing"><For each=move || page.kept_models.get() key=Clone::clone children=entry /></ul>
        </details>
    }
}
