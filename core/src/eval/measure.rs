//! What a run can measure, and what it can measure it against.

use serde::{Deserialize, Serialize};

/// A positive is a refused frame. Equations are the TL-PHA paper's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    /// Equation 25: genuine frames accepted.
    AuthenticationRate,
    /// Equation 29: all frames judged rightly. The Conv-LSTM paper calls it accuracy.
    DetectionRate,
    /// Equation 27: spoofed frames refused.
    TruePositiveRate,
    /// Genuine frames refused.
    FalsePositiveRate,
    /// Equation 28, which the paper calls FPR: refused frames that were genuine.
    FalseDiscoveryRate,
    Auc,
    EqualErrorRate,
    /// Equation 26.
    TrainingTime,
    TimePerFrame,
    Loss,
    Amplitude,
    /// The 2D-MV's D.
    Distance,
    /// The 2D-MV's R.
    Correlation,
    Epoch,
    Time,
    Subcarrier,
    WindowFrame,
}

impl Measure {
    pub const RATES: [Self; 5] = [
        Self::AuthenticationRate,
        Self::DetectionRate,
        Self::TruePositiveRate,
        Self::FalsePositiveRate,
        Self::FalseDiscoveryRate,
    ];

    /// Those with one value for a whole test.
    pub(super) fn totals() -> Vec<Self> {
        [&Self::RATES[..], &[Self::Auc, Self::EqualErrorRate, Self::TrainingTime, Self::TimePerFrame]].concat()
    }

    /// Whether a run can follow `self` along `axis`.
    pub(super) fn follows(self, axis: Self) -> bool {
        let of_2d_mv = matches!(self, Self::Distance | Self::Correlation);
        match axis {
            Self::Epoch => self == Self::Loss || Self::RATES.contains(&self),
            Self::Time => of_2d_mv || Self::RATES.contains(&self),
            Self::WindowFrame => of_2d_mv,
            Self::FalsePositiveRate => self == Self::TruePositiveRate,
            Self::Distance => self == Self::Correlation,
            Self::Subcarrier => self == Self::Amplitude,
            _ => false,
        }
    }

    /// Whether it describes the frames, so that no method need learn them.
    pub(super) fn is_feature(self) -> bool {
        matches!(self, Self::Amplitude | Self::Distance | Self::Correlation)
    }

    fn words_and_unit(self) -> (&'static str, &'static str) {
        match self {
            Self::AuthenticationRate => ("authentication rate", "%"),
            Self::DetectionRate => ("detection rate", "%"),
            Self::TruePositiveRate => ("true positive rate", "%"),
            Self::FalsePositiveRate => ("false positive rate", "%"),
            Self::FalseDiscoveryRate => ("false discovery rate (eq. 28)", "%"),
            Self::Auc => ("AUC", "%"),
            Self::EqualErrorRate => ("equal error rate", "%"),
            Self::TrainingTime => ("training time", "s"),
            Self::TimePerFrame => ("time per frame", "µs"),
            Self::Loss => ("training loss", "nats"),
            Self::Amplitude => ("amplitude", ""),
            Self::Distance => ("Euclidean distance", ""),
            Self::Correlation => ("Pearson correlation", ""),
            Self::Epoch => ("epoch", ""),
            Self::Time => ("time", "s"),
            Self::Subcarrier => ("subcarrier", ""),
            Self::WindowFrame => ("frame of the window", ""),
        }
    }

    pub fn unit(self) -> &'static str {
        self.words_and_unit().1
    }

    pub fn label(self) -> String {
        match self.words_and_unit() {
            (words, "") => words.into(),
            (words, unit) => format!("{words}, {unit}"),
        }
    }
}
