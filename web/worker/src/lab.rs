//! Does the Lab view's work. One worker keeps the results, and those of the pool do the runs.

use std::{
    cell::{Cell, RefCell},
    error::Error,
};

use tlpha_core::{
    eval::{Captures, Experiment, Finding, Kept, Results, presets},
    protocol::{
        FromWorker,
        data::ReadSettings,
        decode, encode,
        lab::{LabReply, LabRequest, Recipe},
    },
};
use wasm_bindgen::prelude::*;

use crate::{
    files,
    scope::{now_s, post, scope},
};

const REPORT_INTERVAL_S: f64 = 0.2;
/// Drawing takes its time from the runs, when they have every core.
const REDRAW_MS: i32 = 500;
/// Every worker of the pool holds the captures, and a run copies them.
const MOST_VALUES: usize = 30_000_000;

thread_local! {
    static RESULTS: RefCell<Option<Results>> = RefCell::default();
    static RESTORED: RefCell<Option<Kept>> = RefCell::default();
    static REDRAW_PENDING: Cell<bool> = Cell::default();
    static JOINED: RefCell<Option<(Experiment, Captures)>> = RefCell::default();
}

pub fn handle(request: LabRequest) {
    match answer(request) {
        Ok(Some(answer)) => reply(answer),
        Ok(None) => {}
        Err(error) => reply(LabReply::Failed(error.to_string())),
    }
}

fn reply(reply: LabReply) {
    post(&FromWorker::Lab(reply));
}

fn answer(request: LabRequest) -> Result<Option<LabReply>, Box<dyn Error>> {
    Ok(match request {
        LabRequest::ListPresets => Some(LabReply::Presets(presets())),
        LabRequest::Check(recipe) => {
            let outline = Experiment::new(&recipe).map(|experiment| experiment.outline().clone());
            Some(LabReply::Checked(outline.map_err(|error| error.to_string())))
        }
        LabRequest::Begin(recipe) => {
            let experiment = Experiment::new(&recipe)?;
            let outline = experiment.outline().clone();
            RESTORED.set(None);
            RESULTS.set(Some(Results::new(experiment)));
            redraw();
            Some(LabReply::Begun(recipe, outline))
        }
        LabRequest::Collect(bytes) => {
            let findings: Vec<Finding> = decode(&bytes)?;
            with_results(|results| findings.into_iter().for_each(|finding| results.add(finding)));
            if with_results(|results| results.done()) >= 1.0 {
                redraw();
            } else if !REDRAW_PENDING.replace(true) {
                let later = Closure::once_into_js(redraw);
                let timer =
                    scope().set_timeout_with_callback_and_timeout_and_arguments_0(later.unchecked_ref(), REDRAW_MS);
                timer.expect("a worker has timers");
            }
            None
        }
        LabRequest::Export(format) => {
            let restored = RESTORED.with_borrow(|kept| Some(kept.as_ref()?.export(format)));
            Some(LabReply::Exported(format, restored.unwrap_or_else(|| with_results(|it| it.export(format))).into()))
        }
        LabRequest::Keep(link) => Some(LabReply::Kept(with_results(|it| Kept::new(it, link)).to_bytes().into())),
        LabRequest::Restore(_) if RESULTS.with_borrow(Option::is_some) => None,
        LabRequest::Restore(bytes) => {
            let kept = Kept::from_bytes(&bytes)?;
            let restored = LabReply::Restored { figures: Box::new(kept.figures.clone()), link: kept.link.clone() };
            RESTORED.set(Some(kept));
            Some(restored)
        }
        LabRequest::Join(recipe, settings) => {
            let experiment = Experiment::new(&recipe)?;
            let captures = read_captures(&recipe, &settings)?;
            if let Some(name) = experiment.captures()[0].first().filter(|_| recipe.captures.is_empty()) {
                return Err(format!("these settings name the capture {name}: drop it on the Captures panel").into());
            }
            JOINED.set(Some((experiment, captures)));
            Some(LabReply::Idle)
        }
        LabRequest::Run(number) => {
            JOINED.with_borrow(|joined| run(joined.as_ref().expect("a worker joins before it runs"), number))?;
            Some(LabReply::Idle)
        }
    })
}

fn with_results<T>(act: impl FnOnce(&mut Results) -> T) -> T {
    RESULTS.with_borrow_mut(|results| act(results.as_mut().expect("the page begins an experiment first")))
}

fn redraw() {
    REDRAW_PENDING.set(false);
    reply(LabReply::Figures(Box::new(with_results(|results| results.figures()))));
}

fn read_captures(recipe: &Recipe, settings: &ReadSettings) -> Result<Captures, String> {
    let (mut read, mut values) = (Captures::default(), 0);
    if recipe.captures.is_empty() && recipe.test_captures.is_empty() {
        // The reader has not been loaded.
        return Ok(read);
    }
    for (position, name) in files::list() {
        let frames = if recipe.test_captures.contains(&name) { &mut read.test_frames } else { &mut read.frames };
        for frame in files::open(position, settings) {
            let frame = frame.map_err(|error| format!("cannot read {name}: {error}"))?;
            values += frame.values.len();
            if values > MOST_VALUES {
                return Err(format!("the captures hold over the page's {MOST_VALUES} CSI values; use tlpha evaluate"));
            }
            frames.push(frame);
        }
    }
    Ok(read)
}

/// The page cancels by ending this worker, so the run need not look for messages.
fn run((experiment, captures): &(Experiment, Captures), number: u32) -> Result<(), Box<dyn Error>> {
    let (mut waiting, mut due_s) = (Vec::new(), 0.0);
    let send = |findings: Vec<Finding>| reply(LabReply::Found(encode(&findings).into()));
    let outcome = experiment.run(number, captures, &now_s, &mut |finding| {
        waiting.push(finding);
        if now_s() >= due_s {
            due_s = now_s() + REPORT_INTERVAL_S;
            send(std::mem::take(&mut waiting));
        }
    });
    send(waiting);
    Ok(outcome?)
}
