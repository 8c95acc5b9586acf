//! The frame around the views: what is being shown, the theme, and notices.

use leptos::{ev, prelude::*};
use tlpha_csi::protocol::{Judge, Link, SourceKind, SourceStatus};

use crate::{
    address,
    data::{self, Data, DataView},
    lab::LabView,
    live::LiveView,
    state::{Health, Notice, Page},
    storage::preference,
};

const VIEWS: [&str; 3] = ["Live", "Data", "Lab"];

/// The fragment starts with the view's name. What follows is the view's own.
fn view_in_address() -> &'static str {
    let fragment = location_hash().unwrap_or_default();
    VIEWS.into_iter().find(|name| fragment.starts_with(&name.to_lowercase())).unwrap_or(VIEWS[0])
}

#[component]
pub fn App() -> impl IntoView {
    let shown = RwSignal::new(view_in_address());
    let page = Page::start(Memo::new(move |_| shown.get() == "Live"));
    provide_context(page);
    provide_context(Data::new(page));
    data::accept_drops(page, Data::get());
    let connect = move || address::take_opened().is_some_and(|address| page.connect(&address));
    if !connect() {
        page.demonstrate();
    }
    window_event_listener(ev::hashchange, move |_| {
        // Pasting an agent's address into a tab that already shows its page changes only the fragment.
        if location().hash().is_ok_and(|fragment| fragment.starts_with("#token=")) {
            connect();
        }
        shown.set(view_in_address());
    });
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
            // It tells of the Live view's source, which is not what the other views show.
            {move || page.live_shown.get().then(|| untrack(Status))}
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
        _ if page.health.get() == Health::Loading => "Loading the engine…".into(),
        _ if page.health.get() != Health::Running => "Nothing is being judged".into(),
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
    let theme = preference("tlpha-theme", &THEMES);
    Effect::new(move || {
        _ = document().document_element().map(|it| it.set_attribute("data-theme", THEMES[theme.get()]))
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
                <span>{is_error.then(|| view! { <b class="bad">"Error: "</b> })}{text}</span>
                <button on:click=move |_| page.notices.update(|all| all.retain(|it| *it != notice))>"Dismiss"</button>
            </div>
        }
    };
    view! { <div class="notices">{move || page.notices.get().into_iter().map(draw).collect_view()}</div> }
}
