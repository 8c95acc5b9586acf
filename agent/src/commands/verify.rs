//! `tlpha verify`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::Result;
use tlpha_core::{formats::spreadsheet_text, protocol::Verdict};

use crate::{
    captures::{self, ReadArgs},
    files::read_model,
};

#[derive(clap::Args)]
pub struct Args {
    /// Captures, or folders of them. Each file is a stream of its own
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// It is left unchanged
    #[arg(long)]
    model: PathBuf,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let mut model = read_model(&args.model)?;
    let mut rows = csv::Writer::from_writer(io::stdout().lock());
    let mut counts = [0u64; Verdict::ALL.len()];
    for path in captures::expand(&args.files)? {
        model.restart();
        args.read.for_each_frame(&path, |frame| {
            let number: u64 = counts.iter().sum();
            if number == 0 {
                write_header(&mut rows)?;
            }
            let judgement = model.judge(&frame);
            let (verdict, reason) = (judgement.verdict(), judgement.reason.to_string());
            counts[verdict as usize] += 1;
            let row =
                (number, frame.time_s, spreadsheet_text(frame.id.as_str()), verdict.name(), judgement.score, reason);
            Ok(rows.serialize(row).map_err(into_io)?)
        })?;
    }
    if counts == [0; 4] {
        write_header(&mut rows)?;
    }
    rows.flush()?;
    eprintln!("{}", Verdict::ALL.map(|verdict| format!("{} {}", counts[verdict as usize], verdict.name())).join(", "));
    Ok(())
}

/// Held back until the input has opened, so that a failure prints nothing.
fn write_header(rows: &mut csv::Writer<impl Write>) -> io::Result<()> {
    rows.write_record(["frame", "time", "id", "verdict", "score", "reason"]).map_err(into_io)
}

/// Keeps the kind of error, so that a closed pipe is known for one.
fn into_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => cause.kind().into(),
        _ => error.into(),
    }
}
