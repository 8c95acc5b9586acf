//! Where to draw the line: what the device needs, and where strangers are expected.

use tlpha_csi::random::generator;

use crate::{
    gallery::Template,
    grid::Grid,
    hermitian::Hermitian,
    model::{Model, Others, Sample},
    quantile,
    track::Track,
};

/// About the best score that a stranger reaches where the receiver resolves many paths.
pub const STRANGER_SCORE: f32 = -0.3;
/// Where it resolves few, strangers match by chance: they score lower by this, over the root of the degrees of freedom.
const STRANGER_LUCK: f32 = 5.5;
const SIMULATED_STRANGERS: usize = 100;
/// The share of the simulated strangers' margin that is believed, once there are many other devices.
const TRUST: f32 = 0.8;
/// With this many other devices, half as much is believed.
const HALF_TRUST_DEVICES: f32 = 3.0;

/// A later frame of the enrolment, under a profile of the earlier ones.
pub struct Trial<'a> {
    pub template: &'a Template,
    pub strangeness: f32,
    /// The log distance from the nearest of the earlier half.
    pub to_anchor: f32,
}

/// For each frame, the least threshold at which a profile that follows the channel would have accepted it.
///
/// A frame reached through another needs that one accepted too. So a channel that glides needs no more than a still
/// one, and one that jumps needs room for the jump in every frame after it.
pub fn needs(trials: &[Trial], step: f32) -> Vec<f32> {
    let (mut needs, mut track) = (Vec::<f32>::with_capacity(trials.len()), Track::default());
    for &Trial { template, strangeness, to_anchor } in trials {
        let (mut need, mut nearest) = (strangeness + to_anchor, to_anchor);
        for (earlier, &its_need) in trials.iter().zip(&needs) {
            let distance = template.distance(earlier.template).ln();
            nearest = nearest.min(distance);
            if distance <= step {
                need = need.min(its_need.max(strangeness + distance));
            }
        }
        if let Some(&last_need) = needs.last().filter(|_| track.score(template, strangeness) <= 0.0) {
            need = need.min(last_need);
        }
        track.advance(template, nearest);
        needs.push(need);
    }
    needs
}

/// The score that few strangers get under, by chance alone.
pub fn chance_score(freedom: f32) -> f32 {
    STRANGER_SCORE - STRANGER_LUCK / freedom.sqrt()
}

/// How much further off strangers lie if they are like the other devices, from frames drawn from their covariance.
/// A lone device's background is only a guess, so it earns nothing.
pub fn margin(grid: &Grid, model: &Model, anchors: &[Template], own: &Hermitian, others: &Others, seed: u64) -> f32 {
    if others.count == 0 {
        return 0.0;
    }
    let (modes, chains) = (others.background(own).modes(grid), anchors[0].0.len());
    let random = &mut generator(seed, 0);
    let scores = (0..SIMULATED_STRANGERS).map(|_| {
        let shapes = (0..chains).map(|_| modes.draw(random)).collect();
        let sample = Sample { shapes, levels: vec![(chains as f32).sqrt().recip(); chains] };
        model.strangeness(grid, &sample) + model.template(grid, &sample).nearest(anchors).1
    });
    let count = others.count as f32;
    TRUST * count / (count + HALF_TRUST_DEVICES) * quantile(scores, 0.05).max(0.0)
}
