use leptos::prelude::*;
use tlpha_csi::{
    DeviceId,
    protocol::data::{DataRequest, FileReport, Overview, ReadSettings},
};

use super::Data;
use crate::widgets::Panel;

/// A panel that is there only while `part` of the overview has entries.
fn listing<T: 'static, V: IntoView + 'static>(
    title: &'static str,
    part: fn(Overview) -> (Vec<T>, Option<String>),
    entry: fn(Data, usize, T) -> V,
) -> impl IntoView {
    let data = Data::get();
    move || {
        let (entries, footnote) = part(data.overview.get());
        let entries: Vec<AnyView> =
            entries.into_iter().enumerate().map(|(at, it)| entry(data, at, it).into_any()).collect();
        (!entries.is_empty()).then(|| {
            view! { <Panel title><ul class="listing">{entries}</ul>{footnote.map(|text| view! { <p class="hint">{text}</p> })}</Panel> }
        })
    }
}

#[component]
pub fn DevicesPanel() -> impl IntoView {
    let entry = |data: Data, _, (id, timing): (DeviceId, String)| {
        let (name, own) = (id.to_string(), id.clone());
        let shown =
            move || data.detail.with(|detail| detail.as_ref().is_some_and(|it| it.waterfall.id == own)).to_string();
        view! { <li><button class="mono" aria-pressed=shown on:click=move |_| data.show(id.clone(), 0)>{name}</button><span>{timing}</span></li> }
    };
    listing(
        "Devices in the captures",
        |it| (it.devices, (it.more_devices > 0).then(|| format!("and {} quieter ones", it.more_devices))),
        entry,
    )
}

#[component]
pub fn LayoutsPanel() -> impl IntoView {
    let entry = |data: Data, layout, (name, frames): (String, u64)| {
        let export = move |label: &'static str, csv| view! { <button on:click=move |_| data.ask(DataRequest::Export { layout, csv })>{label}</button> };
        view! { <li><p class="mono">{name}</p><span class="grow">{frames}" frames"</span>{export("Export .npz", false)}{export("Export CSV", true)}</li> }
    };
    let part = |it: Overview| {
        let unusable = it.unusable_frames;
        (
            it.layouts,
            (unusable > 0).then(|| format!("{unusable} frames are all zero or not finite, and would be unsure.")),
        )
    };
    listing("Layouts", part, entry)
}

#[component]
pub fn FilesPanel() -> impl IntoView {
    listing("Files", |it| (it.files, None), file_entry)
}

fn file_entry(data: Data, _: usize, report: FileReport) -> impl IntoView + use<> {
    let FileReport { name, format, frames, skipped, notes, error, choices } = report;
    let remarks = skipped.into_iter().map(|(reason, count)| format!("skipped {count}: {reason}")).chain(notes);
    let choice = move |(label, settings): (String, ReadSettings)| {
        view! { <button on:click=move |_| data.settings.set(settings.clone())>{label}</button> }
    };
    view! {
        <li>
            <b class="mono">{name}</b>
            {(!format.is_empty()).then(|| view! { <span>{format}", "{frames}" frames"</span> })}
            {remarks.map(|text| view! { <p class="hint">{text}</p> }).collect_view()}
            {error.map(|text| view! { <p class="bad" role="alert">{text}</p> })}
            {choices.into_iter().map(choice).collect_view()}
        </li>
    }
}
