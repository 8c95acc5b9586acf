//! Convolution that keeps a map's size, by Winograd's method where that fits and by patches otherwise.

use std::marker::PhantomData;

use super::axis::{Four, Pair, Single};
use super::buffer::Buffer;
use super::lanes::LANES;
use super::matrix::{Matrix, transpose_padded};
use super::winograd::Winograd;
use crate::architecture::{POINT, Window};
use crate::plan::Extent;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Convolution {
    pub input: Extent,
    pub window: Window,
    pub outputs: usize,
}

/// Where the input's gradient goes, and the result of `pack_transposed` to compute it with.
pub(super) struct InputGradient<'a> {
    pub transposed: &'a [f32],
    pub values: &'a mut [f32],
}

/// A way to convolve. Inputs are any number of whole samples, and outputs have padded channels.
pub(super) trait Method: Sync {
    fn packed_length(&self, shape: &Convolution) -> usize;
    /// The kernel as `forward` reads it.
    fn pack(&self, shape: &Convolution, kernel: &[f32]) -> Buffer;
    fn pack_transposed(&self, shape: &Convolution, kernel: &[f32]) -> Buffer;
    /// The kernel's gradient, from the packed kernel's.
    fn unpack_gradient(&self, shape: &Convolution, packed: &[f32]) -> Buffer;
    fn forward(&self, shape: &Convolution, packed: &[f32], input: &[f32], output: &mut [f32]);
    /// Adds to `packed_gradient`, and overwrites the input's gradient.
    fn backward(
        &self,
        shape: &Convolution,
        input: &[f32],
        gradient: &[f32],
        packed_gradient: &mut [f32],
        input_gradient: Option<InputGradient>,
    );
}

impl Convolution {
    pub(super) fn padded_output(&self) -> Extent {
        self.input.with_channels(self.outputs.next_multiple_of(LANES))
    }

    /// The number of inputs behind each output.
    pub(super) fn patch_length(&self) -> usize {
        self.window[0] * self.window[1] * self.input.channels
    }

    pub(super) fn method(&self) -> &'static dyn Method {
        let whole_groups = self.input.channels.is_multiple_of(LANES) && self.outputs.is_multiple_of(LANES);
        match (whole_groups, self.window, self.input.width) {
            (true, [3, 1 | 3], 1) => &Winograd::<Single>(PhantomData),
            (true, [3, 3], 2) => &Winograd::<Pair>(PhantomData),
            (true, [3, 3], _) => &Winograd::<Four>(PhantomData),
            _ => &Patches,
        }
    }

    /// Calls `visit(patch offset, input offset, count)` for each run of `count` pixels where one tap reads the map.
    /// Patches lie `[pixel][tap][channel]`, `stride` apart.
    #[inline(always)]
    fn for_each_run(&self, samples: usize, stride: usize, mut visit: impl FnMut(usize, usize, usize)) {
        // A map one wide is a single row, with longer runs.
        let (Extent { height, width, channels }, [rows, columns]) = match (self.input, self.window) {
            (Extent { height, width: 1, channels }, [rows, 1]) => {
                (Extent { height: 1, width: height, channels }, [1, rows])
            }
            other => other,
        };
        let inside = |tap: usize, taps: usize, length: usize| {
            let lead = (taps - 1) / 2;
            (lead.saturating_sub(tap), tap.saturating_sub(lead), length.saturating_sub(tap.abs_diff(lead)))
        };
        for top in (0..samples).map(|sample| sample * height) {
            for tap in 0..rows * columns {
                let (patch_row, input_row, row_count) = inside(tap / columns, rows, height);
                let (patch_column, input_column, count) = inside(tap % columns, columns, width);
                for row in (top..top + row_count).filter(|_| count > 0) {
                    let patch = ((row + patch_row) * width + patch_column) * stride + tap * channels;
                    visit(patch, ((row + input_row) * width + input_column) * channels, count);
                }
            }
        }
    }

    /// Combines, value by value, each tap of each patch with the input that it reads.
    #[inline(always)]
    fn for_each_value(&self, samples: usize, stride: usize, mut visit: impl FnMut(usize, usize)) {
        let channels = self.input.channels;
        self.for_each_run(samples, stride, |patch, input, count| {
            for channel in 0..channels {
                for pixel in 0..count {
                    visit(patch + pixel * stride + channel, input + pixel * channels + channel);
                }
            }
        });
    }
}

/// Copies each output's inputs into a row of a matrix (im2col). A one-pixel window needs no copy.
struct Patches;

impl Patches {
    fn with_matrix(shape: &Convolution, input: &[f32], work: impl FnOnce(Matrix)) {
        let (pixels, length) = (input.len() / shape.input.channels, shape.patch_length());
        if shape.window == POINT {
            return work(Matrix::new(input, pixels, length));
        }
        let patches = &mut *Buffer::zeros(pixels * length);
        shape.for_each_value(input.len() / shape.input.values(), length, |patch, value| patches[patch] = input[value]);
        work(Matrix::new(patches, pixels, length));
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
        Self::with_matrix(shape, input, |patches| patches.add_transposed_product(gradient, packed_gradient));

        let Some(InputGradient { transposed, values }) = input_gradient else { return };
        let stride = shape.patch_length().next_multiple_of(LANES);
        let kernel = Matrix::new(transposed, outputs, stride);
        if stride == shape.input.channels {
            return gradient.multiply(kernel, values);
        }
        let patches = &mut *Buffer::stale(pixels * stride);
        gradient.multiply(kernel, patches);
        values.fill(0.0);
        shape
            .for_each_value(input.len() / shape.input.values(), stride, |patch, value| values[value] += patches[patch]);
    }
}
