//! Convolution, batch norm, activation and pools as one operation.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use burn::backend::flex::FlexTensor;

use super::buffer::{Buffer, slice};
use super::convolution::{Convolution, InputGradient};
use super::epilogue::{Affine, Epilogue, Sums, Trace};
use super::extension::Kernel;
use super::pool::Pools;
use super::split::{Split, share};
use crate::architecture::POINT;
use crate::layer::{Moments, Pooled, VARIANCE_FLOOR};
use crate::plan::{Extent, LayerPlan};

/// What the passes after a convolution cost per value, counted in multiplications.
const EPILOGUE_WORK: usize = 32;

/// Takes an input, a kernel, a gain and a shift, and gives pools(activation(gain x convolution + shift)).
/// Without batch moments the gain is a constant, and its gradient means nothing.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    convolution: Convolution,
    epilogue: Arc<Epilogue>,
    pools: Arc<Pools>,
    /// If given, the convolution is first normalised by the batch's moments, which are left here.
    pub batch_moments: Option<Arc<OnceLock<Moments>>>,
    pub(super) global_averages: Option<GlobalAverages>,
    threads: bool,
}

/// A block's second output. An operation in burn has only one, so this is another, on the block's first output.
/// That puts its backward pass before the block's, for which it only keeps the gradient.
#[derive(Clone, Debug, Default)]
pub(crate) struct GlobalAverages {
    values: Arc<OnceLock<FlexTensor>>,
    gradient: Arc<OnceLock<Buffer>>,
}

/// What follows the convolution, with padded channels. Those that the layer lacks are empty.
struct Maps {
    /// The inputs that the epilogue's pool chose.
    chosen: Buffer,
    global_averages: Buffer,
    /// The epilogue's output, its maxima and their averages. The last that is not empty is the block's output.
    stages: [Buffer; 3],
}

/// Everything has padded channels.
#[derive(Debug)]
pub(super) struct Saved {
    /// Empty unless batch norm or the epilogue's pool needs it.
    convolved: Buffer,
    chosen: Buffer,
    stages: Vec<FlexTensor>,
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
    pub fn new(plan: &LayerPlan, normalizes: bool, threads: bool) -> Self {
        let spec = &plan.spec;
        // Batch norm and a max pool each tell one pixel from the next.
        let apart = normalizes || spec.max_pool != POINT;
        let convolution = Convolution::new(plan.input(), plan.window(), plan.convolved().channels, apart);
        // The global average is of the unpooled map, so only without one can the max pool precede the activation.
        let (early_pool, late_pool) = if spec.global_average { (POINT, spec.max_pool) } else { (spec.max_pool, POINT) };
        let epilogue = Epilogue::new(convolution.padded_output(), spec.activation, early_pool);
        let activated = plan.input().pooled(early_pool).with_channels(epilogue.output.channels / convolution.span());
        Self {
            convolution,
            epilogue: Arc::new(epilogue),
            pools: Arc::new(Pools::new(activated, spec, late_pool)),
            batch_moments: normalizes.then(Arc::default),
            global_averages: spec.global_average.then(GlobalAverages::default),
            threads,
        }
    }

    fn split(&self, samples: usize, threads: bool) -> Split {
        let work_per_pixel = (self.convolution.patch_length() + EPILOGUE_WORK) * self.channels();
        Split::new(samples, self.epilogue.input.pixels(), work_per_pixel, threads)
    }

    /// With the padding.
    fn channels(&self) -> usize {
        self.epilogue.input.channels
    }

    /// A value for each padded channel, from one for each output.
    fn padded(&self, values: &[f32]) -> Buffer {
        let mut padded = Buffer::restrided(values, self.convolution.outputs, self.channels());
        if self.convolution.span() == 2 {
            padded.copy_within(..values.len(), values.len());
        }
        padded
    }

    /// The reverse of `padded`, for a gradient.
    fn unpadded(&self, slopes: impl Iterator<Item = f32>) -> Buffer {
        let mut sums = Buffer::zeros(self.convolution.outputs);
        for (slope, output) in slopes.take(self.convolution.span() * sums.len()).zip((0..sums.len()).cycle()) {
            sums[output] += slope;
        }
        sums
    }

    fn convolve(&self, packed: &[f32], input: &[f32], piece: &Range<usize>, convolved: &mut [f32]) {
        let shape = &self.convolution;
        shape.method().forward(shape, packed, share(input, piece, shape.input.values()), convolved);
    }

