//! Small parts that every view uses.

use js_sys::Array;
use leptos::{ev::KeyboardEvent, html::Input, prelude::*};

#[component]
pub fn Panel(title: &'static str, #[prop(optional, into)] aside: ViewFn, children: Children) -> impl IntoView {
    view! {
        <section class="panel" aria-label=title>
            <header><h2>{title}</h2>{aside.run()}</header>
            {children()}
        </section>
    }
}

/// Hands over a number, or `None` when the field is emptied. The browser itself points out what is out of range.
#[component]
pub fn NumberField(
    label: &'static str,
    #[prop(into)] value: Signal<Option<f64>>,
    range: [f64; 2],
    #[prop(optional)] whole: bool,
    /// What an empty field means. Without it, the field must be filled.
    #[prop(optional)]
    placeholder: Option<&'static str>,
    #[prop(into)] on_change: Callback<(Option<f64>,)>,
) -> impl IntoView {
    let (input, typing) = (NodeRef::<Input>::new(), StoredValue::new(false));
    Effect::new(move || {
        let text = value.get().map(|value| value.to_string()).unwrap_or_default();
        // A redraw must not take away what the user is halfway through.
        if let Some(input) = input.get().filter(|_| !typing.get_value()) {
            input.set_value(&text);
        }
    });
    view! {
        <label>
            {label}
            <input
                node_ref=input
                type="number"
                min=range[0]
                max=range[1]
                step=if whole { "1" } else { "any" }
                placeholder=placeholder
                required=placeholder.is_none()
                on:input=move |_| typing.set_value(true)
                on:blur=move |_| _ = typing.try_set_value(false)
                on:change:target=move |event| {
                    typing.set_value(false);
                    if event.target().report_validity() {
                        on_change.run((event.target().value().parse().ok(),));
                    }
                }
            />
        </label>
    }
    .into_any()
}

/// Chooses one of `options` by its position.
#[component]
pub fn Choice(
    label: &'static str,
    #[prop(into)] options: Signal<Vec<String>>,
    #[prop(into)] chosen: Signal<usize>,
    #[prop(into)] on_change: Callback<(usize,)>,
) -> impl IntoView {
    let option = move |(position, text): (usize, String)| {
        view! { <option prop:selected=move || chosen.get() == position>{text}</option> }
    };
    view! {
        <label>
            {label}
            <select
                aria-label=label
                on:change:target=move |event| on_change.run((event.target().selected_index().max(0) as usize,))
            >
                {move || options.get().into_iter().enumerate().map(option).collect_view()}
            </select>
        </label>
    }
    .into_any()
}

/// Hands over `None` when the field is emptied.
#[component]
pub fn TextField(
    label: &'static str,
    placeholder: &'static str,
    #[prop(into)] value: Signal<Option<String>>,
    #[prop(into)] on_change: Callback<(Option<String>,)>,
) -> impl IntoView {
    let change = move |text: String| on_change.run((Some(text.trim().to_owned()).filter(|it| !it.is_empty()),));
    view! {
        <label>
            {label}
            <input placeholder=placeholder spellcheck="false" prop:value=move || value.get().unwrap_or_default()
                on:change:target=move |event| change(event.target().value()) />
        </label>
    }
    .into_any()
}

#[component]
pub fn Switch(
    label: &'static str,
    #[prop(into)] on: Signal<bool>,
    #[prop(into)] on_change: Callback<(bool,)>,
) -> impl IntoView {
    view! {
        <label class="switch">
            <input type="checkbox" prop:checked=on on:change:target=move |event| on_change.run((event.target().checked(),)) />
            {label}
        </label>
    }
    .into_any()
}

#[component]
pub fn FileButton(
    label: &'static str,
    #[prop(optional)] multiple: bool,
    on_files: impl Fn(Array) + 'static,
) -> impl IntoView {
    view! {
        <label class="button">
            {label}
            <input type="file" class="unseen" multiple=multiple on:change:target=move |event| {
                let files = event.target().files().map(|files| Array::from(&files));
                // So that the same file can be chosen again.
                event.target().set_value("");
                files.into_iter().for_each(&on_files);
            } />
        </label>
    }
}

/// Where an arrow key points, with y downwards. The key then no longer scrolls the page.
pub fn take_arrow(event: &KeyboardEvent) -> Option<[i8; 2]> {
    let direction = match event.key().as_str() {
        // Browsers go back and forward on these.
        _ if event.alt_key() || event.meta_key() => return None,
        "ArrowLeft" => [-1, 0],
        "ArrowRight" => [1, 0],
        "ArrowUp" => [0, -1],
        "ArrowDown" => [0, 1],
        _ => return None,
    };
    event.prevent_default();
    Some(direction)
}

pub fn names<T>(named: impl IntoIterator<Item = (&'static str, T)>) -> Vec<String> {
    named.into_iter().map(|(name, _)| name.into()).collect()
}

pub fn confirmed(question: &str) -> bool {
    window().confirm_with_message(question).unwrap_or(false)
}
