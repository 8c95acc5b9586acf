//! `tlpha inspect`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::Result;
use tlpha_core::formats::Summary;

use crate::captures::{self, ReadArgs};

#[derive(clap::Args)]
pub struct Args {
    /// Captures, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let mut out = io::stdout().lock();
    for path in captures::expand(&args.files)? {
        let mut summary = Summary::default();
        let capture = args.read.stream(&path, |frame| {
            summary.add(&frame);
            Ok(())
        })?;
        write!(out, "{}\nformat: {}\n{summary}", path.display(), capture.format())?;
        let report = capture.report();
        writeln!(out, "skipped: {}", report.skipped.values().sum::<u64>())?;
        report.skipped.iter().try_for_each(|(reason, count)| writeln!(out, "  {reason}: {count}"))?;
        report.notes.iter().try_for_each(|note| writeln!(out, "note: {note}"))?;
    }
    Ok(())
}
