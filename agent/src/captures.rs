//! Opens the captures that a command names.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use tlpha_core::{
    csi::Frame,
    formats::{Axes, Capture, FormatError, NexmonChip, ReadOptions},
    open_capture, sigmf_datasets,
};

use crate::{
    iq::IqArgs,
    progress::{self, warn},
};

/// The most CSI values that a command holds in memory at once: 8 GB of them.
pub const MOST_VALUES: u64 = 1_000_000_000;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Reading captures")]
pub struct ReadArgs {
    /// The axes of a bare array, such as frames,subcarriers,rx
    #[arg(long)]
    axes: Option<Axes>,
    /// The array to read from a .mat or .npz file
    #[arg(long, value_name = "NAME")]
    variable: Option<String>,
    /// A bare array's subcarriers are in FFT order
    #[arg(long)]
    fft_order: bool,
    /// For Nexmon firmware that does not name its chip: 4339, 43455c0, 4358 or 4366c0
    #[arg(long, value_name = "CHIP")]
    nexmon_chip: Option<NexmonChip>,
    /// Take each file for one device, named after the file
    #[arg(long)]
    label_by_file: bool,
    /// Take each folder for one device, named after the folder
    #[arg(long, conflicts_with = "label_by_file")]
    label_by_folder: bool,
    /// Take files or folders of one name in different places for one device
    #[arg(long)]
    join_namesakes: bool,
    #[command(flatten)]
    iq: IqArgs,
}

impl ReadArgs {
    pub fn open_quietly(&self, path: &Path) -> Result<Capture, FormatError> {
        self.open(path, &ProgressBar::hidden())
    }

    fn open(&self, path: &Path, bar: &ProgressBar) -> Result<Capture, FormatError> {
        let options = ReadOptions {
            axes: self.axes.clone(),
            variable: self.variable.clone(),
            fft_order: self.fft_order,
            nexmon_chip: self.nexmon_chip,
            label_by_file_name: self.label_by_file,
            ..ReadOptions::default()
        };
        let options = self.iq.open_options(options).map_err(|error| FormatError::BadOption(error.to_string()))?;
        let capture = open_capture(path, &options, |part| {
            let file = File::open(part)?;
            bar.reset();
            bar.set_length(file.metadata()?.len());
            Ok(bar.wrap_read(file))
        })?;
        Ok(if self.label_by_folder { capture.labelled(name_of(&folder_of(path)?).as_str().into()) } else { capture })
    }

    /// Streams a file's frames, and returns the spent capture for its report.
    pub fn stream(&self, path: &Path, mut take: impl FnMut(Frame) -> Result<()>) -> Result<Capture> {
        let cannot_read = || format!("cannot read {}", path.display());
        let mut capture = self.open(path, &progress::bar(name_of(path), 0)).with_context(cannot_read)?;
        for frame in &mut capture {
            take(frame.with_context(cannot_read)?)?;
        }
        Ok(capture)
    }

    /// Streams a file's frames, and warns of whatever was skipped or assumed.
    pub fn for_each_frame(&self, path: &Path, take: impl FnMut(Frame) -> Result<()>) -> Result<Capture> {
        let capture = self.stream(path, take)?;
        let (name, report) = (path.display(), capture.report());
        report.skipped.iter().for_each(|(reason, count)| warn(&format!("{name}: skipped {count}: {reason}")));
        report.notes.iter().for_each(|note| warn(&format!("{name}: {note}")));
        Ok(capture)
    }

    pub fn read_all(&self, paths: &[PathBuf]) -> Result<Vec<Frame>> {
        let (mut frames, mut values) = (Vec::new(), 0);
        let mut first_named = BTreeMap::new();
        for path in paths {
            let capture = self.for_each_frame(path, |frame| {
                values += frame.values.len() as u64;
                ensure!(values <= MOST_VALUES, "the captures hold over {MOST_VALUES} CSI values, which is the limit");
                frames.push(frame);
                Ok(())
            })?;
            // a/log.dat and b/log.dat may be two senders, and under one id each would pass for the other.
            if let Some(id) = capture.id_from_name().filter(|_| !self.join_namesakes) {
                let first: &Path = first_named.entry(id.clone()).or_insert(path.as_path());
                let part = if self.label_by_folder { "rename a folder" } else { "give --label-by-folder" };
                ensure!(
                    folder_of(first)? == folder_of(path)?,
                    "{} and {} would both be the device {id}; {part} if they are two devices, or give \
                     --join-namesakes if they are one",
                    first.display(),
                    path.display()
                );
            }
        }
        Ok(frames)
    }
}

/// Replaces each folder by its files, in name order and without hidden ones. A SigMF recording's files count as one.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut inside: Vec<PathBuf> = entries.with_context(|| format!("cannot list {}", path.display()))?;
        inside.retain(|file| !name_of(file).starts_with('.'));
        if inside.iter().any(|entry| entry.is_dir()) {
            warn(&format!("left out the folders within {0}; name them too, as in {0}/*", path.display()));
        }
        inside.retain(|file| file.is_file());
        ensure!(!inside.is_empty(), "the folder {} holds no files", path.display());
        inside.sort();
        files.extend(inside);
    }
    let datasets = sigmf_datasets(&files, |path| File::open(path));
    files.retain(|file| !datasets.contains(file));
    Ok(files)
}

fn folder_of(file: &Path) -> std::io::Result<PathBuf> {
    std::path::absolute(file)?.with_file_name("").canonicalize()
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}
