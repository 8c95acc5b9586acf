//! `tlpha record`.

use std::{
    fs::{self, File},
    io::BufWriter,
    path::PathBuf,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use tlpha_core::{
    csi::UpperLayer,
    formats::Recorder,
    protocol::{SourceKind, check_range},
};

use crate::{
    files, interrupt,
    progress::warn,
    sources::{self, Source},
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "SPEC", default_value = "stdin", next_line_help = true, help = sources::HELP)]
    source: Vec<String>,
    /// It must not exist yet
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Stop after this long. Ctrl-C stops too, and so does the end of every source
    #[arg(long, value_name = "SECONDS")]
    duration: Option<f64>,
    /// Stop after this many frames
    #[arg(long, value_name = "FRAMES", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Keep frames with a wrong tag or an old counter. In the file they look like any other
    #[arg(long)]
    keep_failed: bool,
}

pub fn run(args: &Args) -> Result<()> {
    args.duration.map(|duration_s| check_range("the duration in seconds", duration_s, 0.001, 1e9)).transpose()?;
    let mut recording = Recording { args, file: files::create_new(&args.output)?, frames: 0, failed: 0 };
    let recorded = recording.fill();
    let Recording { frames, failed, .. } = recording;
    if failed > 0 {
        warn(&format!("left out {failed} frames with a wrong tag or an old counter; see --keep-failed"));
    }
    if frames == 0 {
        _ = fs::remove_file(&args.output);
    }
    recorded?;
    ensure!(frames > 0, "no frames came, so nothing was saved");
    println!("{}: {frames} frames", args.output.display());
    Ok(())
}

struct Recording<'a> {
    args: &'a Args,
    file: File,
    frames: u64,
    failed: u64,
}

impl Recording<'_> {
    fn fill(&mut self) -> Result<()> {
        let (args, interrupted) = (self.args, interrupt::watch()?);
        let cannot_write = || format!("cannot write {}", args.output.display());
        let mut sources = args.source.iter().map(|spec| sources::open(spec)).collect::<Result<Vec<_>>>()?;
        let mut recorder = Recorder::new(BufWriter::new(&self.file)).with_context(cannot_write)?;
        let (start, spinner, most_frames) =
            (Instant::now(), ProgressBar::new_spinner(), args.count.unwrap_or(u64::MAX));
        while self.frames < most_frames
            && start.elapsed().as_secs_f64() < args.duration.unwrap_or(f64::INFINITY)
            && !*interrupted.borrow()
            && !sources.iter().all(|source| source.has_ended())
        {
            for arrival in sources.iter_mut().flat_map(|source| source.poll()) {
                if arrival.frame.upper == UpperLayer::Failed && !args.keep_failed {
                    self.failed += 1;
                } else if self.frames < most_frames {
                    recorder.write(&arrival.frame).with_context(cannot_write)?;
                    self.frames += 1;
                }
            }
            recorder.flush().with_context(cannot_write)?;
            let problem = sources.iter().find_map(|source| source.status().problem).unwrap_or_default();
            spinner.set_message(format!("{} frames. {problem}", self.frames));
        }
        spinner.finish_and_clear();
        sources.iter().for_each(|source| warn_of_faults(source.as_ref(), self.frames == 0));
        self.file.sync_all().with_context(cannot_write)
    }
}

fn warn_of_faults(source: &dyn Source, in_vain: bool) {
    let status = source.status();
    if let SourceKind::Live(live) = &status.kind {
        let faults = live.readings.iter().filter(|reading| reading.bad);
        faults.for_each(|reading| warn(&format!("{}: {}: {}", status.name, reading.name, reading.value)));
    }
    // A plain end is no fault.
    if let Some(problem) = status.problem.filter(|problem| in_vain || !problem.ends_with("has ended.")) {
        warn(&format!("{}: {problem}", status.name));
    }
}
