//! Convolution that keeps a map's size, by Winograd's method where that fits and by patches otherwise.

use std::marker::PhantomData;

use super::axis::{Axis, Four, Pair, Single, Three};
use super::buffer::Buffer;
use super::lanes::{HALF_GROUP, LANES};
use super::patches::Patches;
use super::winograd::Winograd;
use crate::architecture::Window;
use crate::plan::Extent;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Convolution {
    pub input: Extent,
    pub window: Window,
    pub outputs: usize,
    /// Whether two neighbouring pixels share each group of the output, which then needs no padding.
    paired: bool,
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
    fn unpack_gradient(&self, shape: &Convolution, packed: Buffer) -> Buffer;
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
    /// Pixels are paired if they can be, unless `apart`.
    pub fn new(input: Extent, window: Window, outputs: usize, apart: bool) -> Self {
        Self { input, window, outputs, paired: !apart && outputs == HALF_GROUP && input.width.is_multiple_of(2) }
    }

    /// The pixels in each of `padded_output`'s.
    pub(super) fn span(&self) -> usize {
        1 + usize::from(self.paired)
    }

    pub(super) fn padded_output(&self) -> Extent {
        Extent { width: self.input.width / self.span(), channels: self.outputs.next_multiple_of(LANES), ..self.input }
    }

    /// The number of inputs behind each pixel of `padded_output`.
    pub(super) fn patch_length(&self) -> usize {
        self.window[0] * (self.window[1] + self.span() - 1) * self.input.channels
    }

    pub(super) fn method(&self) -> &'static dyn Method {
        let whole_groups = self.input.channels.is_multiple_of(LANES) && self.outputs.is_multiple_of(LANES);
        match (whole_groups, self.window, self.input.width) {
            (true, [3, 1 | 3], 1) => &Winograd::<Single>(PhantomData),
            (true, [3, 3], 2) => &Winograd::<Pair>(PhantomData),
            (true, [3, 3], width) if Three::products(width) < Four::products(width) => &Winograd::<Three>(PhantomData),
            (true, [3, 3], _) => &Winograd::<Four>(PhantomData),
            _ => &Patches,
        }
    }
}

#[cfg(test)]
mod tests {
    use tlpha_csi::random::{generator, normal};

    use super::*;

    #[test]
    fn pairing_pixels_changes_no_output() {
        let (input, generator) = (Extent { height: 9, width: 6, channels: 3 }, &mut generator(1, 0));
        let mut noise = |length: usize| (0..length).map(|_| normal(generator)).collect::<Vec<f32>>();
        let (values, kernel) = (noise(2 * input.values()), noise(4 * 4 * input.channels * HALF_GROUP));
        let [paired, apart] = [false, true].map(|apart| {
            let shape = Convolution::new(input, [4, 4], HALF_GROUP, apart);
            let mut output = vec![0.0; 2 * shape.padded_output().values()];
            shape.method().forward(&shape, &shape.method().pack(&shape, &kernel), &values, &mut output);
            output
        });
        assert_eq!(paired, *Buffer::restrided(&apart, LANES, HALF_GROUP));
    }
}
