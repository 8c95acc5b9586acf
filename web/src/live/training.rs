use leptos::prelude::*;
use tlpha_csi::protocol::{Command, Fit, Phase};
use tlpha_plot::Curves;

use crate::state::Page;

#[component]
pub fn TrainingProgress() -> impl IntoView {
    let page = Page::get();
    let training = page.training;
    let running = page.watch(|snapshot| matches!(snapshot.phase, Phase::OfflineTraining | Phase::FineTuning));
    let has_curve = Memo::new(move |_| training.with(|it| !it.curve.is_empty()));
    let time_left =
        move || training.with(|it| it.seconds_left.map_or("starting…".into(), |left| format!("{left:.0} s left")));
    let chart = move |y_label: &'static str, reach: f64, value: fn(&Fit) -> f32| {
        let svg = move || {
            let points: Vec<_> =
                training.with(|it| it.curve.iter().map(|fit| (fit.epoch.into(), value(fit).into())).collect());
            Curves { x_label: "epoch", y_label, lines: &[points], reach: &[(0.0, 0.0), (1.0, reach)], size: (260, 200) }
                .svg()
        };
        view! { <div class="chart" role="img" aria-label=format!("Training {y_label}") inner_html=svg /> }
    };
    let warning = |text: String| view! { <p class="hint"><b class="unsure">"Warning: "</b>{text}</p> };
    view! {
        {move || running.get().then(|| view! {
            <div class="row">
                <progress class="grow" aria-label="Training" value=move || training.with(|it| it.done) />
                <span class="mono">{time_left}</span>
                <button on:click=move |_| page.command(Command::Cancel)>"Cancel"</button>
            </div>
        })}
        {move || has_curve.get().then(|| view! {
            <div class="curves">{chart("loss", 0.01, |fit| fit.loss)}{chart("accuracy, %", 100.0, |fit| 100.0 * fit.accuracy)}</div>
        })}
        {move || training.with(|it| it.warnings.clone()).into_iter().map(warning).collect_view()}
    }
}
