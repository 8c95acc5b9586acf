//! The worker behind the page. One runs the engine and its frames' source; others train, read files and do the Lab's runs.

mod agent;
mod files;
mod host;
mod keeper;
mod lab;

use tlpha_core::{
    engine::run_job,
    protocol::{FromWorker, Job, ToWorker, decode},
};
use tlpha_worker::scope::{self, now_s, post};
use wasm_bindgen::prelude::*;

const PROGRESS_INTERVAL_S: f64 = 0.1;

fn main() {
    console_error_panic_hook::set_once();
    post(&FromWorker::Ready);
}

#[wasm_bindgen]
pub fn receive(message: &[u8]) {
    match decode(message).expect("page and worker are built together") {
        ToWorker::Train(job) => train(job),
        ToWorker::Data(request) => files::answer(&request),
        ToWorker::Lab(request) => lab::handle(request),
        message => host::with(|host| host.handle(message)),
    }
}

/// The page cancels by ending this worker, so the loop need not look for messages.
fn train(job: Job) {
    let (start_s, mut report_due_s) = (now_s(), 0.0);
    let outcome = run_job(job, |progress| {
        let elapsed_s = now_s() - start_s;
        if elapsed_s >= report_due_s || progress.done >= 1.0 {
            report_due_s = elapsed_s + PROGRESS_INTERVAL_S;
            let seconds_left = progress.seconds_left(elapsed_s as f32);
            post(&FromWorker::Progress { progress, seconds_left });
        }
        true
    });
    post(&FromWorker::Trained(outcome));
}
