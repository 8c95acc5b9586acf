//! The frame around the views: what is being shown, the theme, and notices.

use leptos::{ev, prelude::*};
use tlpha_csi::protocol::{Judge, Link, Scenario, SourceKind, SourceStatus, ToWorker};

use crate::{
    address,
    data::{self, Data, DataView},
    lab::LabView,
    live::LiveView,
    state::{Notice, Page},
};

const VIEWS: [&str; 3] = ["Live", "Data", "Lab"];

/// The fragment starts with the view's name. What follows is the view's own.
fn view_in_address() -> &'static str {
    let fragment = location_hash().unwrap_or_default();
    VIEWS.into_iter().find(|name| fragment.starts_with(&name.to_lowercase())).unwrap_or(VIEWS[0])
}

#[component]
pub fn App() -> impl IntoView {
    let page = Page::start();
    provide_context(page);
    provide_context(Data::new(page));
    data::accept_drops(Data::get());
    let connect = move || {
        let opened = address::connection(&address::take_opened()?);
        opened.map(|connection| page.send(&connection)).map_err(|cause| page.complain(cause)).ok()
    };
    if connect().is_none() {
        page.send(&ToWorker::Simulate { name: "office".into(), scenario: Scenario::office() });
    }
    // Pasting an agent's address into a tab that already shows its page changes only the fragment.
    window_event_listener(ev::hashchange, move |_| {
        if location().hash().is_ok_and(|fragment| fragment.starts_with("#token=")) {
            connect();
        }
    });
    let shown = RwSignal::new(view_in_address());
    window_event_listener(ev::hashchange, move |_| shown.set(view_in_address()));
    let tab = move |name: &'static str| {
        let current = move || (shown.get() == name).then_some("page");
        view! { <a href=format!("#{}", name.to_lowercase()) aria-current=current>{name}</a> }
    };
    // A view starts when first shown, and then stays, so that its work goes on behind the others.
    let pane = move |name: &'static str, view: fn() -> AnyView| {
        let started = Memo::new(move |before: Option<&bool>| before == Some(&true) || shown.get() == name);
        view! { <div class="column" hidden=move || shown.get() != name>{move || started.get().then(|| untrack(view))}</div> }
    };
    view! {
        <header class="top">
            <h1><img src="icon.svg" alt="" width="26" height="26" />"tlpha"</h1>
            <nav aria-label="Views">{VIEWS.map(tab)}</nav>
            <Status />
            <ThemeSwitch />
        </header>
        <main>
            {pane("Live", || LiveView().into_any())}
            {pane("Data", || DataView().into_any())}
            {pane("Lab", || LabView().into_any())}
            <Notices />
        </main>
    }
}

fn kind_name(source: &SourceStatus) -> &'static str {
    match source.kind {
        SourceKind::Simulated(_) => "Simulated",
        SourceKind::Replayed(_) => "Replayed",
        SourceKind::Live(_) => "Live",
    }
}

#[component]
fn Status() -> impl IntoView {
    let page = Page::get();
    let kinds =
        page.watch(|snapshot| snapshot.sources.iter().map(kind_name).collect::<std::collections::BTreeSet<_>>());
    let rate = page.watch(|snapshot| format!("{:.0} frames/s", snapshot.frames_per_second));
    let judge = page.watch(|snapshot| snapshot.judge);
    let dropped = page.watch(|snapshot| snapshot.dropped);
    let link = move || match page.link.get() {
        Link::None => "No agent: everything runs in this browser".into(),
        Link::Connecting => "Connecting to the agent…".into(),
        Link::Connected if judge.get() == Judge::Page => "Agent connected, judging in this browser".into(),
        Link::Connected => "Attached: the agent is judging, and goes on when this page closes".into(),
        Link::Lost => "Agent not reachable, trying again…".into(),
        Link::Refused(reason) => format!("Not connected: {reason}"),
    };
    view! {
        <div class="status">
            {move || kinds.get().into_iter().map(|kind| view! { <span class="badge">{kind}</span> }).collect_view()}
            <span role="status" class:bad=move || matches!(page.link.get(), Link::Lost | Link::Refused(_))>{link}</span>
            <span class="mono hint">{rate}</span>
            {move || (dropped.get() > 0).then(|| view! { <span class="bad">{dropped}" frames dropped"</span> })}
        </div>
    }
}

#[component]
fn ThemeSwitch() -> impl IntoView {
    const THEMES: [&str; 3] = ["auto", "light", "dark"];
    const STORAGE_KEY: &str = "tlpha-theme";
    let storage = || window().local_storage().ok().flatten();
    let stored = storage().and_then(|storage| storage.get_item(STORAGE_KEY).ok()?);
    let theme = RwSignal::new(THEMES.iter().position(|&name| Some(name) == stored.as_deref()).unwrap_or(0));
    Effect::new(move || {
        document().document_element().inspect(|root| _ = root.set_attribute("data-theme", THEMES[theme.get()]));
        storage().inspect(|storage| _ = storage.set_item(STORAGE_KEY, THEMES[theme.get()]));
    });
    view! {
        <button on:click=move |_| theme.update(|theme| *theme = (*theme + 1) % THEMES.len())>
            {move || format!("Theme: {}", THEMES[theme.get()])}
        </button>
    }
}

#[component]
fn Notices() -> impl IntoView {
    let page = Page::get();
    let draw = move |notice: Notice| {
        let (is_error, text) = (notice.is_error, notice.text.clone());
        view! {
            <div class="notice" class:error=is_error role="alert">
                <span>{text}</span>
                <button on:click=move |_| page.notices.update(|all| all.retain(|it| *it != notice))>"Dismiss"</button>
            </div>
        }
    };
    view! { <div class="notices">{move || page.notices.get().into_iter().map(draw).collect_view()}</div> }
}