    /// Unless it is `ready`, this first convolves each piece into `convolved`. If that is empty, no piece is kept.
    fn finish(
        &self,
        split: Split,
        [input, packed]: [&[f32]; 2],
        affine: Affine,
        convolved: &mut [f32],
        ready: bool,
    ) -> Maps {
        let (samples, epilogue) = (input.len() / self.convolution.input.values(), &*self.epilogue);
        let mut map = Buffer::stale(samples * epilogue.output.values());
        let mut chosen = Buffer::stale(if epilogue.pools() { map.len() } else { 0 });
        let [mut global, mut maxima, mut averages] = self.pools.lengths().map(|length| Buffer::stale(samples * length));
        let outputs = [convolved, &mut chosen, &mut map, &mut global, &mut maxima, &mut averages];
        split.run(outputs, &mut [(); 2], |piece, [kept, chosen, map, pooled @ ..], ()| {
            let mut passing = Buffer::stale(piece.len() * epilogue.input.values() - kept.len());
            let convolved = if kept.is_empty() { &mut passing } else { kept };
            if !ready {
                self.convolve(packed, input, &piece, convolved);
            }
            epilogue.forward(affine, convolved, chosen, map);
            self.pools.forward(map, pooled);
        });
        Maps { chosen, global_averages: global, stages: [map, maxima, averages] }
    }

    /// The pools' output, or their global averages, without the padding.
    fn output(&self, padded: Buffer, extent: Extent) -> FlexTensor {
        let shape = extent.with_channels(self.convolution.outputs).batch_shape(padded.len() / extent.values());
        padded.into_restrided(extent.channels, self.convolution.outputs).into_tensor(shape)
    }

    fn global_output(&self, padded: Buffer) -> FlexTensor {
        self.output(padded, Extent::vector(self.pools.output.channels))
    }

