//! Reads a capture: `read FILE [summary | count | frames | OUT.npz | OUT.csv | OUT.tlpha] [OPTIONS-AS-JSON]`.
//!
//! `FILE` may be `-` for a stream on standard input.

use std::{error::Error, fs::File, io, process::ExitCode};

use tlpha_formats::{ReadOptions, Recorder, Summary, open, open_stream, write_csv, write_npz};

fn run(path: &str, action: &str, options: &str) -> Result<(), Box<dyn Error>> {
    let options: ReadOptions = serde_json::from_str(options)?;
    let mut capture = match path {
        "-" => open_stream(io::stdin(), "stdin", &options),
        _ => open(File::open(path)?, path, &options)?,
    };
    match action.rsplit('.').next() {
        Some("summary") => {
            let mut summary = Summary::default();
            capture.try_for_each(|frame| frame.map(|frame| summary.add(&frame)))?;
            print!("{}\n{summary}", capture.format());
        }
        Some("count") => {
            println!("{}", capture.try_fold(0u64, |count, frame| std::hint::black_box(frame).map(|_| count + 1))?);
        }
        Some("frames") => {
            for frame in &mut capture {
                println!("{}", serde_json::to_string(&frame?)?);
            }
        }
        Some("tlpha") => {
            let mut recorder = Recorder::new(io::BufWriter::new(File::create(action)?))?;
            capture.try_for_each(|frame| recorder.write(&frame?))?;
            recorder.finish()?;
        }
        Some("npz") => write_npz(&capture.by_ref().collect::<Result<Vec<_>, _>>()?, File::create(action)?)?,
        Some("csv") => write_csv(&capture.by_ref().collect::<Result<Vec<_>, _>>()?, File::create(action)?)?,
        _ => return Err(format!("unknown action {action:?}").into()),
    }
    capture.report().notes.iter().for_each(|note| eprintln!("note: {note}"));
    if !capture.report().skipped.is_empty() {
        eprintln!("skipped: {}", capture.report().skipped_text());
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().collect();
    let argument = |place: usize, default| arguments.get(place).map_or(default, String::as_str);
    if let Err(error) = run(argument(1, "-"), argument(2, "summary"), argument(3, "{}")) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
