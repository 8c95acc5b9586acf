//! The frozen part of a profile: how a frame becomes a likelihood ratio and a template.

use serde::{Deserialize, Serialize};
use tlpha_csi::{Complex32, Frame};

use crate::{
    gallery::{Chain, MODES, Template},
    grid::{Grid, Shape},
    hermitian::{Hermitian, Mode},
    tune,
};

/// The floor under which alignment is smooth in the frame: near frames get near delays.
pub const ALIGNMENT_FLOOR: f32 = 1.0;

/// The chains of a frame that a profile looks at.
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

#[derive(Clone, Serialize, Deserialize)]
pub struct Model {
    own: Hermitian,
    background: Hermitian,
    aligner: Hermitian,
    /// Rows that turn an aligned shape into whitened coordinates.
    whitener: Vec<Shape>,
}

impl Model {
    pub fn new(grid: &Grid, samples: &[Sample], others: &Others) -> Self {
        let own = Sample::covariance(grid, samples);
        let mut background = others.sum.clone();
        background.add(&own.blurred(), tune!("nu", 0.3));
        let background = background.scaled((others.count as f32 + tune!("nu", 0.3)).recip());
        let own_share = tune!("os", 0.5);
        let mut pooled = background.scaled(1.0 - own_share);
        pooled.add(&own, own_share);

        let shapes = samples.len() * samples[0].shapes.len();
        let kept = (shapes / 3).clamp(1, tune!("keep", 24.0) as usize);
        let own = own.modes(grid).levelled(kept);
        let modes = pooled.modes(grid).0;
        let noise = modes.get(tune!("nr", 24.0) as usize).map_or(0.0, |mode| mode.power) * tune!("nw", 0.0);
        let row = |Mode { power, vector }: &Mode| {
            let weight = (power + tune!("wf", 0.3)).sqrt().recip() * (1.0 - noise / power.max(1e-9)).max(0.0).sqrt();
            vector.iter().map(|value| value.conj() * weight).collect()
        };
        Self {
            own: own.precision(tune!("fl", 0.01)),
            background: background.modes(grid).levelled(tune!("keep", 24.0) as usize).precision(tune!("fl", 0.01)),
            aligner: own.precision(tune!("af", ALIGNMENT_FLOOR)),
            whitener: modes.iter().take(MODES).map(row).collect(),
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
        tune!("w", 0.8) * ratios.sum::<f32>() / sample.shapes.len() as f32
    }

    pub fn template(&self, grid: &Grid, sample: &Sample) -> Template {
        let chain = |(shape, &level): (&Shape, &f32)| {
            let aligned = self.aligner.align(grid, shape);
            let project = |row: &Shape| row.iter().zip(&aligned).map(|(a, b)| a * b).sum::<Complex32>();
            Chain::new(self.whitener.iter().map(project), level)
        };
        Template(sample.shapes.iter().zip(&sample.levels).map(chain).collect())
    }
}
