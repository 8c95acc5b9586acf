//! The Lab view.

use leptos::prelude::*;

#[component]
pub fn LabView() -> impl IntoView {}
