//! Vector loads, stores and elementary functions.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use crate::architecture::Activation;

/// Kernels pad channels to a multiple of this: a cache line, and the widest register.
pub(super) const LANES: usize = 16;
/// The fewest channels that a map has, in CNN-2. Average pools work in these.
pub(super) const HALF_GROUP: usize = 8;

/// One group of channels, in as many registers as that takes.
pub(super) type Group<S> = f32x16<S>;

/// Runs the expression compiled for the best instruction set that this processor has.
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}
pub(super) use vectorized;

#[inline(always)]
pub(super) fn get<S: Simd>(simd: S, values: &[f32], group: usize) -> Group<S> {
    Group::load_array_ref(simd, &values.as_chunks().0[group])
}

#[inline(always)]
pub(super) fn put<S: Simd>(values: &mut [f32], group: usize, vector: Group<S>) {
    vector.store_array(&mut values.as_chunks_mut().0[group]);
}

/// One register from `values[offset..]`.
///
/// # Safety
/// The whole register must lie within `values`.
#[inline(always)]
pub(super) unsafe fn load<S: Simd>(simd: S, values: &[f32], offset: usize) -> S::f32s {
    // SAFETY: the caller's promise.
    S::f32s::from_slice(simd, unsafe { values.get_unchecked(offset..offset + S::f32s::LEN) })
}

/// # Safety
/// As for [`load`].
#[inline(always)]
pub(super) unsafe fn store<S: Simd>(values: &mut [f32], offset: usize, vector: S::f32s) {
    // SAFETY: the caller's promise.
    vector.store_slice(unsafe { values.get_unchecked_mut(offset..offset + S::f32s::LEN) });
}

/// `best`, unless `other` is greater. Unlike `max`, it is one instruction and treats NaN alike on every target.
#[inline(always)]
pub(super) fn larger<S: Simd>(best: Group<S>, other: Group<S>) -> Group<S> {
    best.simd_lt(other).select(other, best)
}

/// 2 to the power `exponent`, for exponents up to 60, within 3 parts in 10^7. It gives 2^-60 for anything less.
#[inline(always)]
fn exp2<S: Simd>(simd: S, exponent: Group<S>) -> Group<S> {
    // Adding 1.5 x 2^23 rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    // A least-squares fit of (2^f - 1) / f for f from -0.5 to 0.5.
    const FIT: [f32; 5] = [0.6931469, 0.24022238, 0.05550893, 0.009671698, 0.0013218672];
    let exponent = larger(exponent, Group::splat(simd, -60.0));
    let whole = exponent + ROUNDER;
    let fraction = exponent - (whole - ROUNDER);
    let series = (((fraction * FIT[4] + FIT[3]) * fraction + FIT[2]) * fraction + FIT[1]) * fraction + FIT[0];
    let bits: u32x16<S> = (series * fraction + 1.0).bitcast();
    (bits + (whole.bitcast::<u32x16<S>>() << 23)).bitcast()
}

#[inline(always)]
pub(super) fn sigmoid<S: Simd>(simd: S, value: Group<S>) -> Group<S> {
    let (exponent, most) = (value * -std::f32::consts::LOG2_E, Group::splat(simd, 30.0));
    Group::splat(simd, 1.0) / (exp2(simd, most.simd_lt(exponent).select(most, exponent)) + 1.0)
}

#[inline(always)]
pub(super) fn tanh<S: Simd>(simd: S, value: Group<S>) -> Group<S> {
    sigmoid(simd, value + value) * 2.0 - 1.0
}

#[inline(always)]
pub(super) fn activate<S: Simd>(simd: S, activation: Activation, value: Group<S>) -> Group<S> {
    let zero = Group::splat(simd, 0.0);
    match activation {
        Activation::Identity => value,
        Activation::Relu => larger(value, zero),
        Activation::Elu => value.simd_lt(zero).select(exp2(simd, value * std::f32::consts::LOG2_E) - 1.0, value),
    }
}

/// The gradient before an activation, from the gradient after it and its output.
#[inline(always)]
pub(super) fn through<S: Simd>(simd: S, activation: Activation, gradient: Group<S>, output: Group<S>) -> Group<S> {
    let zero = Group::splat(simd, 0.0);
    match activation {
        Activation::Identity => gradient,
        Activation::Relu => zero.simd_lt(output).select(gradient, zero),
        Activation::Elu => gradient * (zero.simd_lt(output).select(zero, output) + 1.0),
    }
}
