//! The work that runs beside the engine, in a second worker or a thread.

use tlpha_auth::{AuthError, Learning, Model};
use tlpha_csi::protocol::{Job, Outcome, Progress};

/// Does a job from start to end, and reports after each step.
pub fn run_job(job: Job, mut report: impl FnMut(Progress)) -> Outcome {
    let learn = || -> Result<(Model, Vec<String>), AuthError> {
        let frames = job.frames.0.into_iter().map(|arrival| arrival.frame).collect();
        let mut learning = Learning::new(Model::from_bytes(&job.model)?, frames)?;
        while let Some(progress) = learning.step()? {
            report(progress);
        }
        learning.finish()
    };
    match learn() {
        Ok((model, warnings)) => Outcome { job: job.number, model: Ok(model.to_bytes().into()), warnings },
        Err(error) => Outcome { job: job.number, model: Err(error.to_string()), warnings: Vec::new() },
    }
}
