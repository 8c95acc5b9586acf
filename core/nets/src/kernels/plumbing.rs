//! Two operations that burn has, but whose general forms would link a megabyte of wasm for every type of number.

use burn::backend::flex::FlexTensor;

use super::buffer::Buffer;
use super::extension::Kernel;

/// Lays each sample's values of one tensor after those of another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Join {
    pub samples: usize,
}

impl Kernel<2> for Join {
    type Saved = ();

    fn forward(&self, inputs: [&[f32]; 2]) -> (FlexTensor, ()) {
        let [first, second] = inputs.map(|input| input.len() / self.samples);
        let mut output = Buffer::stale(self.samples * (first + second));
        for (sample, row) in output.chunks_exact_mut(first + second).enumerate() {
            row[..first].copy_from_slice(&inputs[0][sample * first..][..first]);
            row[first..].copy_from_slice(&inputs[1][sample * second..][..second]);
        }
        (output.into_tensor([self.samples, 1, 1, first + second]), ())
    }

    fn backward(&self, inputs: [&[f32]; 2], (): &(), gradient: &[f32], _: bool) -> [Buffer; 2] {
        let [first, second] = inputs.map(|input| input.len() / self.samples);
        let mut rest = Buffer::stale(inputs[1].len());
        for (rest, row) in rest.chunks_exact_mut(second).zip(gradient.chunks_exact(first + second)) {
            rest.copy_from_slice(&row[first..]);
        }
        [Buffer::restrided(gradient, first + second, first), rest]
    }
}

/// The root of a backward pass: a loss whose gradient is known already. Its value is never read, and is zero.
#[derive(Clone, Debug)]
pub(crate) struct Root {
    pub gradient: Vec<f32>,
}

impl Kernel<1> for Root {
    type Saved = ();

    fn forward(&self, _: [&[f32]; 1]) -> (FlexTensor, ()) {
        (Buffer::zeros(1).into_tensor([1]), ())
    }

    fn backward(&self, _: [&[f32]; 1], (): &(), _: &[f32], _: bool) -> [Buffer; 1] {
        [Buffer::copied(&self.gradient)]
    }
}
