//! Links to an experiment: `#lab?settings=TOML&size=quick&seed=3`. They hold the whole settings file, so that a later
//! change to a preset cannot change what they run. A link written by hand may say `preset=NAME` instead.

use leptos::prelude::*;
use tlpha_csi::protocol::lab::Preset;
use web_sys::UrlSearchParams;

use super::state::Draft;

const PREFIX: &str = "#lab?";

pub fn to(draft: &Draft) -> String {
    let query = UrlSearchParams::new().expect("an empty query is well formed");
    query.set("size", if draft.quick { "quick" } else { "full" });
    for (name, number) in [("seed", draft.seed), ("seeds", draft.seeds)] {
        number.inspect(|number| query.set(name, &number.to_string()));
    }
    query.set("settings", &draft.text);
    let page = location().href().unwrap_or_default();
    format!("{}{PREFIX}{}", page.split('#').next().unwrap_or_default(), String::from(query.to_string()))
}

/// What the address asks for, if it asks for anything.
pub fn opened(presets: &[Preset]) -> Option<Result<Draft, String>> {
    let query = UrlSearchParams::new_with_str(location().hash().ok()?.strip_prefix(PREFIX)?).ok()?;
    Some(read(&query, presets).ok_or("This link names no preset that exists, or is damaged.".into()))
}

fn read(query: &UrlSearchParams, presets: &[Preset]) -> Option<Draft> {
    let preset =
        || Some(presets.iter().find(|preset| Some(&preset.name) == query.get("preset").as_ref())?.text.clone());
    let number = |name| query.get(name).map(|text| text.parse()).transpose().ok();
    Some(Draft {
        text: query.get("settings").or_else(preset)?,
        quick: query.get("size").is_none_or(|size| size != "full"),
        seed: number("seed")?,
        seeds: number("seeds")?,
    })
}
