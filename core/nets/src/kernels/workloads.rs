//! Each kernel alone, at a size that the papers' networks give it, for the `kernels` example.
//!
//! A convolution is credited with the operations of its definition, so Winograd's method can pass the peak.

use std::hint::black_box;

use fearless_simd::prelude::*;
use tlpha_csi::random::{generator, normal};

use super::buffer::Buffer;
use super::convolution::{Convolution, InputGradient};
use super::epilogue::{Affine, Epilogue, Trace};
use super::extension::Kernel;
use super::lanes::vectorized;
use super::matrix::{Matrix, Right};
use super::pool::Average;
use super::{Recurrence, adam};
use crate::architecture::{Activation, Cell, POINT, Window};
use crate::plan::Extent;

const PEAK_ROUNDS: usize = 4096;
/// Enough independent sums to hide each one's latency, and few enough for sixteen registers.
const PEAK_SUMS: usize = 12;

pub struct Workload {
    pub name: String,
    /// The floating-point operations in one run.
    pub operations: usize,
    pub run: Box<dyn FnMut()>,
}

fn workload<T>(name: impl Into<String>, operations: usize, mut run: impl FnMut() -> T + 'static) -> Workload {
    Workload { name: name.into(), operations, run: Box::new(move || _ = black_box(run())) }
}

fn noise(length: usize) -> Buffer {
    let (mut buffer, mut generator) = (Buffer::stale(length), generator(1, 0));
    buffer.fill_with(|| 0.2 * normal(&mut generator));
    buffer
}

/// The first is the processor's peak.
pub fn all() -> Vec<Workload> {
    let map = |height, width, channels| Extent { height, width, channels };
    let mut all = vec![peak(), product(32, 16, 32), product(128, 256, 256)];
    all.extend(convolution("Winograd 3x3", map(128, 16, 16), [3, 3], 32));
    all.extend(convolution("Winograd 3x3", map(64, 8, 64), [3, 3], 64));
    all.extend(convolution("patches 1x1", map(64, 8, 32), POINT, 32));
    all.extend(convolution("patches 3x3", map(128, 16, 1), [3, 3], 64));
    all.extend(convolution("patches 4x4", map(128, 16, 1), [4, 4], 8));
    all.extend(epilogue(map(128, 16, 16)));
    all.extend([average_pool(map(128, 16, 8)), adam(1 << 14)]);
    all.extend(lstm(128, 10, 32));
    all
}

/// Multiply-adds on registers alone, fused where the target can fuse them.
fn peak() -> Workload {
    #[inline(always)]
    fn spin<S: Simd>(simd: S) -> usize {
        let [factor, term] = black_box([S::f32s::splat(simd, 0.5); 2]);
        let mut sums = [term; PEAK_SUMS];
        for sum in &mut sums {
            *sum = black_box(term);
        }
        for _ in 0..PEAK_ROUNDS {
            for sum in &mut sums {
                *sum = sum.mul_add(factor, term);
            }
        }
        let mut total = term;
        for sum in sums {
            total += sum;
        }
        black_box(total);
        2 * PEAK_ROUNDS * PEAK_SUMS * S::f32s::LEN
    }
    let run = || vectorized!(simd => spin(simd));
    workload("peak: multiply-adds in registers", run(), run)
}

fn product(rows: usize, depth: usize, columns: usize) -> Workload {
    let (left, right, mut output) = (noise(rows * depth), noise(depth * columns), noise(rows * columns));
    workload(format!("matrix product, {rows} x {depth} x {columns}"), 2 * rows * depth * columns, move || {
        Matrix::new(&left, rows, depth).multiply(Right::panels(&right, depth, columns), &mut output);
    })
}

