//! `tlpha train` and `tlpha enroll`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tlpha_core::{
    auth::{Learning, Model},
    protocol::{Augmentation, Method, Settings},
};

use crate::{
    captures::{self, ReadArgs},
    files::{Output, check_not_an_input, read_model},
    progress::{self, printable, warn},
};

const BAR_STEPS: f32 = 1000.0;

#[derive(clap::Args)]
pub struct TrainArgs {
    #[arg(long, ignore_case = true, default_value = "tp-net", value_parser = method_parser(&Method::CLASSIFIERS))]
    net: Method,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct EnrollArgs {
    #[arg(long, ignore_case = true, value_parser = method_parser(&Method::ALL))]
    method: Option<Method>,
    /// Migrate this model. Its devices stay enrolled, and those in the captures are added or replaced
    #[arg(long, value_name = "MODEL")]
    from: Option<PathBuf>,
    /// Keep only the devices in the captures
    #[arg(long, requires = "from")]
    only: bool,
    /// Layers to leave alone in fine-tuning, counted from the input [default: all but the last]
    #[arg(long, value_name = "LAYERS", requires = "from")]
    freeze: Option<u32>,
    /// The share of genuine frames that may be refused, such as 0.01
    #[arg(long, value_name = "SHARE")]
    false_alarm_budget: Option<f32>,
    /// The accepted frames that conv-lstm and its counterparts compare with: the paper's M [default: 20]
    #[arg(long, value_name = "FRAMES")]
    window: Option<u32>,
    /// Let those methods retrain themselves after this many accepted frames
    #[arg(long, value_name = "FRAMES")]
    retrain_every: Option<u32>,
    /// For the threshold test, in place of one from the false-alarm budget
    #[arg(long)]
    threshold: Option<f32>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// Trusted captures, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Passes over the frames [default: by their number]
    #[arg(long)]
    epochs: Option<u32>,
    #[arg(long, value_parser = Augmentation::choices(2).map(|choice| choice.0))]
    augment: Option<String>,
    /// Frames that augmentation mixes: SWDA's θ or BSDA's η
    #[arg(long, default_value_t = 2, requires = "augment")]
    neighbours: u32,
    /// Keep each chain's gain, timing and phase, as the papers do. Real radios make these random
    #[arg(long)]
    no_align: bool,
    /// Adam's [default: the paper's]
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    read: ReadArgs,
}

fn method_parser(methods: &[Method]) -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(methods.iter().map(|method| method.name())).try_map(|name| name.parse::<Method>())
}

pub fn train(args: &TrainArgs) -> Result<()> {
    let settings = Settings { method: args.net, epochs: args.common.epochs, ..Settings::default() };
    args.common.learn(Model::new(args.common.adjust(settings)), false)
}

pub fn enroll(args: &EnrollArgs) -> Result<()> {
    let base = args.from.as_deref().map(read_model).transpose()?;
    let mut settings = args.common.adjust(base.as_ref().map(Model::settings).unwrap_or_default());
    settings.method = args.method.unwrap_or(settings.method);
    settings.false_alarm_budget = args.false_alarm_budget.or(settings.false_alarm_budget);
    settings.window = args.window.or(settings.window);
    settings.retrain_every = args.retrain_every.or(settings.retrain_every);
    settings.threshold = args.threshold.or(settings.threshold);
    let model = match base {
        Some(base) => base.with_settings(Settings {
            fine_tuning_epochs: args.common.epochs,
            frozen_layers: args.freeze,
            ..settings
        })?,
        None => Model::new(Settings { epochs: args.common.epochs, ..settings }),
    };
    args.common.learn(model, args.only)
}

impl Common {
    fn adjust(&self, settings: Settings) -> Settings {
        let chosen =
            Augmentation::choices(self.neighbours).into_iter().find(|it| Some(it.0) == self.augment.as_deref());
        Settings {
            learning_rate: self.learning_rate,
            seed: self.seed.unwrap_or(settings.seed),
            align: settings.align && !self.no_align,
            augmentation: chosen.map_or(settings.augmentation, |choice| choice.1),
            ..settings
        }
    }

    fn learn(&self, mut model: Model, drop_known: bool) -> Result<()> {
        model.settings().check()?;
        let inputs = captures::expand(&self.files)?;
        check_not_an_input(&self.output, &inputs)?;
        let output = Output::create(&self.output)?;
        let frames = self.read.read_all(&inputs)?;
        ensure!(!frames.is_empty(), "the captures hold no frames");
        if let Some((known, _)) = model.layouts().next()
            && !frames.iter().any(|frame| model.layouts().any(|(layout, _)| *layout == *frame.layout))
        {
            warn(&format!("nothing carries over: the model has {known}, and the captures {}", frames[0].layout));
        }
        if drop_known {
            model.devices().iter().for_each(|id| model.remove(id));
        }

        let mut learning = Learning::new(model, frames)?;
        let bar = progress::bar("learning", BAR_STEPS as u64);
        while let Some(progress) = learning.step()? {
            bar.set_position((progress.done * BAR_STEPS) as u64);
            if let Some(fit) = progress.fit {
                let (epoch, percent) = (fit.epoch.ceil(), 100.0 * fit.accuracy);
                bar.set_message(format!("epoch {epoch}, loss {:.3}, accuracy {percent:.1}%", fit.loss));
            }
        }
        drop(bar);
        let (model, warnings) = learning.finish()?;
        warnings.iter().for_each(|warning| warn(warning));
        output.write(&model.to_bytes())?;
        for (layout, devices) in model.layouts() {
            let names: Vec<&str> = devices.iter().map(|id| id.as_str()).collect();
            println!("{} on {layout}: {}", model.settings().method, printable(&names.join(", ")));
        }
        Ok(())
    }
}
