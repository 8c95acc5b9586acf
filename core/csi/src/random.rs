//! Seeded draws that are the same natively and in wasm. Never draw a `usize`: its width differs.

use std::f32::consts::FRAC_1_SQRT_2;

use num_complex::Complex32;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub type Generator = rand_chacha::ChaCha8Rng;

/// One of the independent streams of `seed`, so that adding a consumer leaves the others' draws alone.
pub fn generator(seed: u64, stream: u64) -> Generator {
    let mut generator = Generator::seed_from_u64(seed);
    generator.set_stream(stream);
    generator
}

pub fn normal(generator: &mut Generator) -> f32 {
    generator.sample(StandardNormal)
}

/// A circular Gaussian value of unit mean power.
pub fn complex_normal(generator: &mut Generator) -> Complex32 {
    Complex32::new(normal(generator), normal(generator)) * FRAC_1_SQRT_2
}

/// A position below `length`, which must not be zero.
pub fn index(generator: &mut Generator, length: usize) -> usize {
    generator.random_range(0..length as u64) as usize
}
