//! Convolution as one matrix product, on a copy of each output's inputs (im2col). A one-pixel window needs no copy.

use std::ops::Range;

use super::buffer::Buffer;
use super::convolution::{Convolution, InputGradient, Method};
use super::lanes::LANES;
use super::matrix::{Matrix, transpose_padded};
use crate::architecture::POINT;
use crate::plan::Extent;

pub(super) struct Patches;

/// One place in the window. Over a stack of maps laid end to end, it reads the pixels shifted by a fixed amount.
struct Tap {
    /// The outputs for which the shifted pixel is in the stack, and the first such pixel.
    outputs: Range<usize>,
    first_input: usize,
    /// The rows and the columns of each map for which it reads padding instead.
    padding: [Range<usize>; 2],
}

impl Tap {
    fn all(shape: &Convolution, pixels: usize) -> impl Iterator<Item = Self> {
        let (Extent { height, width, .. }, [rows, columns]) = (shape.input, shape.window);
        let offset = |tap: usize, taps: usize| tap as isize - (taps as isize - 1) / 2;
        let padding = |offset: isize, length: usize| {
            let count = offset.unsigned_abs().min(length);
            if offset < 0 { 0..count } else { length - count..length }
        };
        (0..rows * columns).map(move |tap| {
            let (down, across) = (offset(tap / columns, rows), offset(tap % columns, columns));
            let shift = down * width as isize + across;
            let lost = shift.unsigned_abs().min(pixels);
            let (outputs, first_input) = if shift < 0 { (lost..pixels, 0) } else { (0..pixels - lost, lost) };
            Self { outputs, first_input, padding: [padding(down, height), padding(across, width)] }
        })
    }

    /// Calls `visit` with each output that reads padding. These include all that are outside `outputs`.
    fn for_each_padded(&self, map: Extent, pixels: usize, mut visit: impl FnMut(usize)) {
        let [rows, columns] = &self.padding;
        for corner in (0..pixels).step_by(map.pixels()) {
            (corner + rows.start * map.width..corner + rows.end * map.width).for_each(&mut visit);
            for column in columns.clone() {
                (0..map.height).for_each(|row| visit(corner + row * map.width + column));
            }
        }
    }
}

impl Patches {
    fn with_matrix(shape: &Convolution, input: &[f32], work: impl FnOnce(Matrix)) {
        let (channels, length) = (shape.input.channels, shape.patch_length());
        let pixels = input.len() / channels;
        if shape.window == POINT {
            return work(Matrix::new(input, pixels, length));
        }
        // Stored transposed, so that each tap is one long copy. The spare line keeps taps from sharing a cache set.
        let stride = pixels + LANES;
        let mut patches = Buffer::stale(length * stride);
        for (tap, planes) in Tap::all(shape, pixels).zip(patches.chunks_exact_mut(channels * stride)) {
            let source = &input[tap.first_input * channels..][..tap.outputs.len() * channels];
            for (channel, plane) in planes.chunks_exact_mut(stride).enumerate() {
                let target = &mut plane[tap.outputs.clone()];
                if channels == 1 {
                    target.copy_from_slice(source);
                } else {
                    target.iter_mut().zip(source.chunks_exact(channels)).for_each(|(to, from)| *to = from[channel]);
                }
                tap.for_each_padded(shape.input, pixels, |pixel| plane[pixel] = 0.0);
            }
        }
        work(Matrix::strided(&patches, length, pixels, stride).transposed());
    }

    /// Sums the patches' gradients, which lie `[pixel][tap][channel]`, into the input's.
    fn fold(shape: &Convolution, patches: &mut [f32], stride: usize, input: &mut [f32]) {
        let (channels, pixels) = (shape.input.channels, patches.len() / stride);
        input.fill(0.0);
        for (index, tap) in Tap::all(shape, pixels).enumerate() {
            let place = |pixel: usize| pixel * stride + index * channels..pixel * stride + (index + 1) * channels;
            tap.for_each_padded(shape.input, pixels, |pixel| patches[place(pixel)].fill(0.0));
            for (pixel, sums) in tap.outputs.zip(input[tap.first_input * channels..].chunks_exact_mut(channels)) {
                sums.iter_mut().zip(&patches[place(pixel)]).for_each(|(sum, slope)| *sum += slope);
            }
        }
    }
}

impl Method for Patches {
    fn packed_length(&self, shape: &Convolution) -> usize {
        shape.patch_length() * shape.padded_output().channels
    }

    fn pack(&self, shape: &Convolution, kernel: &[f32]) -> Buffer {
        Buffer::restrided(kernel, shape.outputs, shape.padded_output().channels)
    }

    fn pack_transposed(&self, shape: &Convolution, kernel: &[f32]) -> Buffer {
        transpose_padded(kernel, shape.patch_length(), shape.outputs)
    }

    fn unpack_gradient(&self, shape: &Convolution, packed: &[f32]) -> Buffer {
        Buffer::restrided(packed, shape.padded_output().channels, shape.outputs)
    }

    fn forward(&self, shape: &Convolution, packed: &[f32], input: &[f32], output: &mut [f32]) {
        let kernel = Matrix::new(packed, shape.patch_length(), shape.padded_output().channels);
        Self::with_matrix(shape, input, |patches| patches.multiply(kernel, output));
    }

    fn backward(
        &self,
        shape: &Convolution,
        input: &[f32],
        gradient: &[f32],
        packed_gradient: &mut [f32],
        input_gradient: Option<InputGradient>,
    ) {
        let (pixels, outputs) = (input.len() / shape.input.channels, shape.padded_output().channels);
        let gradient = Matrix::new(gradient, pixels, outputs);
        Self::with_matrix(shape, input, |patches| patches.transposed().add_product(gradient, packed_gradient));

        let Some(InputGradient { transposed, values }) = input_gradient else { return };
        let stride = shape.patch_length().next_multiple_of(LANES);
        let kernel = Matrix::new(transposed, outputs, stride);
        if shape.window == POINT && stride == shape.input.channels {
            return gradient.multiply(kernel, values);
        }
        let patches = &mut *Buffer::stale(pixels * stride);
        gradient.multiply(kernel, patches);
        Self::fold(shape, patches, stride, values);
    }
}
