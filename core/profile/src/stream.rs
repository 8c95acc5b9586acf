//! Tells a second sender from a moving channel, by how each frame follows the ones before it under the same id.

use crate::{
    Decision, Outcome,
    gallery::Template,
    grid::Grid,
    model::{Model, Sample},
    profile::Limits,
    track::Track,
};

/// A frame returns when it is this many times nearer to the frame before last than to the last.
const RETURN: f32 = 2.2;
/// A leap is this many times the recent steps.
const LEAP: f32 = 3.5;
/// A person who passes an antenna seldom starts with a step as large as this.
const MIN_LEAP: f32 = 0.4;
/// The channel is disturbed while its pace is above this share of the least jump.
const DISTURBED: f32 = 0.5;
/// A step of this share of a leap shows that the leap was part of the disturbance.
const RESTLESS: f32 = 1.0 / 3.0;
/// How much of the pace each step replaces.
const PACE_RATE: f32 = 0.25;
/// A channel that glides out of its profile gets this many of the device's silences to glide back.
const GLIDE_SILENCES: f64 = 3.0;

#[derive(Clone)]
pub struct Heard {
    pub time_s: f64,
    pub sample: Sample,
    pub template: Template,
}

/// What is known only within one stream.
#[derive(Clone, Default)]
pub struct Stream {
    pub track: Track,
    /// The last two frames, whatever their verdicts.
    last: Option<Heard>,
    before_last: Option<Template>,
    /// The mean of the recent steps from frame to frame.
    pace: f32,
    last_accepted_s: Option<f64>,
    /// Whether small steps, with no silence between them, lead from the last accepted frame to the last frame.
    unbroken: bool,
    /// A leap out of a disturbed channel. A passer-by goes on in large steps, and a second sender is steady.
    doubtful_leap: Option<f32>,
}

impl Stream {
    /// Whether the frame jumps. A moving channel takes steps of like size, each further from the start. A second
    /// sender makes a leap, or a step that leads back to the frame before last.
    pub fn hear(&mut self, grid: &Grid, model: &Model, limits: &Limits, heard: Heard) -> bool {
        let mut jumped = false;
        match self.last.take().filter(|last| last.time_s <= heard.time_s) {
            None => *self = Self::default(),
            Some(last) => {
                let step = heard.template.distance(&last.template);
                if let Some(least) = limits.jump.map(f32::exp).filter(|&least| step > least) {
                    let is_disturbed = self.pace > DISTURBED * least;
                    let back = self.before_last.as_ref().map_or(1.0, |older| older.distance(&heard.template));
                    let [least_return, least_leap] = [RETURN * back, MIN_LEAP.max(LEAP * self.pace)];
                    let least = least.max(least_return.min(least_leap));
                    if step > least {
                        let step = step.min(model.direct_distance(grid, &last.sample, &heard.sample));
                        jumped = step > least;
                        if jumped && step > least_leap {
                            self.unbroken &= is_disturbed;
                            self.doubtful_leap = Some(step);
                        }
                    }
                }
                // Jumps stay out of the pace, so that a second sender cannot raise it.
                if !jumped {
                    self.pace += PACE_RATE * (step - self.pace);
                    self.doubtful_leap.take_if(|leap| step > RESTLESS * *leap);
                }
                self.unbroken &= limits.jump.is_some() && heard.time_s - last.time_s <= limits.silence_s;
                // In a flat channel, only the antennas show a jump.
                let balance_step = |kind| heard.template.balance_distance(&last.template, kind);
                self.unbroken &= limits.balance.is_none_or(|it| balance_step(it.kind) <= it.jump);
                self.before_last = Some(last.template);
            }
        }
        self.last = Some(heard);
        jumped
    }

    /// The frame just heard was accepted.
    pub fn accept(&mut self) {
        self.last_accepted_s = self.last.as_ref().map(|last| last.time_s);
        (self.unbroken, self.doubtful_leap) = (true, None);
    }

    /// The frame just heard was refused.
    pub fn refuse(&mut self, limits: &Limits, score: f32, jumped: bool) -> Decision {
        let absent_s = self.last.as_ref().zip(self.last_accepted_s).map(|(last, then_s)| last.time_s - then_s);
        let absent_s = absent_s.unwrap_or(f64::INFINITY);
        self.unbroken &= absent_s <= GLIDE_SILENCES * limits.silence_s;
        let outcome = if absent_s <= limits.silence_s { Outcome::Reject } else { Outcome::Unsure };
        Decision { outcome, score, suspect: jumped || !self.unbroken || self.doubtful_leap.is_some() }
    }
}
