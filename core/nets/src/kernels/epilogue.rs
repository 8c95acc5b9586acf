//! What follows a convolution, in one pass each way: a scale and shift per channel, the activation and a max pool.
//!
//! The first two never reorder values but by the scale's sign, so the pool goes first and they see a quarter as many.

use fearless_simd::prelude::*;

use super::lanes::{Group, LANES, activate, get, larger, put, through, vectorized};
use crate::architecture::{Activation, POINT, Window};
use crate::plan::Extent;

#[derive(Debug)]
pub(super) struct Epilogue {
    pub input: Extent,
    pub output: Extent,
    activation: Activation,
    /// For each output pixel, the first group of each pixel in its window. Edge windows repeat pixels.
    /// Empty when there is no pool.
    windows: Vec<[usize; 4]>,
}

/// `scale` x value + `shift`, by channel.
#[derive(Clone, Copy)]
pub(super) struct Affine<'a> {
    pub scale: &'a [f32],
    pub shift: &'a [f32],
}

/// Whole samples as the forward pass left them, with their output's gradient.
#[derive(Clone, Copy)]
pub(super) struct Trace<'a> {
    /// The input that each output came from.
    pub chosen: &'a [f32],
    pub output: &'a [f32],
    pub gradient: &'a [f32],
}

/// Two sums for each channel.
pub(super) type Sums = Vec<[f64; 2]>;

impl Epilogue {
    pub fn new(input: Extent, activation: Activation, pool: Window) -> Self {
        assert!(input.channels.is_multiple_of(LANES) && pool.iter().all(|length| (1..=2).contains(length)));
        let output = input.pooled(pool);
        let ends = |index: usize, step: usize, length: usize| [index * step, (index * step + step).min(length) - 1];
        let mut windows = Vec::new();
        for row in (0..output.height).filter(|_| pool != POINT) {
            windows.extend((0..output.width).map(|column| {
                let ([top, bottom], [left, right]) =
                    (ends(row, pool[0], input.height), ends(column, pool[1], input.width));
                let pixels = [(top, left), (top, right), (bottom, left), (bottom, right)];
                pixels.map(|(row, column)| (row * input.width + column) * (input.channels / LANES))
            }));
        }
        Self { input, output, activation, windows }
    }

    pub fn pools(&self) -> bool {
        !self.windows.is_empty()
    }

    fn groups(&self) -> usize {
        self.input.channels / LANES
    }

    /// Adds each channel's sum and sum of squares. Summing about the first pixel keeps f32 accurate.
    pub fn add_powers(&self, input: &[f32], sums: &mut Sums) {
        let pixels = input.len() / self.input.channels;
        for (group, sums) in sums.chunks_mut(LANES).enumerate() {
            let [first, second] = vectorized!(simd => {
                let (pivot, mut first) = (get(simd, input, group), Group::splat(simd, 0.0));
                let mut second = first;
                for pixel in 0..pixels {
                    let offset = get(simd, input, pixel * self.groups() + group) - pivot;
                    (first, second) = (first + offset, second + offset * offset);
                }
                [first.to_array(), second.to_array()]
            });
            for (lane, sums) in sums.iter_mut().enumerate() {
                let [pivot, first, second] = [input[group * LANES + lane], first[lane], second[lane]].map(f64::from);
                sums[0] += first + pivot * pixels as f64;
                sums[1] += second + pivot * (2.0 * first + pivot * pixels as f64);
            }
        }
    }

    /// Writes the outputs and, if there is a pool, the input that each came from.
    pub fn forward(&self, affine: Affine, input: &[f32], chosen: &mut [f32], output: &mut [f32]) {
        let (groups, activation) = (self.groups(), self.activation);
        vectorized!(simd => for group in 0..groups {
            let (scale, shift) = (get(simd, affine.scale, group), get(simd, affine.shift, group));
            if !self.pools() {
                for index in (0..input.len() / self.input.channels).map(|pixel| pixel * groups + group) {
                    put(output, index, activate(simd, activation, get(simd, input, index) * scale + shift));
                }
                continue;
            }
            let sign = Group::splat(simd, 1.0).copysign(scale);
            let mut index = group;
            for input in input.chunks_exact(self.input.values()) {
                for window in &self.windows {
                    let mut best = get(simd, input, window[0] + group) * sign;
                    for pixel in &window[1..] {
                        best = larger(best, get(simd, input, pixel + group) * sign);
                    }
                    put(chosen, index, best * sign);
                    put(output, index, activate(simd, activation, best * sign * scale + shift));
                    index += groups;
                }
            }
        });
    }

    /// Adds each channel's sum of the gradient before the activation, and of that times the input less `mean`.
    pub fn add_slopes(&self, trace: Trace, mean: &[f32], sums: &mut Sums) {
        for (group, sums) in sums.chunks_mut(LANES).enumerate() {
            let [first, second] = vectorized!(simd => {
                let (mean, mut first) = (get(simd, mean, group), Group::splat(simd, 0.0));
                let mut second = first;
                for index in (0..trace.output.len() / self.input.channels).map(|pixel| pixel * self.groups() + group) {
                    let slope = self.slope(simd, trace, index);
                    (first, second) = (first + slope, second + slope * (get(simd, trace.chosen, index) - mean));
                }
                [first.to_array(), second.to_array()]
            });
            for (lane, sums) in sums.iter_mut().enumerate() {
                *sums = [sums[0] + f64::from(first[lane]), sums[1] + f64::from(second[lane])];
            }
        }
    }

    /// Writes the input's gradient. `spread` of the input is the share that every input gets through the batch's moments.
    pub fn backward(&self, trace: Trace, scale: &[f32], spread: Affine, input: &[f32], gradient: &mut [f32]) {
        let groups = self.groups();
        vectorized!(simd => for group in 0..groups {
            let (scale, zero) = (get(simd, scale, group), Group::splat(simd, 0.0));
            let (spread_scale, spread_shift) = (get(simd, spread.scale, group), get(simd, spread.shift, group));
            if !self.pools() {
                for index in (0..input.len() / self.input.channels).map(|pixel| pixel * groups + group) {
                    let shared = get(simd, input, index) * spread_scale + spread_shift;
                    put(gradient, index, shared + self.slope(simd, trace, index) * scale);
                }
                continue;
            }
            let mut index = group;
            let length = self.input.values();
            for (input, gradient) in input.chunks_exact(length).zip(gradient.chunks_exact_mut(length)) {
                for window in &self.windows {
                    let (mut slope, chosen) = (self.slope(simd, trace, index) * scale, get(simd, trace.chosen, index));
                    let mut results = [zero; 4];
                    for (result, pixel) in results.iter_mut().zip(window) {
                        // Of equal inputs, the first takes the whole slope.
                        let value = get(simd, input, pixel + group);
                        let taken = value.simd_eq(chosen).select(slope, zero);
                        (*result, slope) = (value * spread_scale + spread_shift + taken, slope - taken);
                    }
                    // Backwards, so that a repeated pixel ends with its first result.
                    for (&result, pixel) in results.iter().zip(window).rev() {
                        put(gradient, pixel + group, result);
                    }
                    index += groups;
                }
            }
        });
    }

    #[inline(always)]
    fn slope<S: Simd>(&self, simd: S, trace: Trace, index: usize) -> Group<S> {
        through(simd, self.activation, get(simd, trace.gradient, index), get(simd, trace.output, index))
    }
}
