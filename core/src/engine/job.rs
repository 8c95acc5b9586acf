//! The work that runs beside the engine, in a second worker or a thread.

use std::error::Error;

use tlpha_auth::{Learning, Model};
use tlpha_csi::protocol::{Job, Outcome, Progress};

/// Does a job, and reports after each step. `report` says whether to go on.
pub fn run_job(job: Job, mut report: impl FnMut(Progress) -> bool) -> Outcome {
    let learn = || -> Result<(Model, Vec<String>), Box<dyn Error>> {
        let frames = job.frames.0.into_iter().map(|arrival| arrival.frame).collect();
        let mut learning = Learning::extending(Model::from_bytes(&job.model)?, frames, &job.extended)?;
        while let Some(progress) = learning.step()? {
            if !report(progress) {
                return Err("it was cancelled".into());
            }
        }
        Ok(learning.finish()?)
    };
    match learn() {
        Ok((model, warnings)) => Outcome { job: job.number, model: Ok(model.to_bytes().into()), warnings },
        Err(error) => Outcome { job: job.number, model: Err(error.to_string()), warnings: Vec::new() },
    }
}
