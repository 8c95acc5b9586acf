use leptos::{prelude::*, task::spawn_local};
use tlpha_csi::protocol::{Command, DeviceState};

use crate::{files, state::Page, widgets::Panel};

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
    let upload = move |file| {
        spawn_local(async move {
            match files::read(&file, MOST_BYTES).await {
                Ok(bytes) => page.command(Command::LoadModel(bytes.into())),
                Err(cause) => page.complain(cause),
            }
        });
    };
    let start_over = move |_| {
        if window().confirm_with_message("Forget every enrolled device?").unwrap_or(false) {
            page.command(Command::Reset);
        }
    };
    view! {
        <Panel title="Model">
            <div class="row">
                <button disabled=move || !has_model.get() on:click=move |_| page.command(Command::SaveModel)>"Download"</button>
                <label class="button">
                    "Upload"
                    <input type="file" class="unseen" on:change:target=move |event| files::take_chosen(&event.target()).into_iter().for_each(upload) />
                </label>
                <button disabled=move || !has_devices.get() on:click=start_over>"Start over"</button>
            </div>
        </Panel>
    }
}
