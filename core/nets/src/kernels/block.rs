//! Convolution, batch norm, activation and max pool as one operation.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use burn::backend::flex::FlexTensor;

use super::buffer::{Buffer, slice};
use super::convolution::{Convolution, InputGradient};
use super::epilogue::{Affine, Epilogue, Sums, Trace};
use super::extension::Kernel;
use super::split::{Split, share};
use crate::architecture::{Activation, Window};
use crate::layer::{Moments, VARIANCE_FLOOR};

/// What the passes after a convolution cost per value, counted in multiplications.
const EPILOGUE_WORK: usize = 32;

/// Takes an input, a kernel, a gain and a shift, and gives pool(activation(gain x convolution + shift)).
#[derive(Clone, Debug)]
pub(crate) struct Block {
    convolution: Convolution,
    epilogue: Arc<Epilogue>,
    pub threads: bool,
    /// Clones share the packed kernel, so a block and its clones must always be given the same one.
    packed: Arc<OnceLock<Buffer>>,
    /// If given, the convolution is first normalised by the batch's moments, which are left here.
    pub batch_moments: Option<Arc<OnceLock<Moments>>>,
}

/// Everything has padded channels.
#[derive(Debug)]
pub(super) struct Saved {
    convolved: Buffer,
    chosen: Buffer,
    output: FlexTensor,
    mean: Vec<f32>,
    inverse_deviation: Vec<f32>,
    scale: Buffer,
}

fn add_halves(mut halves: Vec<Sums>) -> Sums {
    let mut total = halves.remove(0);
    for (total, sums) in total.iter_mut().zip(halves.iter().flatten()) {
        *total = [total[0] + sums[0], total[1] + sums[1]];
    }
    total
}

impl Block {
    pub fn new(convolution: Convolution, activation: Activation, max_pool: Window) -> Self {
        let epilogue = Arc::new(Epilogue::new(convolution.padded_output(), activation, max_pool));
        Self { convolution, epilogue, threads: false, packed: Arc::default(), batch_moments: None }
    }

    fn split(&self, samples: usize) -> Split {
        let work_per_pixel = (self.convolution.patch_length() + EPILOGUE_WORK) * self.channels();
        Split::new(samples, self.convolution.input.pixels(), work_per_pixel, self.threads)
    }

    /// With the padding.
    fn channels(&self) -> usize {
        self.epilogue.input.channels
    }

    fn padded(&self, values: &[f32]) -> Buffer {
        Buffer::restrided(values, self.convolution.outputs, self.channels())
    }

    fn unpadded(&self, values: &[f32]) -> Buffer {
        Buffer::restrided(values, self.channels(), self.convolution.outputs)
    }

    fn zero_sums(&self, split: Split) -> Vec<Sums> {
        vec![vec![[0.0; 2]; self.channels()]; split.halves()]
    }

    /// The share of the gradient that reaches every input through the batch's mean and variance: a scale and a shift.
    fn spread(&self, saved: &Saved, sums: &Sums, samples: usize) -> (Vec<f32>, Vec<f32>) {
        if self.batch_moments.is_none() {
            return (vec![0.0; self.channels()], vec![0.0; self.channels()]);
        }
        let count = (samples * self.epilogue.input.pixels()) as f64;
        let terms = sums.iter().enumerate().map(|(channel, [slopes, weighted])| {
            let [scale, inverse, mean] =
                [saved.scale[channel], saved.inverse_deviation[channel], saved.mean[channel]].map(f64::from);
            let factor = -scale * inverse * inverse * weighted / count;
            (factor as f32, (-scale * slopes / count - mean * factor) as f32)
        });
        terms.unzip()
    }
}

impl Kernel<4> for Block {
    type Saved = Saved;

