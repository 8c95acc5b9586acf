//! Shares an experiment's runs among threads.

use std::{
    num::NonZeroUsize,
    sync::{
        atomic::{AtomicU32, Ordering},
        mpsc,
    },
    thread,
    time::Instant,
};

use anyhow::Result;
use tlpha_core::eval::{Captures, Experiment, Results};

use crate::progress::{self, printable};

const BAR_STEPS: f32 = 1000.0;

/// After a failure no run starts, and those under way finish.
pub fn run_all(
    experiment: &Experiment,
    captures: &Captures,
    jobs: Option<NonZeroUsize>,
    results: &mut Results,
) -> Result<()> {
    let (runs, next, start) = (experiment.outline().runs, &AtomicU32::new(0), Instant::now());
    let jobs = jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get).min(runs as usize);
    let bar = progress::bar(printable(&experiment.outline().title), BAR_STEPS as u64);
    let (sender, findings) = mpsc::channel();
    thread::scope(|scope| {
        let spawn = |sender: mpsc::Sender<_>| {
            scope.spawn(move || {
                let mut mine =
                    std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&it| it < runs);
                let clock = || start.elapsed().as_secs_f64();
                mine.try_for_each(|run| experiment.run(run, captures, &clock, &mut |finding| _ = sender.send(finding)))
                    .inspect_err(|_| next.store(runs, Ordering::Relaxed))
            })
        };
        let threads: Vec<_> = std::iter::repeat_n(sender, jobs).map(spawn).collect();
        for finding in findings {
            results.add(finding);
            bar.set_position((results.done() * BAR_STEPS) as u64);
        }
        threads.into_iter().try_for_each(|thread| Ok(thread.join().expect("a run does not panic")?))
    })
}
