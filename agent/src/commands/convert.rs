//! `tlpha convert`.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use tlpha_core::{
    csi::Frame,
    formats::{write_csv, write_npz},
};

use crate::{
    captures::{self, ReadArgs},
    files::{Output, check_not_an_input},
};

#[derive(clap::Args)]
pub struct Args {
    /// Captures, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The commonest layout goes here, and the others to OUT-2.npz and so on. A name that ends in .csv gets CSV
    #[arg(short, long, value_name = "OUT.npz")]
    output: PathBuf,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let inputs = captures::expand(&args.files)?;
    write_by_layout(args.read.read_all(&inputs)?, &args.output, &inputs)
}

/// Writes one file for each layout, commonest first, and lists them.
pub fn write_by_layout(frames: Vec<Frame>, output: &Path, inputs: &[PathBuf]) -> Result<()> {
    ensure!(!frames.is_empty(), "there are no frames to write");
    let mut layouts: BTreeMap<_, Vec<Frame>> = BTreeMap::new();
    frames.into_iter().for_each(|frame| layouts.entry(frame.layout.clone()).or_default().push(frame));
    let mut groups: Vec<Vec<Frame>> = layouts.into_values().collect();
    groups.sort_by_key(|frames| Reverse(frames.len()));

    let paths: Vec<PathBuf> = (1..=groups.len()).map(|number| numbered(output, number)).collect();
    paths.iter().try_for_each(|path| check_not_an_input(path, inputs))?;
    let is_csv = output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
    for (frames, path) in groups.iter().zip(&paths) {
        Output::create(path)?
            .write_with(|out| Ok(if is_csv { write_csv(frames, out) } else { write_npz(frames, out) }?))?;
        println!("{}: {} frames of {}", path.display(), frames.len(), frames[0].layout);
    }
    Ok(())
}

fn numbered(path: &Path, number: usize) -> PathBuf {
    if number == 1 {
        return path.into();
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}
