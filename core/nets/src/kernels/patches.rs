//! Convolution as one matrix product, whose left operand has a row for each output's inputs. Those are read where
//! they lie in a map with a border of zeros, so that they need no copy each.
//!
//! A pair of pixels is one output with twice the channels, and a window one column wider.

use super::buffer::{Buffer, add};
use super::convolution::{Convolution, InputGradient, Method};
use super::lanes::{HALF_GROUP, LANES, vectorized};
use super::matrix::{Matrix, Right, panels, transposed_panels};
use crate::architecture::POINT;
use crate::plan::Extent;

pub(super) struct Patches;

/// A stack of maps with their borders.
struct Bordered {
    input: Extent,
    map: Extent,
    /// Where the input's first value lies in a map. An even window has more border at the end.
    lead: usize,
    /// Where each output's patch starts.
    corners: Vec<usize>,
    /// Where each of a patch's values lies, from its corner.
    taps: Vec<usize>,
}

impl Bordered {
    fn new(shape: &Convolution, samples: usize) -> Self {
        let (input, [rows, columns], output) = (shape.input, shape.window, shape.padded_output());
        let map = Extent { height: input.height + rows - 1, width: input.width + columns - 1, ..input };
        let (line, step) = (map.width * map.channels, shape.span() * map.channels);
        let mut corners = vec![0; samples * output.pixels()];
        for (sample, corners) in corners.chunks_exact_mut(output.pixels()).enumerate() {
            for (row, corners) in corners.chunks_exact_mut(output.width).enumerate() {
                let first = sample * map.values() + row * line;
                corners.iter_mut().enumerate().for_each(|(column, corner)| *corner = first + column * step);
            }
        }
        let (mut taps, run) = (Vec::with_capacity(shape.patch_length()), shape.patch_length() / rows);
        (0..rows).for_each(|row| taps.extend(row * line..row * line + run));
        Self { input, map, lead: (rows - 1) / 2 * line + (columns - 1) / 2 * map.channels, corners, taps }
    }

    /// Calls `visit` with the start of each line of `samples`, in the input and here, and with its length.
    fn for_each_line(&self, samples: usize, mut visit: impl FnMut(usize, usize, usize)) {
        let (Self { input, map, .. }, length) = (self, self.input.width * self.input.channels);
        // With no border at the sides, a whole map is one line.
        let (lines, length) = if map.width == input.width { (1, input.values()) } else { (input.height, length) };
        for sample in 0..samples {
            for line in 0..lines {
                let here = sample * map.values() + self.lead + line * map.width * map.channels;
                visit(sample * input.values() + line * length, here, length);
            }
        }
    }
}

impl Patches {
    fn with_matrix(shape: &Convolution, input: &[f32], work: &mut dyn FnMut(Matrix)) {
        if shape.window == POINT {
            return work(Matrix::new(input, input.len() / shape.patch_length(), shape.patch_length()));
        }
        let samples = input.len() / shape.input.values();
        let bordered = Bordered::new(shape, samples);
        let mut maps = Buffer::zeros(samples * bordered.map.values());
        let target = &mut *maps;
        // Lines are short, and adding one to zeros is quicker than the call that a copy becomes.
        bordered.for_each_line(samples, |from, to, length| add(&mut target[to..][..length], &input[from..]));
        work(Matrix::gathered(&maps, &bordered.corners, &bordered.taps));
    }

    /// Sums the patches' gradients, `stride` apart, into the input's.
    fn fold(shape: &Convolution, patches: &[f32], stride: usize, input: &mut [f32]) {
        let samples = input.len() / shape.input.values();
        let (bordered, run) = (Bordered::new(shape, samples), shape.patch_length() / shape.window[0]);
        let maps = &mut *Buffer::zeros(samples * bordered.map.values());
        vectorized!(_ => for row in 0..shape.window[0] {
            // From the last patch back, so that each sum takes its taps in order.
            for (corner, patch) in bordered.corners.iter().zip(patches.chunks_exact(stride)).rev() {
                add(&mut maps[corner + bordered.taps[row * run]..][..run], &patch[row * run..]);
            }
        });
        bordered
            .for_each_line(samples, |to, from, length| input[to..][..length].copy_from_slice(&maps[from..][..length]));
    }

