//! `tlpha evaluate`: the preset of that name, with options for what is usually changed.

use std::path::PathBuf;

use anyhow::Result;
use tlpha_core::{
    eval::presets,
    protocol::{
        Method,
        lab::{Preset, Recipe},
    },
};
use toml::Value;

use super::experiment::Common;

#[derive(clap::Args)]
pub struct Args {
    /// Captures, or folders of them. Each device's frames are split by time, unless there is a --test
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// [default: profile,tp-net,conv-lstm,threshold]
    #[arg(long, value_delimiter = ',')]
    method: Vec<Method>,
    /// The devices held out of training, which claim the ids of the others [default: those only in --test, or a third]
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    strangers: Vec<String>,
    /// Hold no device out, and let each claim the ids of the others
    #[arg(long, conflicts_with = "strangers")]
    insiders: bool,
    /// The first part of each device's frames, which is learned [default: 0.5]
    #[arg(long, value_name = "SHARE", conflicts_with = "test")]
    train_share: Option<f64>,
    /// Also write evaluate.csv, .json and .svg here
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: &Args) -> Result<()> {
    let methods: Vec<&str> = args.method.iter().map(|method| method.name()).collect();
    let changes = [
        (!methods.is_empty()).then(|| format!("methods = {}", Value::from(methods))),
        Some(format!("spoofers.ids = {}", Value::from(args.strangers.clone()))),
        args.insiders.then(|| "spoofers.kind = 'insiders'".into()),
        args.train_share.map(|share| format!("frames.train_share = {}", Value::from(share))),
    ];
    let preset = presets().into_iter().find(|preset| preset.name == Preset::EVALUATE).expect("it is built in");
    let recipe = Recipe { text: preset.text, changes: changes.into_iter().flatten().collect(), ..Recipe::default() };
    args.common.conduct(recipe, &args.files, args.output.as_deref().map(|folder| (folder, Preset::EVALUATE)))
}
