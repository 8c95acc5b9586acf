//! `tlpha experiment`, and what it shares with `tlpha evaluate`.

use std::{
    fs,
    io::{self, Write},
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tlpha_core::{
    eval::{Captures, Experiment, Results, presets},
    protocol::lab::Recipe,
};

use super::{pool, report};
use crate::captures::{self, ReadArgs};

#[derive(clap::Args)]
pub struct Args {
    /// A preset or a settings file. Without it, the presets are listed
    name: Option<String>,
    /// Captures, or folders of them, to use in place of the simulator
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Run the small size
    #[arg(long)]
    quick: bool,
    /// Print the settings file, to edit it, and run nothing
    #[arg(long, requires = "name")]
    print: bool,
    /// Where NAME.csv, NAME.json and NAME.svg go
    #[arg(short, long, value_name = "FOLDER", default_value = ".")]
    output: PathBuf,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct Common {
    /// A capture or folder for the test alone. All the others are then learned whole
    #[arg(long, value_name = "FILE")]
    test: Vec<PathBuf>,
    /// A line of TOML that overrides the settings, such as scenario.snr_db=8
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The first seed
    #[arg(long)]
    seed: Option<u32>,
    /// How many seeds to run
    #[arg(long, value_name = "COUNT")]
    seeds: Option<u32>,
    /// Runs at a time. Use 1 for clean timings [default: one for each core]
    #[arg(short, long, value_name = "COUNT")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let (presets, mut out) = (presets(), io::stdout());
    let Some(name) = &args.name else {
        return Ok(presets.iter().try_for_each(|preset| writeln!(out, "{:22}{}", preset.name, preset.title))?);
    };
    let text = match presets.into_iter().find(|preset| preset.name.eq_ignore_ascii_case(name)) {
        Some(preset) => preset.text,
        None => fs::read_to_string(name).with_context(|| {
            format!("{name} is neither a preset nor a readable file; `tlpha experiment` lists them")
        })?,
    };
    if args.print {
        return Ok(out.write_all(text.as_bytes())?);
    }
    let stem = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
    let recipe = Recipe { text, quick: args.quick, ..Recipe::default() };
    args.common.conduct(recipe, &args.files, Some((&args.output, &stem)))
}

impl Common {
    /// Runs a recipe and prints its tables. `output` is a folder and a stem for its files.
    pub fn conduct(&self, mut recipe: Recipe, files: &[PathBuf], output: Option<(&Path, &str)>) -> Result<()> {
        recipe.changes.extend(self.set.iter().cloned());
        recipe.changes.extend(self.seed.map(|seed| format!("seed = {seed}")));
        recipe.changes.extend(self.seeds.map(|seeds| format!("seeds = {seeds}")));
        let names = |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect();
        (recipe.captures, recipe.test_captures) = (names(files), names(&self.test));
        let experiment = Experiment::new(&recipe).context("cannot use these settings")?;

        // A name that is not Unicode survives only as the path that was given.
        let named = experiment.captures().clone().map(|names| names.into_iter().map(PathBuf::from).collect::<Vec<_>>());
        let [learned, tested] = if files.is_empty() { [&named[0][..], &named[1]] } else { [files, &self.test] };
        let (learned, tested) = (captures::expand(learned)?, captures::expand(tested)?);
        check_apart(&learned, &tested)?;
        let inputs = [&learned[..], &tested].concat();
        let outputs = output.map(|(folder, stem)| report::Files::create(folder, stem, &inputs)).transpose()?;
        let captures = Captures { frames: self.read.read_all(&learned)?, test_frames: self.read.read_all(&tested)? };

        let mut results = Results::new(experiment.clone());
        let outcome = pool::run_all(&experiment, &captures, self.jobs, &mut results);
        let figures = results.figures();
        // The runs that finished before a failure may have taken hours.
        if figures.finished_runs > 0 {
            outputs.map(|outputs| outputs.write(&results, &figures)).transpose()?;
            report::print(&figures)?;
        }
        outcome
    }
}

fn check_apart(learned: &[PathBuf], tested: &[PathBuf]) -> Result<()> {
    let learned: Vec<PathBuf> = learned.iter().filter_map(|path| path.canonicalize().ok()).collect();
    match tested.iter().find(|path| path.canonicalize().is_ok_and(|path| learned.contains(&path))) {
        Some(path) => anyhow::bail!("{} is given both for learning and for the test", path.display()),
        None => Ok(()),
    }
}
