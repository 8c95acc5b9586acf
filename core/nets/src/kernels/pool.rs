//! Pools that stand alone. Windows at the edges hold what is left of the map.

use burn::backend::flex::FlexTensor;
use fearless_simd::f32x8;
use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::epilogue::{Affine, Epilogue, Trace};
use super::extension::Kernel;
use super::lanes::{HALF_GROUP, vectorized};
use super::split::{Split, share};
use crate::architecture::{Activation, Window};
use crate::plan::Extent;

/// What pooling costs per value, counted in multiplications.
const POOL_WORK: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pool {
    pub input: Extent,
    pub window: Window,
    /// The average, or else the maximum.
    pub averages: bool,
    pub threads: bool,
}

impl Pool {
    fn split(&self, samples: usize) -> Split {
        Split::new(samples, self.input.pixels(), POOL_WORK * self.input.channels, self.threads)
    }

    /// A max pool is an epilogue that does nothing else. Gives that, and a one and a zero for each channel.
    fn epilogue(&self) -> (Epilogue, Vec<f32>, Vec<f32>) {
        let channels = self.input.channels;
        (Epilogue::new(self.input, Activation::Identity, self.window), vec![1.0; channels], vec![0.0; channels])
    }

    /// Calls `visit(input, output, pixels, share)` for each row of each window and each half group, with the index
    /// of its first input and of its output, its length, and one input's share of the average.
    #[inline(always)]
    fn for_each_run(&self, samples: usize, mut visit: impl FnMut(usize, usize, usize, f32)) {
        let (Extent { height, width, channels }, [rows, columns]) = (self.input, self.window);
        assert!(channels.is_multiple_of(HALF_GROUP));
        let (output, groups) = (self.input.pooled(self.window), channels / HALF_GROUP);
        for line in 0..samples * output.height {
            let (sample, top) = (line / output.height, line % output.height * rows);
            for column in 0..output.width {
                let (tall, wide) = (rows.min(height - top), columns.min(width - column * columns));
                let share = ((tall * wide) as f32).recip();
                for row in top..top + tall {
                    let first = ((sample * height + row) * width + column * columns) * groups;
                    for group in 0..groups {
                        visit(first + group, (line * output.width + column) * groups + group, wide, share);
                    }
                }
            }
        }
    }

    fn average(&self, input: &[f32], output: &mut [f32]) {
        output.fill(0.0);
        let (samples, groups) = (input.len() / self.input.values(), self.input.channels / HALF_GROUP);
        let (input, output) = (input.as_chunks().0, output.as_chunks_mut().0);
        vectorized!(simd => self.for_each_run(samples, #[inline(always)] |first, target, pixels, share| {
            let mut sum = f32x8::splat(simd, 0.0);
            for pixel in 0..pixels {
                sum += f32x8::load_array_ref(simd, &input[first + pixel * groups]);
            }
            (f32x8::load_array_ref(simd, &output[target]) + sum * share).store_array(&mut output[target]);
        }));
    }

    fn spread_average(&self, gradient: &[f32], input_gradient: &mut [f32]) {
        let (samples, groups) = (input_gradient.len() / self.input.values(), self.input.channels / HALF_GROUP);
        let (gradient, input_gradient) = (gradient.as_chunks().0, input_gradient.as_chunks_mut().0);
        vectorized!(simd => self.for_each_run(samples, #[inline(always)] |first, source, pixels, share| {
            let slope = f32x8::load_array_ref(simd, &gradient[source]) * share;
            for pixel in 0..pixels {
                slope.store_array(&mut input_gradient[first + pixel * groups]);
            }
        }));
    }
}

impl Kernel<1> for Pool {
    /// The maxima.
    type Saved = Buffer;

    fn forward(&self, [input]: [&[f32]; 1]) -> (FlexTensor, Buffer) {
        let (samples, pooled) = (input.len() / self.input.values(), self.input.pooled(self.window));
        let maximum = (!self.averages).then(|| self.epilogue());
        let mut output = Buffer::stale(samples * pooled.values());
        let mut chosen = Buffer::stale(if self.averages { 0 } else { output.len() });
        self.split(samples).run([&mut chosen, &mut output], &mut [(); 2], |piece, [chosen, output], ()| {
            let input = share(input, &piece, self.input.values());
            match &maximum {
                Some((epilogue, scale, shift)) => epilogue.forward(Affine { scale, shift }, input, chosen, output),
                None => self.average(input, output),
            }
        });
        (output.into_tensor(pooled.batch_shape(samples)), chosen)
    }

    fn backward(&self, [input]: [&[f32]; 1], chosen: &Buffer, gradient: &[f32], _: bool) -> [Buffer; 1] {
        let (samples, pooled) = (input.len() / self.input.values(), self.input.pooled(self.window));
        let maximum = (!self.averages).then(|| self.epilogue());
        let mut input_gradient = Buffer::stale(input.len());
        self.split(samples).run([&mut input_gradient], &mut [(); 2], |piece, [input_gradient], ()| {
            let gradient = share(gradient, &piece, pooled.values());
            let Some((epilogue, ones, zeros)) = &maximum else { return self.spread_average(gradient, input_gradient) };
            let (chosen, input) = (share(chosen, &piece, pooled.values()), share(input, &piece, self.input.values()));
            let (trace, spread) = (Trace { chosen, output: chosen, gradient }, Affine { scale: zeros, shift: zeros });
            epilogue.backward(trace, ones, spread, input, input_gradient);
        });
        [input_gradient]
    }
}
