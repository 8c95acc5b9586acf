//! The default method: a statistical profile of each device, learned from its genuine frames alone.
//!
//! `docs/default-method.md` describes it, with its measured errors and the attacks it does not stop.

mod agree;
mod gallery;
mod grid;
mod hermitian;
mod incident;
mod learn;
mod model;
mod profile;
mod profiles;
mod stream;
mod threshold;
mod track;

use serde::{Deserialize, Serialize};

pub use agree::agree;
pub use incident::{DriftDetector, Incident, IncidentDetector, IncidentEvent};
pub use profiles::{LoadError, MIN_FRAMES, Profiles};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The most that may be refused of the enrolment's later frames, as a share from 0 to 0.5.
    /// The threshold leaves room beyond that wherever strangers are far away, so real rates are usually lower.
    pub false_alarm_budget: f32,
    /// For the simulated strangers that help to set a threshold when other devices are enrolled.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { false_alarm_budget: 0.05, seed: 0 }
    }
}

impl Settings {
    fn budget(&self) -> f32 {
        let budget = self.false_alarm_budget;
        if budget.is_nan() { Self::default().false_alarm_budget } else { budget.clamp(0.0, 0.5) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Accept,
    /// The frame does not match, and the device was heard a moment ago.
    Reject,
    /// The frame does not match after a silence, so the device may have moved; or it cannot be judged.
    Unsure,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decision {
    pub outcome: Outcome,
    /// Finite, and higher is more suspect. A frame is accepted at or below 0.
    pub score: f32,
    /// What to give an [`IncidentDetector`]. It is also true of an accepted frame that jumps from the one before, as
    /// when two senders take turns, and false while a channel that glided out of the profile may yet glide back.
    pub suspect: bool,
}

impl Decision {
    const UNJUDGED: Self = Self { outcome: Outcome::Unsure, score: 10.0, suspect: true };
}

/// Where the last 50 or so accepted frames lie under the profile as enrolled: 0 like its own, 1 at its threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Drift(pub f32);

impl Drift {
    /// Whether frames now pass only because the profile followed them. Someone who walks past does that too, so give
    /// it to a [`DriftDetector`].
    pub fn is_far(self) -> bool {
        self.0 > 1.0
    }
}

/// The least value that `share` of the values do not exceed. There must be at least one.
fn quantile(values: impl Iterator<Item = f32>, share: f32) -> f32 {
    let mut values: Vec<f32> = values.collect();
    let rank = ((share * values.len() as f32).ceil() as usize).clamp(1, values.len());
    *values.select_nth_unstable_by(rank - 1, f32::total_cmp).1
}

/// At most `count` items at even steps, from the first to the last.
fn spread<T>(items: &[T], count: usize) -> impl ExactSizeIterator<Item = &T> {
    let count = count.min(items.len());
    (0..count).map(move |step| &items[(step as u64 * (items.len() as u64 - 1) / (count as u64 - 1).max(1)) as usize])
}
