//! `tlpha bench`: times every feature on this computer, at a usual size and at ten times that.

mod cases;
mod stopwatch;

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};

use self::stopwatch::{Cost, Stopwatch};
use crate::{captures, progress::printable};

const GROWTH: u32 = 10;
const NAME_WIDTH: usize = 34;
const COLUMNS: [&str; 7] = ["size", "ms", "per second", "peak MB", "10x: ms", "10x: peak MB", "time grew"];

#[derive(clap::Args)]
pub struct Args {
    /// Time only the rows whose names hold one of these
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// Time the reading of these captures, or folders of them, in place of the usual rows
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "words")]
    read: Vec<PathBuf>,
    /// Leave out the runs at ten times the size
    #[arg(long)]
    quick: bool,
    /// Of the simulated inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(args: &Args) -> Result<()> {
    let mut stopwatch = Stopwatch::new(args.seed)?;
    if !args.read.is_empty() {
        return time_reading(&captures::expand(&args.read)?, &stopwatch);
    }
    let mut cases = cases::all();
    cases.retain(|case| args.words.is_empty() || args.words.iter().any(|it| case.name.contains(&it.to_lowercase())));
    ensure!(!cases.is_empty(), "no row has such a name; try enroll, verify, read, receive, or a method");
    print_header(&COLUMNS[..if args.quick { 4 } else { COLUMNS.len() }])?;
    for case in cases {
        let mut measure = |size| (case.measure)(&mut stopwatch, size).with_context(|| format!("{} failed", case.name));
        let usual = measure(case.size)?;
        let mut cells = describe(case.size.into(), case.unit, usual);
        if !args.quick {
            let large = measure(GROWTH * case.size)?;
            cells.extend([milliseconds(large), megabytes(large), format!("{:.1}x", large.seconds / usual.seconds)]);
        }
        print_row(&case.name, &cells)?;
    }
    Ok(())
}

fn time_reading(files: &[PathBuf], stopwatch: &Stopwatch) -> Result<()> {
    print_header(&COLUMNS[..4])?;
    for file in files {
        let cost = stopwatch.time_arguments(&["inspect".as_ref(), std::path::absolute(file)?.as_os_str()])?;
        let kilobytes = file.metadata()?.len().div_ceil(1000);
        print_row(&printable(&captures::name_of(file)), &describe(kilobytes, "kB", cost))?;
    }
    Ok(())
}

fn describe(size: u64, unit: &str, cost: Cost) -> Vec<String> {
    vec![format!("{size} {unit}"), milliseconds(cost), format!("{:.0}", size as f64 / cost.seconds), megabytes(cost)]
}

fn milliseconds(cost: Cost) -> String {
    format!("{:.1}", 1e3 * cost.seconds)
}

fn megabytes(cost: Cost) -> String {
    cost.peak_bytes.map(|bytes| format!("{:.0}", bytes as f64 / 1e6)).unwrap_or_default()
}

fn print_header(columns: &[&str]) -> io::Result<()> {
    print_row("what", columns)?;
    print_row("---", &vec!["--:"; columns.len()])
}

/// Markdown, in fixed widths, so that each row can be shown as soon as it is known.
fn print_row(name: &str, cells: &[impl AsRef<str>]) -> io::Result<()> {
    let cells: Vec<String> = cells.iter().map(|cell| format!("{:>13}", cell.as_ref())).collect();
    writeln!(io::stdout(), "| {name:NAME_WIDTH$} | {} |", cells.join(" | "))
}
