//! The frame around the views: what is being shown, the theme, and notices.

use leptos::{ev, prelude::*};
use tlpha_csi::protocol::{Link, Scenario, SourceKind, SourceStatus, ToWorker};

use crate::{
    address,
    live::LiveView,
    state::{Notice, Page},
};

#[component]
pub fn App() -> impl IntoView {
    let page = Page::start();
    provide_context(page);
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
    view! {
        <header class="top">
            <h1><img src="icon.svg" alt="" width="26" height="26" />"tlpha"</h1>
            <Status />
            <ThemeSwitch />
        </header>
        <main>
            <LiveView />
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
    let dropped = page.watch(|snapshot| snapshot.dropped);
    let link = move || match page.link.get() {
        Link::None => "No agent: everything runs in this browser".into(),
        Link::Connecting => "Connecting to the agent…".into(),
        Link::Connected => "Agent connected, judging in this browser".into(),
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