    /// Fixes the kernel, gain and shift, for inference.
    pub fn fixed(self, kernel: &[f32], gain: &[f32], shift: &[f32]) -> FixedBlock {
        let packed = self.convolution.method().pack(&self.convolution, kernel);
        FixedBlock { packed, scale: self.padded(gain), shift: self.padded(shift), block: self }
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
        let (shape, epilogue, normalizes) = (&self.convolution, &*self.epilogue, self.batch_moments.is_some());
        let samples = input.len() / shape.input.values();
        let (split, packed) = (self.split(samples, self.threads), &*shape.method().pack(shape, kernel));
        let kept_samples = if normalizes || epilogue.pools() { samples } else { 0 };
        let mut convolved = Buffer::stale(kept_samples * epilogue.input.values());
        let (mut scale, mut shift) = (self.padded(gain), self.padded(shift));
        let (mut mean, mut inverse_deviation) = (vec![0.0; self.channels()], vec![1.0; self.channels()]);

        if let Some(slot) = &self.batch_moments {
            let mut sums = self.zero_sums(split);
            split.run([&mut convolved], &mut sums, |piece, [convolved], sums| {
                self.convolve(packed, input, &piece, convolved);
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

        let affine = Affine { scale: &scale, shift: &shift };
        let Maps { chosen, global_averages, stages } =
            self.finish(split, [input, packed], affine, &mut convolved, normalizes);
        if let Some(slot) = &self.global_averages {
            slot.values.get_or_init(|| self.global_output(global_averages));
        }
        let mut stages: Vec<Buffer> = stages.into_iter().filter(|stage| !stage.is_empty()).collect();
        let (extent, last) = (self.pools.output, stages.pop().expect("the epilogue has an output"));
        let last = last.into_tensor(extent.batch_shape(samples));
        let output = match extent.channels == shape.outputs {
            true => last.clone(),
            false => self.output(Buffer::copied(slice(&last)), extent),
        };
        let flat = |stage: Buffer| {
            let length = stage.len();
            stage.into_tensor([length])
        };
        let stages = stages.into_iter().map(flat).chain([last]).collect();
        (output, Saved { convolved, chosen, stages, mean, inverse_deviation, scale })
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
        let (split, normalizes) = (self.split(samples, self.threads), self.batch_moments.is_some());
        let width = self.pools.output.channels;
        let pad = |gradient: &[f32]| Buffer::restrided(gradient, shape.outputs, width);
        let padded_gradient = (shape.outputs != width).then(|| pad(gradient));
        let global_gradient =
            self.global_averages.as_ref().and_then(|slot| slot.gradient.get()).map(|slopes| pad(slopes));
        let gradients = [padded_gradient.as_deref().unwrap_or(gradient), global_gradient.as_deref().unwrap_or(&[])];
        let maps = [slice(&saved.stages[0]), saved.stages.get(1).map_or(&[][..], slice)];
        let chosen = if epilogue.pools() { &saved.chosen } else { &saved.convolved };
        let part = |values, piece: &Range<usize>| share(values, piece, <[f32]>::len(values) / samples);

        // Without pools, the gradient is already that of the epilogue's output.
        let unpooled_length = if self.pools.any() { epilogue.output.values() } else { 0 };
        let unpool = |piece: &Range<usize>, unpooled: &mut [f32]| {
            if !unpooled.is_empty() {
                self.pools.backward(
                    maps.map(|map| part(map, piece)),
                    gradients.map(|slopes| part(slopes, piece)),
                    unpooled,
                );
            }
        };
        let trace = |piece: &Range<usize>| Trace {
            chosen: part(chosen, piece),
            output: part(maps[0], piece),
            gradient: part(gradients[0], piece),
        };

        // Batch norm needs the whole batch's sums first. Otherwise each piece adds its own while it is in cache.
        let mut sums = self.zero_sums(split);
        let mut unpooled = Buffer::stale(if normalizes { samples * unpooled_length } else { 0 });
        if normalizes {
            split.run([&mut unpooled], &mut sums, |piece, [unpooled], sums| {
                unpool(&piece, unpooled);
                epilogue.add_slopes(trace(&piece).or_with(unpooled), &saved.mean, sums);
            });
        }
        let (scale, shift) = &self.spread(saved, &add_halves(sums.clone()), samples);

        let transposed = OnceLock::new();
        let mut input_gradient = Buffer::stale(if to_input { input.len() } else { 0 });
        let mut halves: Vec<_> = sums.into_iter().map(|sums| (sums, None)).collect();
        split.run(
            [&mut input_gradient, &mut unpooled],
            &mut halves,
            |piece, [values, kept], (sums, packed_gradient)| {
                let mut passing = Buffer::stale(piece.len() * unpooled_length - kept.len());
                unpool(&piece, &mut passing);
                let trace = trace(&piece).or_with(kept).or_with(&passing);
                let mut slopes = Buffer::stale(piece.len() * epilogue.input.values());
                if saved.convolved.is_empty() {
                    epilogue.backward_plain(trace, &saved.scale, sums, &mut slopes);
                } else {
                    if !normalizes {
                        epilogue.add_slopes(trace, &saved.mean, sums);
                    }
                    let convolved = share(&saved.convolved, &piece, epilogue.input.values());
                    epilogue.backward(trace, &saved.scale, Affine { scale, shift }, convolved, &mut slopes);
                }
                let packed_gradient = packed_gradient.get_or_insert_with(|| Buffer::zeros(method.packed_length(shape)));
                let transposed = to_input.then(|| &**transposed.get_or_init(|| method.pack_transposed(shape, kernel)));
                let target = transposed.map(|transposed| InputGradient { transposed, values });
                method.backward(shape, share(input, &piece, shape.input.values()), &slopes, packed_gradient, target);
            },
        );
        let (sums, packed_gradients): (Vec<_>, Vec<_>) = halves.into_iter().unzip();
        let packed_gradient = packed_gradients.into_iter().flatten().reduce(Buffer::plus).expect("a batch has a piece");

        let sums = add_halves(sums);
        let gain = (sums.iter().zip(&saved.inverse_deviation)).map(|(sums, inverse)| sums[1] as f32 * inverse);
        let shift = self.unpadded(sums.iter().map(|sums| sums[0] as f32));
        [input_gradient, method.unpack_gradient(shape, packed_gradient), self.unpadded(gain), shift]
    }
}

impl Kernel<1> for GlobalAverages {
    type Saved = ();

    fn forward(&self, _: [&[f32]; 1]) -> (FlexTensor, ()) {
        (self.values.get().expect("the block has run").clone(), ())
    }

    fn backward(&self, _: [&[f32]; 1], (): &(), gradient: &[f32], _: bool) -> [Buffer; 1] {
        self.gradient.get_or_init(|| Buffer::copied(gradient));
        [Buffer::stale(0)]
    }
}

/// A block with its weights, which keeps nothing for a backward pass.
#[derive(Debug)]
pub(crate) struct FixedBlock {
    block: Block,
    packed: Buffer,
    scale: Buffer,
    shift: Buffer,
}

impl FixedBlock {
    pub(super) fn forward(&self, input: &[f32], threads: bool) -> Pooled<FlexTensor> {
        let Self { block, packed, scale, shift } = self;
        let split = block.split(input.len() / block.convolution.input.values(), threads);
        let Maps { global_averages, stages, .. } =
            block.finish(split, [input, packed], Affine { scale, shift }, &mut [], false);
        let last = stages.into_iter().rfind(|stage| !stage.is_empty()).expect("the epilogue has an output");
        (
            block.output(last, block.pools.output),
            (!global_averages.is_empty()).then(|| block.global_output(global_averages)),
        )
    }
}
