use leptos::{prelude::*, task::spawn_local};
use tlpha_csi::protocol::lab::{Export, Figures, LabRequest, Table};
use wasm_bindgen::JsValue;

use super::{
    chart::ChartView,
    state::{Lab, Status},
};
use crate::{files, state::Notice, widgets::Panel};

#[component]
pub fn ResultsPanel(lab: Lab) -> impl IntoView {
    let figures = lab.figures;
    let begun = Memo::new(move |_| figures.read().outline.runs > 0);
    let outline = Memo::new(move |_| figures.read().outline.clone());
    let charts = Memo::new(move |_| figures.read().charts.len());
    let tables = Memo::new(move |_| figures.read().tables.clone());
    let notes = Memo::new(move |_| figures.read().notes.clone());
    let chart = move |position: usize| {
        let chart = Memo::new(move |_| figures.read().charts.get(position).cloned().unwrap_or_default());
        view! { <ChartView chart /> }
    };
    let status = move || {
        let count =
            figures.with(|Figures { finished_runs, outline, .. }| format!("{finished_runs} of {} runs", outline.runs));
        match lab.status.get() {
            Status::Idle if lab.presets.read().is_empty() => "Loading the experiments…".into(),
            Status::Idle => "Choose an experiment and press Run. Its charts and tables fill in here as it goes.".into(),
            Status::Starting => "Starting…".into(),
            Status::Running => format!("Running: {count} done"),
            Status::Finished => format!("Finished: {count}"),
            Status::Restored => "The last experiment that finished in this browser.".into(),
            Status::Cancelled => format!("Cancelled after {count}"),
            Status::Failed(cause) => format!("Stopped: {cause}"),
        }
    };
    view! {
        <Panel title="Results">
            <p role="status" class:empty=move || !begun.get() class:bad=move || matches!(lab.status.get(), Status::Failed(_))>{status}</p>
            <progress aria-label="Experiment" hidden=move || !lab.is_busy() value=move || figures.read().done />
            <div class="row" hidden=move || !begun.get()>
                <div class="grow">
                    <h3>{move || outline.get().title}</h3>
                    <p class="hint">{move || outline.get().caption}</p>
                </div>
                <Exports lab />
            </div>
            <div class="plots">{move || (0..charts.get()).map(chart).collect_view()}</div>
            {move || tables.get().into_iter().map(table).collect_view()}
            {move || notes.get().into_iter().map(|note| view! { <p class="hint">"Note: "{note}</p> }).collect_view()}
        </Panel>
    }
    .into_any()
}

#[component]
fn Exports(lab: Lab) -> impl IntoView {
    let copy_link = move |_| {
        let link = lab.link.get_untracked();
        _ = window().history().and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(&link)));
        // Browsers have a clipboard only on secure pages, and may refuse it there too.
        let copied = window().is_secure_context().then(|| window().navigator().clipboard().write_text(&link));
        spawn_local(async move {
            let text = match copied {
                Some(copied) if copied.clone().await.is_ok() => "The link is copied.",
                _ => "The link is in the address bar.",
            };
            lab.page.notify(Notice {
                is_error: false,
                text: format!("{text} It holds the settings and seed, and no captures."),
            });
        });
    };
    let save_svg = move |_| files::download("results.svg", lab.figures.with_untracked(tlpha_plot::sheet).as_bytes());
    view! {
        <button on:click=move |_| lab.ask(LabRequest::Export(Export::Csv))>"CSV"</button>
        <button on:click=move |_| lab.ask(LabRequest::Export(Export::Json))>"JSON"</button>
        <button on:click=save_svg>"SVG"</button>
        <button on:click=copy_link>"Copy link"</button>
    }
    .into_any()
}

fn table(Table { title, header, rows }: Table) -> AnyView {
    let row = |cells: Vec<String>| view! { <tr>{cells.into_iter().map(|cell| view! { <td>{cell}</td> }).collect_view()}</tr> };
    view! {
        <div class="numbers" tabindex="0" role="group" aria-label=title.clone()>
            <table>
                <caption>{title.clone()}</caption>
                <thead><tr>{header.into_iter().map(|name| view! { <th scope="col">{name}</th> }).collect_view()}</tr></thead>
                <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
            </table>
        </div>
    }
    .into_any()
}
