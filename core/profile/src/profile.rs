//! One device's profile: judging a frame, and following the channel.

use serde::{Deserialize, Serialize};
use tlpha_csi::{Complex32, Frame, Layout};

use crate::{
    Decision, Outcome,
    gallery::{Balance, Template},
    grid::Grid,
    hermitian::Hermitian,
    model::{Model, Sample},
    stream::{Heard, Stream},
    track::MAX_STRANGENESS,
};

/// Of a larger array, this many chains are used.
pub const MAX_CHAINS: usize = 8;
/// Templates of accepted frames, kept beside the enrolled ones.
const MAX_ADOPTED: usize = 32;
/// A larger frame is thinned to this many values for drawing.
const MAX_DRAWN_VALUES: usize = 2048;
/// How much of the drift figure each accepted frame replaces.
const DRIFT_RATE: f32 = 0.02;
/// Drift is counted in units of the room under the threshold, or this much where there is less.
const MIN_DRIFT_UNIT: f32 = 1.0;
/// This far below the largest step, in log distance, a frame repeats its match.
const REDUNDANT: f32 = 2.0;

/// What enrolment measured on frames later than those it learned from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Limits {
    /// The median score of genuine frames. It lies below the threshold.
    pub usual: f32,
    pub threshold: f32,
    /// The largest log distance at which an accepted frame is adopted.
    pub step: f32,
    /// The largest log distance from one frame to the next that is no jump. None where fading hides every jump.
    pub jump: Option<f32>,
    /// Where the channel is too flat for its shape to tell.
    pub balance: Option<BalanceLimits>,
    /// Longer than this without an accepted frame, the profile may have lost its device.
    pub silence_s: f64,
}

/// The limits on the pattern over the antennas.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct BalanceLimits {
    pub kind: Balance,
    /// The largest distance from the gallery.
    pub limit: f32,
    /// The largest distance from one frame to the next that is no jump.
    pub jump: f32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Profile {
    pub chains: Vec<u16>,
    /// The background for devices enrolled later.
    pub covariance: Hermitian,
    pub model: Model,
    pub limits: Limits,
    /// Enrolled frames. They are never replaced, so no attacker can push the device out.
    pub anchors: Vec<Template>,
    /// Least recently matched first.
    pub adopted: Vec<Template>,
    pub drift: f32,
    pub drawn: Vec<Complex32>,
    #[serde(skip)]
    pub stream: Stream,
}

impl Profile {
    pub fn is_valid(&self, layout: &Layout, grid: &Grid) -> bool {
        let Limits { usual, threshold, step, jump, balance, silence_s } = self.limits;
        let [balance_limit, balance_jump] = balance.map_or([1.0; 2], |it| [it.limit, it.jump]);
        (1..=MAX_CHAINS).contains(&self.chains.len())
            && self.chains.iter().all(|&chain| usize::from(chain) < layout.chains())
            && self.covariance.is_valid(grid.cells())
            && self.model.is_valid(grid.cells())
            && [usual, threshold, step, jump.unwrap_or(0.0), balance_limit, balance_jump, self.drift]
                .iter()
                .all(|value| value.abs() < 1e6)
            && threshold - usual > 1e-3
            && balance_limit > 1e-6
            && silence_s > 0.0
            && self.anchors.len() <= anchor_count(1)
            && self.adopted.len() <= MAX_ADOPTED
            && self.anchors.iter().chain(&self.adopted).all(|template| template.is_valid(self.chains.len()))
            && self.drawn.len() == layout.values_per_frame().div_ceil(drawing_stride(layout))
            && self.drawn.iter().all(|value| value.is_finite())
    }

    /// Whether the profile as enrolled would accept the frame.
    pub fn admits(&self, grid: &Grid, frame: &Frame) -> bool {
        let sample = Sample::new(grid, frame, &self.chains);
        let template = self.model.template(grid, &sample);
        let total = self.model.strangeness(grid, &sample) + template.nearest(&self.anchors).1;
        self.balanced(total - self.limits.threshold, &template, &[]) <= 0.0
    }

    /// The worse of `score` and that of the pattern over the antennas.
    fn balanced(&self, score: f32, template: &Template, adopted: &[Template]) -> f32 {
        let imbalance = self.limits.balance.map_or(f32::MIN, |BalanceLimits { kind, limit, .. }| {
            (template.nearest_balance(&self.anchors, kind).min(template.nearest_balance(adopted, kind)) / limit).ln()
        });
        score.max(imbalance)
    }

    pub fn judge(&mut self, grid: &Grid, frame: &Frame) -> Decision {
        let sample = Sample::new(grid, frame, &self.chains);
        let (strangeness, template) = (self.model.strangeness(grid, &sample), self.model.template(grid, &sample));
        let (_, to_anchor) = template.nearest(&self.anchors);
        let (matched, to_adopted) = template.nearest(&self.adopted);
        let distance = to_anchor.min(to_adopted);
        let Limits { usual, threshold, step, .. } = self.limits;
        let off_track = self.stream.track.score(&template, strangeness);
        let score = self.balanced((strangeness + distance - threshold).min(off_track), &template, &self.adopted);

        if sample.levels.iter().all(|&level| level == 0.0) {
            return Decision::UNJUDGED;
        }
        let heard = Heard { time_s: frame.time_s, sample, template: template.clone() };
        let jumped = self.stream.hear(grid, &self.model, &self.limits, heard);
        if score > 0.0 {
            return self.stream.refuse(&self.limits, score, jumped);
        }

        self.stream.accept();
        self.stream.track.advance(&template, distance);
        self.drawn = thinned(frame);
        let as_enrolled = self.balanced(strangeness + to_anchor - threshold, &template, &[]);
        let drift = 1.0 + as_enrolled / (threshold - usual).max(MIN_DRIFT_UNIT);
        self.drift += DRIFT_RATE * (drift.clamp(0.0, 10.0) - self.drift);
        if to_adopted < to_anchor {
            self.adopted[matched..].rotate_left(1);
        }
        if off_track <= 0.0 || (distance <= step && strangeness <= MAX_STRANGENESS) {
            // A frame that adds little takes the place of its match, so that other shapes are not crowded out.
            if to_adopted < to_anchor && to_adopted <= step - REDUNDANT {
                self.adopted.pop();
            } else if self.adopted.len() == MAX_ADOPTED {
                self.adopted.remove(0);
            }
            self.adopted.push(template);
        }
        Decision { outcome: Outcome::Accept, score, suspect: jumped }
    }

    pub fn expected(&self, layout: &Layout) -> Vec<Complex32> {
        let stride = drawing_stride(layout);
        (0..layout.values_per_frame()).map(|position| self.drawn[position / stride]).collect()
    }
}

/// As many enrolled frames as keep a profile within 200 kB.
pub fn anchor_count(chains: usize) -> usize {
    (480 / chains).min(128)
}

pub fn thinned(frame: &Frame) -> Vec<Complex32> {
    frame.values.iter().step_by(drawing_stride(&frame.layout)).copied().collect()
}

fn drawing_stride(layout: &Layout) -> usize {
    layout.values_per_frame().div_ceil(MAX_DRAWN_VALUES)
}
