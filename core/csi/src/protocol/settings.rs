//! How devices are learned. A model keeps the settings that made it.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{OutOfRange, check_range};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&'static str")]
pub enum Method {
    /// Our own: a statistical profile of each device.
    #[default]
    Profile,
    TpNet,
    Cnn2,
    GcNet,
    Vgg7,
    Threshold,
    ConvLstm,
    Cnn,
    Rnn,
    Svm,
    Gmm,
    PcaGmm,
    KltGmm,
}

impl Method {
    pub const ALL: [Self; 13] = [
        Self::Profile,
        Self::TpNet,
        Self::Cnn2,
        Self::GcNet,
        Self::Vgg7,
        Self::Threshold,
        Self::ConvLstm,
        Self::Cnn,
        Self::Rnn,
        Self::Svm,
        Self::Gmm,
        Self::PcaGmm,
        Self::KltGmm,
    ];
    /// The TL-PHA paper's networks, which name the sender of a frame.
    pub const CLASSIFIERS: [Self; 4] = [Self::TpNet, Self::Cnn2, Self::GcNet, Self::Vgg7];

    pub fn name(self) -> &'static str {
        match self {
            Self::Profile => "profile",
            Self::TpNet => "tp-net",
            Self::Cnn2 => "cnn-2",
            Self::GcNet => "gc-net",
            Self::Vgg7 => "vgg-7",
            Self::Threshold => "threshold",
            Self::ConvLstm => "conv-lstm",
            Self::Cnn => "cnn",
            Self::Rnn => "rnn",
            Self::Svm => "svm",
            Self::Gmm => "gmm",
            Self::PcaGmm => "pca-gmm",
            Self::KltGmm => "klt-gmm",
        }
    }

    /// Whether its verdicts depend on the frames that it judged before.
    pub fn adapts(self) -> bool {
        !Self::CLASSIFIERS.contains(&self) && !matches!(self, Self::Cnn | Self::KltGmm)
    }

    pub fn is_network(self) -> bool {
        Self::CLASSIFIERS.contains(&self) || matches!(self, Self::ConvLstm | Self::Cnn | Self::Rnn)
    }

    /// Whether it judges the Conv-LSTM paper's 2D-MV, over a window of accepted frames.
    pub fn has_window(self) -> bool {
        matches!(self, Self::ConvLstm | Self::Rnn | Self::Svm | Self::Gmm | Self::PcaGmm)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no method '{0}'; the methods are {all}", all = Method::ALL.map(Method::name).join(", "))]
pub struct UnknownMethod(String);

impl FromStr for Method {
    type Err = UnknownMethod;

    fn from_str(name: &str) -> Result<Self, UnknownMethod> {
        let known = Self::ALL.into_iter().find(|method| method.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| UnknownMethod(name.into()))
    }
}

impl TryFrom<String> for Method {
    type Error = UnknownMethod;

    fn try_from(name: String) -> Result<Self, UnknownMethod> {
        name.parse()
    }
}

impl From<Method> for &'static str {
    fn from(method: Method) -> Self {
        method.name()
    }
}

impl fmt::Display for Method {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SwdaWeights {
    Uniform,
    Normal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Augmentation {
    #[default]
    None,
    /// Weighted means of θ neighbouring frames.
    Swda { theta: u32, weights: SwdaWeights },
    /// Halves swapped among η neighbouring frames.
    Bsda { eta: u32 },
}

impl Augmentation {
    /// The choices by name, each over `neighbours` frames.
    pub fn choices(neighbours: u32) -> [(&'static str, Self); 4] {
        [
            ("none", Self::None),
            ("swda-uniform", Self::Swda { theta: neighbours, weights: SwdaWeights::Uniform }),
            ("swda-normal", Self::Swda { theta: neighbours, weights: SwdaWeights::Normal }),
            ("bsda", Self::Bsda { eta: neighbours }),
        ]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub method: Method,
    pub seed: u64,
    /// Whether each chain's gain, timing and phase are removed first. Only the papers' presets turn it off.
    pub align: bool,
    /// Passes over the frames. Without it, each method takes what it needs for the amount of data.
    pub epochs: Option<u32>,
    /// The same, for fine-tuning a migrated model.
    pub fine_tuning_epochs: Option<u32>,
    pub augmentation: Augmentation,
    /// Layers left alone in fine-tuning, counted from the input. Without it, all but the last.
    pub frozen_layers: Option<u32>,
    /// The share of genuine frames that may be refused, for methods that set a threshold. Each has its default.
    pub false_alarm_budget: Option<f32>,
    /// Adam's. Without it, each network has its paper's.
    pub learning_rate: Option<f64>,
    /// The Conv-LSTM paper's M.
    pub window: Option<u32>,
    /// A method with a window retrains itself after this many accepted frames.
    pub retrain_every: Option<u32>,
    /// The threshold test's. Without it, each device's comes from the false-alarm budget.
    pub threshold: Option<f32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::default(),
            seed: 0,
            align: true,
            epochs: None,
            fine_tuning_epochs: None,
            augmentation: Augmentation::None,
            frozen_layers: None,
            false_alarm_budget: None,
            learning_rate: None,
            window: None,
            retrain_every: None,
            threshold: None,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), OutOfRange> {
        for epochs in self.epochs.into_iter().chain(self.fine_tuning_epochs) {
            check_range("the number of epochs", epochs, 1.0, 100_000.0)?;
        }
        check_range("the false-alarm budget", self.false_alarm_budget.unwrap_or(0.0), 0.0, 0.5)?;
        self.learning_rate.map_or(Ok(()), |rate| check_range("the learning rate", rate, 1e-7, 1.0))?;
        self.window.map_or(Ok(()), |frames| check_range("the window", frames, 1.0, 1000.0))?;
        self.retrain_every.map_or(Ok(()), |frames| check_range("the frames between retrainings", frames, 50.0, 1e5))?;
        self.threshold.map_or(Ok(()), |threshold| check_range("the threshold", threshold, 0.0, 1e6))?;
        match self.augmentation {
            Augmentation::None => Ok(()),
            Augmentation::Swda { theta, .. } => check_range("SWDA's θ", theta, 2.0, 100.0),
            Augmentation::Bsda { eta } => check_range("BSDA's η", eta, 2.0, 16.0),
        }
    }
}