    /// For each half group of the kernel, where it lies in a pair's kernel for the left pixel and for the right.
    fn paired_places(shape: &Convolution) -> impl Iterator<Item = [usize; 2]> {
        let channels = shape.input.channels;
        let run = shape.window[1] * channels;
        let left = (0..shape.window[0] * run).map(move |tap| 2 * (tap + tap / run * channels));
        left.map(move |left| [left, left + 2 * channels + 1])
    }

    /// Lays out the kernel of one pixel of the padded output.
    fn lay_out(shape: &Convolution, kernel: &[f32], layout: fn(&[f32], usize, usize) -> Buffer) -> Buffer {
        if shape.span() == 1 {
            return layout(kernel, shape.patch_length(), shape.outputs);
        }
        let mut paired = Buffer::zeros(shape.patch_length() * LANES);
        for (places, weights) in Self::paired_places(shape).zip(kernel.as_chunks::<HALF_GROUP>().0) {
            places.into_iter().for_each(|place| paired.as_chunks_mut().0[place] = *weights);
        }
        layout(&paired, shape.patch_length(), LANES)
    }
}

impl Method for Patches {
    fn packed_length(&self, shape: &Convolution) -> usize {
        shape.patch_length() * shape.padded_output().channels
    }

    fn pack(&self, shape: &Convolution, kernel: &[f32]) -> Buffer {
        Self::lay_out(shape, kernel, panels)
    }

    fn pack_transposed(&self, shape: &Convolution, kernel: &[f32]) -> Buffer {
        Self::lay_out(shape, kernel, transposed_panels)
    }

    fn unpack_gradient(&self, shape: &Convolution, packed: Buffer) -> Buffer {
        if shape.span() == 1 {
            return packed.into_restrided(shape.padded_output().channels, shape.outputs);
        }
        let halves = packed.as_chunks::<HALF_GROUP>().0;
        let mut kernel = Buffer::stale(Self::paired_places(shape).count() * HALF_GROUP);
        for ([left, right], slopes) in Self::paired_places(shape).zip(kernel.as_chunks_mut::<HALF_GROUP>().0) {
            *slopes = std::array::from_fn(|lane| halves[left][lane] + halves[right][lane]);
        }
        kernel
    }

    fn forward(&self, shape: &Convolution, packed: &[f32], input: &[f32], output: &mut [f32]) {
        let kernel = Right::panels(packed, shape.patch_length(), shape.padded_output().channels);
        Self::with_matrix(shape, input, &mut |patches| patches.multiply(kernel, output));
    }

    fn backward(
        &self,
        shape: &Convolution,
        input: &[f32],
        gradient: &[f32],
        packed_gradient: &mut [f32],
        input_gradient: Option<InputGradient>,
    ) {
        let outputs = shape.padded_output().channels;
        let pixels = gradient.len() / outputs;
        let slopes = Right::new(gradient, pixels, outputs);
        Self::with_matrix(shape, input, &mut |patches| patches.transposed().add_product(slopes, packed_gradient));

        let Some(InputGradient { transposed, values }) = input_gradient else { return };
        let stride = shape.patch_length().next_multiple_of(LANES);
        let (gradient, kernel) = (Matrix::new(gradient, pixels, outputs), Right::panels(transposed, outputs, stride));
        if shape.window == POINT && stride == shape.patch_length() {
            return gradient.multiply(kernel, values);
        }
        let patches = &mut *Buffer::stale(pixels * stride);
        gradient.multiply(kernel, patches);
        Self::fold(shape, patches, stride, values);
    }
}
