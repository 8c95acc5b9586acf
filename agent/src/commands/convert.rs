//! `tlpha convert`.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use tlpha_core::{
    OpenOptions,
    csi::Frame,
    formats::{write_csv, write_npz},
    open_capture,
};

use crate::{
    captures::{self, ReadArgs},
    files::{Output, check_not_an_input},
};

const OTHER_FORMATS: [&str; 11] = ["mat", "npy", "h5", "hdf5", "dat", "pcap", "tlrec", "json", "tsv", "txt", "xlsx"];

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
    check_name(&args.output)?;
    let inputs = captures::expand(&args.files)?;
    write_layouts(&by_layout(args.read.read_all(&inputs)?, |frame| frame), &args.output, &inputs)
}

/// Refuses a name that promises a format which is not written.
pub fn check_name(output: &Path) -> Result<()> {
    let is_other = OTHER_FORMATS.iter().any(|other| has_extension(output, other));
    ensure!(!is_other, "cannot write {}: only .npz and .csv are written", output.display());
    Ok(())
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// The commonest layout comes first.
pub fn by_layout<T>(items: Vec<T>, frame_of: impl Fn(&T) -> &Frame) -> Vec<Vec<T>> {
    let mut layouts: BTreeMap<_, Vec<T>> = BTreeMap::new();
    items.into_iter().for_each(|item| layouts.entry(frame_of(&item).layout.clone()).or_default().push(item));
    let mut groups: Vec<Vec<T>> = layouts.into_values().collect();
    groups.sort_by_key(|group| Reverse(group.len()));
    groups
}

/// Writes one file for each layout, and lists them.
pub fn write_layouts(groups: &[Vec<Frame>], output: &Path, inputs: &[PathBuf]) -> Result<()> {
    ensure!(!groups.is_empty(), "there are no frames to write");
    let paths: Vec<PathBuf> = (1..=groups.len()).map(|number| numbered(output, number)).collect();
    paths.iter().try_for_each(|path| check_not_an_input(path, inputs))?;
    // The user did not name these, so they replace nothing but an earlier run's copy of the same frames.
    for (frames, path) in groups.iter().zip(&paths).skip(1).filter(|(_, path)| path.exists()) {
        ensure!(
            holds(path, frames),
            "a further layout would replace {}; move or delete it, or choose another name",
            path.display()
        );
    }
    let is_csv = has_extension(output, "csv");
    for (frames, path) in groups.iter().zip(&paths) {
        Output::create(path)?
            .write_with(|out| Ok(if is_csv { write_csv(frames, out) } else { write_npz(frames, out) }?))?;
        println!("{}: {} frames of {}", path.display(), frames.len(), frames[0].layout);
    }
    Ok(())
}

fn holds(path: &Path, frames: &[Frame]) -> bool {
    let old = open_capture(path, &OpenOptions::default(), |path| File::open(path));
    let new = frames.iter().map(|frame| Some((frame.id.clone(), frame.values.clone())));
    old.is_ok_and(|old| old.map(|frame| frame.ok().map(|frame| (frame.id, frame.values))).eq(new))
}

fn numbered(path: &Path, number: usize) -> PathBuf {
    if number == 1 {
        return path.into();
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}
