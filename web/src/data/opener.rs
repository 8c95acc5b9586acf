use leptos::prelude::*;

use super::Data;
use crate::{
    reading::ReadingFields,
    widgets::{FileButton, Panel},
};

#[component]
pub fn OpenPanel() -> impl IntoView {
    let data = Data::get();
    let has_frames = Memo::new(move |_| !data.overview.read().devices.is_empty());
    let reading = Memo::new(move |_| data.progress.get().is_some());
    let needed = Signal::derive(move || data.overview.read().files.iter().any(|file| file.error.is_some()));
    view! {
        <Panel title="Open captures">
            <div class="row">
                <FileButton label="Choose files" multiple=true on_files=move |files| data.open(files) />
                <span class="hint">"or drop files or a folder"</span>
            </div>
            {move || reading.get().then(|| view! {
                <div class="row">
                    <progress class="grow" aria-label="Reading" value=move || data.progress.get() />
                    <button on:click=move |_| data.close()>"Cancel"</button>
                </div>
            })}
            <ReadingFields settings=data.settings needed />
            <div class="row">
                <button class="primary" disabled=move || !has_frames.get() on:click=move |_| data.replay(false)>"Replay to enrol"</button>
                <button disabled=move || !has_frames.get() on:click=move |_| data.replay(true)>"Judge with the current model"</button>
            </div>
            <p class="hint">"Both go to the Live view. No file leaves this browser."</p>
        </Panel>
    }
}
