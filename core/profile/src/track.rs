//! Follows a channel through a disturbance, as when someone passes an antenna, at the pace it is seen to move.

use crate::gallery::Template;

/// A step may be this many times the pace.
const GATE: f32 = 2.5;
/// But never more than this, which strangers reach by chance.
const MAX_GATE: f32 = 0.3;
/// How much of the pace each step replaces.
const PACE_RATE: f32 = 0.25;
/// A step counts as at most this many times the distance from the gallery, so a switch of shapes is no movement.
const MAX_STEP_RATIO: f32 = 1.65;
/// The leash: a frame that the frozen likelihoods find stranger than this is neither followed nor adopted.
pub const MAX_STRANGENESS: f32 = 0.6;

/// Only accepted frames move it, so refused ones cannot widen the gate.
#[derive(Clone, Default)]
pub struct Track {
    last: Option<Template>,
    /// The mean of the recent steps.
    pace: f32,
}

impl Track {
    /// At or below 0 if the frame continues the track.
    pub fn score(&self, template: &Template, strangeness: f32) -> f32 {
        let gate = (GATE * self.pace).min(MAX_GATE);
        let step = self.last.as_ref().map_or(f32::INFINITY, |last| (template.distance(last) / gate).ln());
        step.max(strangeness - MAX_STRANGENESS)
    }

    /// `to_gallery` is the log distance from the nearest frame known before.
    pub fn advance(&mut self, template: &Template, to_gallery: f32) {
        let step = match &self.last {
            Some(last) => template.distance(last).min(MAX_STEP_RATIO * to_gallery.exp()),
            None => to_gallery.exp(),
        };
        self.pace += PACE_RATE * (step - self.pace);
        self.last = Some(template.clone());
    }
}
