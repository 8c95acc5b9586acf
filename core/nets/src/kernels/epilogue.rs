//! What follows a convolution, in one pass each way: a scale and shift per channel, the activation and a max pool.
//!
//! The first two never reorder values but by the scale's sign, so the pool goes first and they see a quarter as many.

use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::lanes::{Group, LANES, activate, get, larger, put, through, vectorized};
use crate::architecture::{Activation, POINT, Window};
use crate::plan::Extent;

/// A pass takes each group through this many pixels before the next group, and so reads memory nearly in order.
const STRIP_PIXELS: usize = 16;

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

impl<'a> Trace<'a> {
    /// With this gradient instead, unless it is empty.
    pub fn or_with(self, gradient: &'a [f32]) -> Self {
        if gradient.is_empty() { self } else { Self { gradient, ..self } }
    }
}

/// Two sums for each channel.
pub(super) type Sums = Vec<[f64; 2]>;

/// The indices of one group in a strip. `StepBy` would divide to find its length.
struct Strip {
    next: usize,
    end: usize,
    step: usize,
}

impl Iterator for Strip {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let index = self.next;
        self.next += self.step;
        (index < self.end).then_some(index)
    }
}

fn add_totals(totals: &[f32], sums: &mut Sums) {
    let (firsts, seconds) = totals.split_at(sums.len());
    for (sums, (&first, &second)) in sums.iter_mut().zip(firsts.iter().zip(seconds)) {
        *sums = [sums[0] + f64::from(first), sums[1] + f64::from(second)];
    }
}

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

    /// Calls `visit(group, indices)` for each group of each strip of `length` values. Lone groups need no strips.
    #[inline(always)]
    fn for_each_strip(&self, length: usize, mut visit: impl FnMut(usize, Strip)) {
        let (groups, end) = (self.groups(), length / LANES);
        let (mut first, strip) = (0, if groups == 1 { end } else { STRIP_PIXELS * groups });
        while first < end {
            for group in 0..groups {
                visit(group, Strip { next: first + group, end: end.min(first + strip), step: groups });
            }
            first += strip;
        }
    }

    /// Sums two terms for each channel in f32, pixel after pixel. `terms` takes the group and the index.
    #[inline(always)]
    fn total<S: Simd>(&self, simd: S, length: usize, mut terms: impl FnMut(usize, usize) -> [Group<S>; 2]) -> Buffer {
        let mut totals = Buffer::zeros(2 * self.input.channels);
        let (firsts, seconds) = totals.split_at_mut(self.input.channels);
        self.for_each_strip(
            length,
            #[inline(always)]
            |group, strip| {
                let (mut first, mut second) = (get(simd, firsts, group), get(simd, seconds, group));
                for index in strip {
                    let terms = terms(group, index);
                    (first, second) = (first + terms[0], second + terms[1]);
                }
                put(firsts, group, first);
                put(seconds, group, second);
            },
        );
        totals
    }

    /// Adds each channel's sum and sum of squares. Summing about the first pixel keeps f32 accurate.
    pub fn add_powers(&self, input: &[f32], sums: &mut Sums) {
        let totals = vectorized!(simd => self.total(simd, input.len(), #[inline(always)] |group, index| {
            let offset = get(simd, input, index) - get(simd, input, group);
            [offset, offset * offset]
        }));
        let (channels, pixels) = (self.input.channels, (input.len() / self.input.channels) as f64);
        for (channel, sums) in sums.iter_mut().enumerate() {
            let [pivot, first, second] = [input[channel], totals[channel], totals[channels + channel]].map(f64::from);
            sums[0] += first + pivot * pixels;
            sums[1] += second + pivot * (2.0 * first + pivot * pixels);
        }
    }

    /// Writes the outputs and, if there is a pool, the input that each came from.
    pub fn forward(&self, affine: Affine, input: &[f32], chosen: &mut [f32], output: &mut [f32]) {
        let (groups, activation) = (self.groups(), self.activation);
        if !self.pools() {
            return vectorized!(simd => self.for_each_strip(input.len(), #[inline(always)] |group, strip| {
                let (scale, shift) = (get(simd, affine.scale, group), get(simd, affine.shift, group));
                for index in strip {
                    put(output, index, activate(simd, activation, get(simd, input, index) * scale + shift));
                }
            }));
        }
        let mut index = 0;
        vectorized!(simd => for input in input.chunks_exact(self.input.values()) {
            for window in &self.windows {
                for group in 0..groups {
                    let (scale, shift) = (get(simd, affine.scale, group), get(simd, affine.shift, group));
                    let sign = Group::splat(simd, 1.0).copysign(scale);
                    let mut best = get(simd, input, window[0] + group) * sign;
                    for pixel in &window[1..] {
                        best = larger(best, get(simd, input, pixel + group) * sign);
                    }
                    put(chosen, index, best * sign);
                    put(output, index, activate(simd, activation, best * sign * scale + shift));
                    index += 1;
                }
            }
        });
    }

    /// Adds each channel's sum of the gradient before the activation, and of that times the input less `mean`.
    pub fn add_slopes(&self, trace: Trace, mean: &[f32], sums: &mut Sums) {
        let totals = vectorized!(simd => self.total(simd, trace.output.len(), #[inline(always)] |group, index| {
            let slope = self.slope(simd, trace, index);
            [slope, slope * (get(simd, trace.chosen, index) - get(simd, mean, group))]
        }));
        add_totals(&totals, sums);
    }

    /// The whole backward pass where there is no batch norm and no pool. It adds only the first sum.
    pub fn backward_plain(&self, trace: Trace, scale: &[f32], sums: &mut Sums, gradient: &mut [f32]) {
        let totals = vectorized!(simd => self.total(simd, gradient.len(), #[inline(always)] |group, index| {
            let slope = self.slope(simd, trace, index);
            put(gradient, index, slope * get(simd, scale, group));
            [slope, Group::splat(simd, 0.0)]
        }));
        add_totals(&totals, sums);
    }

    /// Writes the input's gradient. `spread` of the input is the share that each gets through the batch's moments.
    pub fn backward(&self, trace: Trace, scale: &[f32], spread: Affine, input: &[f32], gradient: &mut [f32]) {
        if !self.pools() {
            return vectorized!(simd => self.for_each_strip(input.len(), #[inline(always)] |group, strip| {
                let (spread_scale, spread_shift) = (get(simd, spread.scale, group), get(simd, spread.shift, group));
                let scale = get(simd, scale, group);
                for index in strip {
                    let shared = get(simd, input, index) * spread_scale + spread_shift;
                    put(gradient, index, shared + self.slope(simd, trace, index) * scale);
                }
            }));
        }
        let (groups, length, mut index) = (self.groups(), self.input.values(), 0);
        vectorized!(simd => for (input, gradient) in input.chunks_exact(length).zip(gradient.chunks_exact_mut(length)) {
            for window in &self.windows {
                for group in 0..groups {
                    let (spread_scale, spread_shift) = (get(simd, spread.scale, group), get(simd, spread.shift, group));
                    let (zero, chosen) = (Group::splat(simd, 0.0), get(simd, trace.chosen, index));
                    let mut slope = self.slope(simd, trace, index) * get(simd, scale, group);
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
                    index += 1;
                }
            }
        });
    }

    #[inline(always)]
    fn slope<S: Simd>(&self, simd: S, trace: Trace, index: usize) -> Group<S> {
        through(simd, self.activation, get(simd, trace.gradient, index), get(simd, trace.output, index))
    }
}