/// A first layer, which has one channel, needs no gradient of its input.
fn convolution(name: &str, input: Extent, window: Window, outputs: usize) -> [Workload; 2] {
    let name = format!("{name}, {} x {} x {} to {outputs}", input.height, input.width, input.channels);
    let shape = Convolution::new(input, window, outputs, false);
    let (method, kernel) = (shape.method(), noise(window[0] * window[1] * input.channels * outputs));
    let operations = 2 * input.pixels() * kernel.len();
    let buffers = || (noise(input.values()), noise(shape.padded_output().values()));

    let ((values, mut output), packed) = (buffers(), method.pack(&shape, &kernel));
    let forward = move || method.forward(&shape, &packed, &values, &mut output);

    let ((values, gradient), mut slopes) = (buffers(), noise(input.values()));
    let transposed = (input.channels > 1).then(|| method.pack_transposed(&shape, &kernel));
    let (gradients, mut sums) = (1 + usize::from(transposed.is_some()), noise(method.packed_length(&shape)));
    let backward = move || {
        let target = transposed.as_deref().map(|transposed| InputGradient { transposed, values: &mut slopes });
        method.backward(&shape, &values, &gradient, &mut sums, target);
    };
    [workload(&name, operations, forward), workload(name + ", backward", gradients * operations, backward)]
}

/// For each value, the forward pass takes 4 operations for the moments, 2 to normalise and 18 for ELU.
/// The backward pass takes 7 for its sums and 7 for the gradient.
fn epilogue(map: Extent) -> [Workload; 2] {
    let parts = || (Epilogue::new(map, Activation::Elu, POINT), noise(map.channels), noise(map.values()));
    let zero_sums = move || vec![[0.0; 2]; map.channels];
    let ((epilogue, scale, input), mut output) = (parts(), noise(map.values()));
    let forward = move || {
        epilogue.add_powers(&input, &mut zero_sums());
        epilogue.forward(Affine { scale: &scale, shift: &scale }, &input, &mut [], &mut output);
    };
    let ((epilogue, scale, input), [output, gradient, mut slopes]) = (parts(), [map.values(); 3].map(noise));
    let backward = move || {
        let trace = Trace { chosen: &input, output: &output, gradient: &gradient };
        epilogue.add_slopes(trace, &scale, &mut zero_sums());
        epilogue.backward(trace, &scale, Affine { scale: &scale, shift: &scale }, &input, &mut slopes);
    };
    let name = format!("batch norm and ELU, {} x {} x {}", map.height, map.width, map.channels);
    [workload(&name, 24 * map.values(), forward), workload(name + ", backward", 14 * map.values(), backward)]
}

fn average_pool(input: Extent) -> Workload {
    let (pool, values) = (Average { input, window: [4, 4] }, noise(input.values()));
    let mut output = noise(input.pooled(pool.window).values());
    let name = format!("average pool 4x4, {} x {} x {}", input.height, input.width, input.channels);
    workload(name, input.values(), move || pool.forward(&values, &mut output))
}

/// Twelve operations for each weight, of which one is a root and one a division.
fn adam(length: usize) -> Workload {
    let (weights, mut moments) = (noise(length), [vec![0.0; length], vec![0.0; length]]);
    let step = adam::Step { rate: 1e-3, floor: adam::ADAM_FLOOR, threads: false };
    let run = move || step.apply(&weights, &weights, &mut moments);
    workload(format!("Adam, {length} weights"), 12 * length, run)
}

/// Only the products with the recurrent matrix are counted.
fn lstm(samples: usize, steps: usize, units: usize) -> [Workload; 2] {
    let recurrence = Recurrence { cell: Cell::Lstm, steps, units, threads: false };
    let inputs = || (noise(samples * steps * 4 * units), noise(4 * units * units));
    let (name, operations) =
        (format!("LSTM {units}, {samples} x {steps} steps"), 8 * samples * (steps - 1) * units * units);
    let (gates, recurrent) = inputs();
    let (saved, gradient) = (recurrence.forward([&gates, &recurrent]).1, noise(samples * units));
    let backward = move || recurrence.backward([&gates, &recurrent], &saved, &gradient, true);
    let (gates, recurrent) = inputs();
    let forward = move || recurrence.forward([&gates, &recurrent]);
    [workload(&name, operations, forward), workload(name + ", backward", 2 * operations, backward)]
}
