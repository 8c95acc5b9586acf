//! The frozen part of a profile: how a frame becomes a likelihood ratio and a template.

use serde::{Deserialize, Serialize};
use tlpha_csi::{Complex32, Frame};

use crate::{
    gallery::{Chain, MODES, Template},
    grid::{Grid, Shape},
    hermitian::{Hermitian, Mode},
};

/// The floor under which alignment is smooth in the frame: near frames get near delays.
pub const ALIGNMENT_FLOOR: f32 = 1.0;
/// Added to every mode's power in the likelihoods: 20 dB below the mean.
const LIKELIHOOD_FLOOR: f32 = 0.01;
/// Modes weaker than this are not lifted any further.
const WHITENING_FLOOR: f32 = 0.15;
/// Modes past this many are taken as noise.
const SIGNAL_MODES: usize = 24;
/// Whitening drops the modes with less than this many times the power of the noise.
const NOISE_MARGIN: f32 = 1.5;
/// With more noise than this (an SNR of about 10 dB), weak paths hide among its modes, so none are dropped.
const NOISY: f32 = 0.1;
/// The device's own blurred covariance counts as this many other devices. Alone, it is the whole background.
const BLURRED_WEIGHT: f32 = 0.3;
/// The weight of the likelihood ratio against the log distance.
const RATIO_WEIGHT: f32 = 0.8;

/// The chains of a frame that a profile looks at.
#[derive(Clone)]
pub struct Sample {
    pub shapes: Vec<Shape>,
    /// Each chain's amplitude. The squares sum to 1, unless all are dead.
    pub levels: Vec<f32>,
}

impl Sample {
    pub fn new(grid: &Grid, frame: &Frame, chains: &[u16]) -> Self {
        let length = frame.layout.subcarriers().len();
        let shape = |&chain: &u16| grid.shape(&frame.values[usize::from(chain) * length..][..length]);
        let (shapes, norms): (Vec<Shape>, Vec<f64>) = chains.iter().map(shape).unzip();
        let total = norms.iter().map(|norm| norm * norm).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
        Self { shapes, levels: norms.iter().map(|norm| (norm / total) as f32).collect() }
    }

    fn live_shapes(&self) -> impl Iterator<Item = &Shape> {
        self.shapes.iter().zip(&self.levels).filter(|(_, level)| **level > 0.0).map(|(shape, _)| shape)
    }

    /// Pooled over the chains, which share a delay profile and a receive filter.
    pub fn covariance(grid: &Grid, samples: &[Self]) -> Hermitian {
        Hermitian::covariance(grid.cells(), samples.iter().flat_map(Self::live_shapes))
    }
}

/// The sum of the other devices' covariances.
pub struct Others {
    pub sum: Hermitian,
    pub count: usize,
}

impl Others {
    /// The covariance expected of strangers to a device with covariance `own`.
    pub fn background(&self, own: &Hermitian) -> Hermitian {
        let mut background = self.sum.clone();
        background.add(&own.blurred(), BLURRED_WEIGHT);
        background.scaled((self.count as f32 + BLURRED_WEIGHT).recip())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Model {
    own: Hermitian,
    background: Hermitian,
    aligner: Hermitian,
    /// Rows that turn an aligned shape into whitened coordinates.
    whitener: Vec<Shape>,
    /// How many of those modes have twice the power of the noise: the paths that the receiver can tell apart.
    pub resolved: u8,
}

impl Model {
    /// Asked once for a device, since a threshold found in one regime is wrong in the other.
    pub fn is_noisy(grid: &Grid, covariance: &Hermitian) -> bool {
        covariance.modes(grid).0.get(SIGNAL_MODES).is_some_and(|mode| mode.power > NOISY)
    }

    pub fn new(grid: &Grid, samples: &[Sample], is_noisy: bool, others: &Others) -> Self {
        let shapes = samples.len() * samples[0].shapes.len();
        let modes = Sample::covariance(grid, samples).modes(grid);
        let effective = modes.effective_count(samples.iter().flat_map(Sample::live_shapes), SIGNAL_MODES);
        let (modes, margin) = if is_noisy { (modes, 1.0) } else { (modes.denoised(effective), NOISE_MARGIN) };
        let own = modes.matrix();
        let background = others.background(&own);
        let mut pooled = background.scaled(0.5);
        pooled.add(&own, 0.5);

        let kept = (shapes / 3).clamp(1, SIGNAL_MODES);
        let own = modes.levelled(kept);
        let modes = pooled.modes(grid).0;
        let noise = modes.get(SIGNAL_MODES).map_or(0.0, |mode| mode.power);
        // Whitening lifts the weak paths, which differ most between positions, and a Wiener factor keeps noise down.
        let row = |Mode { power, vector }: &Mode| {
            let weight =
                (power + WHITENING_FLOOR).sqrt().recip() * (1.0 - margin * noise / power.max(1e-9)).max(0.0).sqrt();
            vector.iter().map(|value| value.conj() * weight).collect()
        };
        Self {
            own: own.precision(LIKELIHOOD_FLOOR),
            background: background.modes(grid).levelled(SIGNAL_MODES).precision(LIKELIHOOD_FLOOR),
            aligner: own.precision(ALIGNMENT_FLOOR),
            whitener: modes.iter().take(MODES).map(row).collect(),
            resolved: modes.iter().take(MODES).filter(|mode| mode.power > 2.0 * noise).count() as u8,
        }
    }

    pub fn is_valid(&self, cells: usize) -> bool {
        [&self.own, &self.background, &self.aligner].iter().all(|matrix| matrix.is_valid(cells))
            && self.whitener.len() <= MODES
            && self.whitener.iter().all(|row| row.len() == cells && row.iter().all(|value| value.norm_sqr() < 1e4))
    }

    /// The log-likelihood ratio of the background to the device, per dimension, each at its own best delay.
    pub fn strangeness(&self, grid: &Grid, sample: &Sample) -> f32 {
        let cost = |precision: &Hermitian, shape: &Shape| precision.fit(grid, shape).value.max(1e-6).ln();
        let ratios = sample.live_shapes().map(|shape| cost(&self.own, shape) - cost(&self.background, shape));
        RATIO_WEIGHT * ratios.sum::<f32>() / sample.shapes.len() as f32
    }

    pub fn template(&self, grid: &Grid, sample: &Sample) -> Template {
        self.whitened(sample.shapes.iter().map(|shape| self.aligner.align(grid, shape)), &sample.levels)
    }

    /// The distance with one frame aligned to the other. Where two delays fit the profile equally well, two frames of
    /// one channel may each take another, and their templates then differ although the frames do not.
    pub fn direct_distance(&self, grid: &Grid, first: &Sample, second: &Sample) -> f32 {
        let aligned: Vec<Shape> = first.shapes.iter().map(|shape| self.aligner.align(grid, shape)).collect();
        let matched = aligned.iter().zip(&second.shapes).map(|(a, b)| Hermitian::matched_filter(a).align(grid, b));
        self.whitened(matched, &second.levels).distance(&self.whitened(aligned.into_iter(), &first.levels))
    }

    fn whitened(&self, aligned: impl Iterator<Item = Shape>, levels: &[f32]) -> Template {
        let chain = |(shape, &level): (Shape, &f32)| {
            let project = |row: &Shape| row.iter().zip(&shape).map(|(a, b)| a * b).sum::<Complex32>();
            Chain::new(self.whitener.iter().map(project), level)
        };
        Template(aligned.zip(levels).map(chain).collect())
    }
}