    fn forward(&self, [input, kernel, gain, shift]: [&[f32]; 4]) -> (FlexTensor, Saved) {
        let (shape, method, epilogue) = (&self.convolution, self.convolution.method(), &*self.epilogue);
        let samples = input.len() / shape.input.values();
        let split = self.split(samples);
        let packed = self.packed.get_or_init(|| method.pack(shape, kernel));
        let convolve = |piece: &Range<usize>, convolved: &mut [f32]| {
            method.forward(shape, packed, share(input, piece, shape.input.values()), convolved);
        };
        let mut convolved = Buffer::stale(samples * epilogue.input.values());
        let (mut scale, mut shift) = (self.padded(gain), self.padded(shift));
        let (mut mean, mut inverse_deviation) = (vec![0.0; self.channels()], vec![1.0; self.channels()]);

        if let Some(slot) = &self.batch_moments {
            let mut sums = self.zero_sums(split);
            split.run([&mut convolved], &mut sums, |piece, [convolved], sums| {
                convolve(&piece, convolved);
                epilogue.add_powers(convolved, sums);
            });
            let count = (samples * shape.input.pixels()) as f64;
            let mut moments = Moments::default();
            for (channel, [sum, squares]) in add_halves(sums).into_iter().take(shape.outputs).enumerate() {
                let variance = ((squares - sum * sum / count) / count).max(0.0) as f32;
                mean[channel] = (sum / count) as f32;
                inverse_deviation[channel] = (variance + VARIANCE_FLOOR).sqrt().recip();
                scale[channel] *= inverse_deviation[channel];
                shift[channel] -= mean[channel] * scale[channel];
                moments.mean.push(mean[channel]);
                moments.variance.push(variance);
            }
            slot.get_or_init(|| moments);
        }

        let mut output = Buffer::stale(samples * epilogue.output.values());
        let mut chosen = Buffer::stale(if epilogue.pools() { output.len() } else { 0 });
        split.run(
            [&mut convolved, &mut chosen, &mut output],
            &mut [(); 2],
            |piece, [convolved, chosen, output], ()| {
                if self.batch_moments.is_none() {
                    convolve(&piece, convolved);
                }
                epilogue.forward(Affine { scale: &scale, shift: &shift }, convolved, chosen, output);
            },
        );
        let output = output.into_tensor(epilogue.output.batch_shape(samples));
        let result = match shape.outputs == self.channels() {
            true => output.clone(),
            false => self
                .unpadded(slice(&output))
                .into_tensor(epilogue.output.with_channels(shape.outputs).batch_shape(samples)),
        };
        (result, Saved { convolved, chosen, output, mean, inverse_deviation, scale })
    }

    fn backward(
        &self,
        [input, kernel, ..]: [&[f32]; 4],
        saved: &Saved,
        gradient: &[f32],
        to_input: bool,
    ) -> [Buffer; 4] {
        let (shape, method, epilogue) = (&self.convolution, self.convolution.method(), &*self.epilogue);
        let samples = input.len() / shape.input.values();
        let split = self.split(samples);
        let padded_gradient = (shape.outputs != self.channels()).then(|| self.padded(gradient));
        let gradient = padded_gradient.as_deref().unwrap_or(gradient);
        let chosen = if epilogue.pools() { &saved.chosen } else { &saved.convolved };
        let trace = |piece: &Range<usize>| {
            let [chosen, output, gradient] =
                [chosen, slice(&saved.output), gradient].map(|values| share(values, piece, epilogue.output.values()));
            Trace { chosen, output, gradient }
        };

        let mut sums = self.zero_sums(split);
        split.run([], &mut sums, |piece, [], sums| epilogue.add_slopes(trace(&piece), &saved.mean, sums));
        let sums = add_halves(sums);
        let (scale, shift) = &self.spread(saved, &sums, samples);

        let transposed = to_input.then(|| method.pack_transposed(shape, kernel));
        let mut input_gradient = Buffer::stale(if to_input { input.len() } else { 0 });
        let mut halves: Vec<Buffer> = (0..split.halves()).map(|_| Buffer::zeros(method.packed_length(shape))).collect();
        split.run([&mut input_gradient], &mut halves, |piece, [values], packed_gradient| {
            let convolved = share(&saved.convolved, &piece, epilogue.input.values());
            let mut slopes = Buffer::stale(convolved.len());
            epilogue.backward(trace(&piece), &saved.scale, Affine { scale, shift }, convolved, &mut slopes);
            let target = transposed.as_deref().map(|transposed| InputGradient { transposed, values });
            method.backward(shape, share(input, &piece, shape.input.values()), &slopes, packed_gradient, target);
        });
        if let [first, second] = &mut halves[..] {
            first.iter_mut().zip(second.iter()).for_each(|(sum, term)| *sum += term);
        }

        let (gain, shift): (Vec<f32>, Vec<f32>) = (sums.iter().zip(&saved.inverse_deviation))
            .map(|(&[slopes, weighted], inverse)| (weighted as f32 * inverse, slopes as f32))
            .unzip();
        [input_gradient, method.unpack_gradient(shape, &halves[0]), self.unpadded(&gain), self.unpadded(&shift)]
    }
}
