//! Why nothing arrives, and what to do about it.

use js_sys::Promise;
use leptos::{prelude::*, task::spawn_local};
use tlpha_csi::protocol::Link;
use wasm_bindgen::prelude::*;

use crate::{
    address::Address,
    state::{Health, Page},
};

#[wasm_bindgen(module = "/src/live/reach.js")]
extern "C" {
    fn reach(origin: &str) -> Promise;
}

fn own_origin() -> String {
    location().origin().unwrap_or_default()
}

/// Starts an agent that lets this page in.
pub fn serve_command() -> String {
    format!("tlpha serve --allow-origin {}", own_origin())
}

async fn explain_loss(agent: &str) -> String {
    if agent == own_origin() {
        return format!("The agent at {agent} does not answer. Once it runs again, this page connects by itself.");
    }
    match reach(agent).await.ok().and_then(|outcome| outcome.as_string()).as_deref() {
        Some("answers") => format!(
            "The agent at {agent} answers, but turns this page away. To let it in, start the agent with --allow-origin {}",
            own_origin()
        ),
        Some("denied") => format!(
            "This browser blocks the page from reaching {agent}. Allow access to this device in the site's permissions."
        ),
        _ => format!(
            "Nothing answers at {agent}. Either no agent runs there, or this browser blocks the page from reaching it, as \
             Safari does."
        ),
    }
}

#[component]
pub fn Trouble() -> impl IntoView {
    let page = Page::get();
    // Asked anew after every attempt, since the cause can change.
    let loss = RwSignal::new(None::<String>);
    Effect::new(move || match (page.link.get(), page.agent.get_untracked()) {
        (Link::Lost, Some(agent)) => spawn_local(async move { loss.set(Some(explain_loss(&agent.origin()).await)) }),
        _ => loss.set(None),
    });
    let trouble = Memo::new(move |_| {
        let agent = page.agent.get()?;
        let text = match page.link.get() {
            Link::Connecting if agent.origin() != own_origin() => {
                "If the browser asks whether this page may reach your device, allow it.".into()
            }
            Link::Lost => loss.get()?,
            Link::Refused(reason) => format!("The connection was refused: {reason}."),
            _ => return None,
        };
        Some((text, agent))
    });
    let advise = move |(text, agent): (String, Address)| {
        let elsewhere = agent.origin() != own_origin();
        view! {
            <div class="trouble" role="alert">
                <p>{text}</p>
                {elsewhere.then(|| view! {
                    <p>"The agent's own page works in every browser: "<a href=agent.page() rel="noreferrer">{agent.origin()}</a></p>
                })}
                <button on:click=move |_| page.demonstrate()>"Simulate instead"</button>
            </div>
        }
    };
    move || match page.health.get() {
        Health::Failed(text) => view! { <p class="trouble" role="alert">{text}</p> }.into_any(),
        _ => trouble.get().map(advise).into_any(),
    }
}
