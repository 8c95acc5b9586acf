//! Whether a few frames come from one channel.

use tlpha_csi::{Complex32, Frame};

use crate::{
    grid::{Grid, Shape, delayed},
    hermitian::Hermitian,
    model::Sample,
    quantile,
};

/// The share of a frame's energy by which two channels may differ, noise aside.
const MAX_DIFFERENCE: f32 = 0.02;
/// With less in common than this, two frames are mostly noise and show nothing.
const MIN_EXPLAINED: f32 = 0.3;

/// The antennas' levels must be this much alike, which leaves room for ±3 dB on each.
const MIN_LEVEL_OVERLAP: f32 = 0.8;

/// Whether every frame matches the middle one, up to noise and each chain's gain, phase and timing.
///
/// No frames, an unusable frame or a mix of layouts do not agree. Nor do the shapes of a device that switches
/// antennas, or frames of a channel that fades between them.
pub fn agree(frames: &[Frame]) -> bool {
    let Some(middle) = frames.get(frames.len() / 2) else { return false };
    if !frames.iter().all(|frame| frame.layout == middle.layout && frame.is_usable()) {
        return false;
    }
    let grid = Grid::new(&middle.layout);
    let chains: Vec<u16> = (0..middle.layout.chains() as u16).collect();
    let reference = Sample::new(&grid, middle, &chains);
    let filters: Vec<Hermitian> = reference.shapes.iter().map(Hermitian::matched_filter).collect();
    let compare = |frame: &Frame| {
        let sample = Sample::new(&grid, frame, &chains);
        let total: f32 = sample.levels.iter().zip(&reference.levels).map(|(a, b)| a * b).sum();
        if total < MIN_LEVEL_OVERLAP {
            return (0.0, 1.0);
        }
        let (mut explained, mut difference) = (0.0, Complex32::ZERO);
        for (chain, shape) in sample.shapes.iter().enumerate() {
            let fit = filters[chain].fit(&grid, shape);
            let weight = sample.levels[chain] * reference.levels[chain] / total;
            explained -= weight * fit.value;
            difference += weight * smooth_residual(&grid, &delayed(shape, fit.slope), &reference.shapes[chain]);
        }
        (explained, difference.norm())
    };
    let comparisons: Vec<(f32, f32)> = frames.iter().map(compare).collect();
    // In a steady channel, one frame that stands out from the rest is enough.
    let usual = quantile(comparisons.iter().map(|&(_, difference)| difference), 0.6);
    let limit = (MAX_DIFFERENCE / 5.0 + 5.0 * usual).min(MAX_DIFFERENCE);
    comparisons.iter().all(|&(explained, difference)| {
        explained >= MIN_EXPLAINED && difference <= limit + noise_allowance(&grid, explained)
    })
}

/// The part of the difference that neighbouring cells share. Noise has none on average, and a channel nearly all.
fn smooth_residual(grid: &Grid, shape: &Shape, reference: &Shape) -> Complex32 {
    let overlap: Complex32 = shape.iter().zip(reference).map(|(a, b)| a * b.conj()).sum();
    let turn = Complex32::cis(overlap.arg());
    let residual = |cell: usize| shape[cell] - turn * reference[cell];
    grid.occupied.windows(2).map(|pair| residual(pair[0]) * residual(pair[1]).conj()).sum()
}

/// Three standard deviations of that sum, if all that is unexplained were noise.
fn noise_allowance(grid: &Grid, explained: f32) -> f32 {
    3.0 * (1.0 - explained).clamp(0.0, 0.5) / (grid.occupied.len() as f32).sqrt()
}
