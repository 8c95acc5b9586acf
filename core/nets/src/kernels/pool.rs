//! The pools that follow a block's activation, run on each piece while it is in cache.
//! Windows at the edges hold what is left of the map.

use fearless_simd::f32x8;
use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::epilogue::{Affine, Epilogue, Trace};
use super::lanes::{HALF_GROUP, vectorized};
use crate::architecture::{Activation, LayerSpec, POINT, WHOLE_MAP, Window};
use crate::plan::Extent;

/// The global average of a map, and beside that its max pool and then its average pool. Each may be absent.
#[derive(Debug)]
pub(super) struct Pools {
    pub output: Extent,
    global: Option<Average>,
    maximum: Option<Maximum>,
    average: Option<Average>,
}

/// An epilogue that does nothing but pool.
#[derive(Debug)]
struct Maximum {
    epilogue: Epilogue,
    ones: Vec<f32>,
    zeros: Vec<f32>,
}

#[derive(Debug)]
pub(super) struct Average {
    pub input: Extent,
    pub window: Window,
}

impl Pools {
    /// Takes the pools of `spec`, but with `max_pool` for its own.
    pub fn new(input: Extent, spec: &LayerSpec, max_pool: Window) -> Self {
        let (maxima, window) = (input.pooled(max_pool), spec.average_pool);
        Self {
            output: maxima.pooled(window),
            global: spec.global_average.then_some(Average { input, window: WHOLE_MAP }),
            maximum: (max_pool != POINT).then(|| Maximum {
                epilogue: Epilogue::new(input, Activation::Identity, max_pool),
                ones: vec![1.0; input.channels],
                zeros: vec![0.0; input.channels],
            }),
            average: (window != POINT).then_some(Average { input: maxima, window }),
        }
    }

    pub fn any(&self) -> bool {
        self.global.is_some() || self.maximum.is_some() || self.average.is_some()
    }

    /// The values in one sample's global averages, maxima and averages.
    pub fn lengths(&self) -> [usize; 3] {
        [
            self.global.as_ref().map_or(0, |_| self.output.channels),
            self.maximum.as_ref().map_or(0, |maximum| maximum.epilogue.output.values()),
            self.average.as_ref().map_or(0, |_| self.output.values()),
        ]
    }

    pub fn forward(&self, map: &[f32], [global_averages, maxima, averages]: [&mut [f32]; 3]) {
        if let Some(global) = &self.global {
            global.forward(map, global_averages);
        }
        if let Some(Maximum { epilogue, ones, zeros }) = &self.maximum {
            epilogue.forward(Affine { scale: ones, shift: zeros }, map, &mut Buffer::stale(maxima.len()), maxima);
        }
        if let Some(average) = &self.average {
            average.forward(if maxima.is_empty() { map } else { maxima }, averages);
        }
    }

    /// Writes the map's gradient, from that of the output and of the global averages.
    pub fn backward(&self, [map, maxima]: [&[f32]; 2], [gradient, global_gradient]: [&[f32]; 2], target: &mut [f32]) {
        match (&self.maximum, &self.average) {
            (None, None) => target.copy_from_slice(gradient),
            (None, Some(average)) => average.backward(gradient, false, target),
            (Some(Maximum { epilogue, ones, zeros }), average) => {
                let spread = average.as_ref().map(|average| {
                    let mut spread = Buffer::stale(maxima.len());
                    average.backward(gradient, false, &mut spread);
                    spread
                });
                let trace = Trace { chosen: maxima, output: maxima, gradient: spread.as_deref().unwrap_or(gradient) };
                epilogue.backward(trace, ones, Affine { scale: zeros, shift: zeros }, map, target);
            }
        }
        if let Some(global) = self.global.as_ref().filter(|_| !global_gradient.is_empty()) {
            global.backward(global_gradient, true, target);
        }
    }
}

impl Average {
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

    pub fn forward(&self, input: &[f32], output: &mut [f32]) {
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

    /// Overwrites the input's gradient, unless it `adds` to it.
    fn backward(&self, gradient: &[f32], adds: bool, input_gradient: &mut [f32]) {
        let (samples, groups) = (input_gradient.len() / self.input.values(), self.input.channels / HALF_GROUP);
        let (gradient, input_gradient) = (gradient.as_chunks().0, input_gradient.as_chunks_mut().0);
        vectorized!(simd => self.for_each_run(samples, #[inline(always)] |first, source, pixels, share| {
            let slope = f32x8::load_array_ref(simd, &gradient[source]) * share;
            for pixel in 0..pixels {
                let target = &mut input_gradient[first + pixel * groups];
                (if adds { f32x8::load_array_ref(simd, target) + slope } else { slope }).store_array(target);
            }
        }));
    }
}
