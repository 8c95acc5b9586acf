//! The TL-PHA paper's OFDM link: QPSK, a pilot on every third subcarrier, least-squares estimation.

use std::{f32::consts::FRAC_1_SQRT_2, f64::consts::TAU, sync::LazyLock};

use num_complex::Complex64;
use rand::RngExt;
use tlpha_csi::{
    Complex32,
    random::{Generator, complex_normal, generator},
};
use tlpha_fft::Fft;

pub const SUBCARRIERS: usize = 128;
pub const SAMPLE_INTERVAL_S: f64 = 1e-6;
const CYCLIC_PREFIX: usize = 16;
const PILOT_INTERVAL: usize = 3;
const PILOTS: usize = SUBCARRIERS.div_ceil(PILOT_INTERVAL);

pub static OFDM: LazyLock<Ofdm> = LazyLock::new(Ofdm::new);

pub struct Ofdm {
    to_time: Fft,
    to_frequency: Fft,
    pilots: Vec<Complex32>,
    /// `[pilot][subcarrier]`: each pilot's share in every subcarrier, lowest first.
    interpolation: Vec<[Complex32; SUBCARRIERS]>,
}

impl Ofdm {
    fn new() -> Self {
        let random = &mut generator(0, 0);
        Self {
            to_time: tlpha_fft::inverse(SUBCARRIERS),
            to_frequency: tlpha_fft::forward(SUBCARRIERS),
            pilots: (0..PILOTS).map(|_| qpsk(random)).collect(),
            interpolation: (0..PILOTS).map(interpolation_weights).collect(),
        }
    }

    /// Two symbols of random data and pilots. The first is there to spill into the second, as it does
    /// when a path outlasts the cyclic prefix.
    pub fn transmit(&self, random: &mut Generator) -> Vec<Complex32> {
        let mut samples = Vec::with_capacity(2 * (SUBCARRIERS + CYCLIC_PREFIX));
        for _ in 0..2 {
            let mut symbol: Vec<Complex32> = (0..SUBCARRIERS).map(|_| qpsk(random)).collect();
            symbol.iter_mut().step_by(PILOT_INTERVAL).zip(&self.pilots).for_each(|(bin, &pilot)| *bin = pilot);
            self.to_time.process(&mut symbol);
            let with_prefix = symbol[SUBCARRIERS - CYCLIC_PREFIX..].iter().chain(&symbol);
            samples.extend(with_prefix.map(|sample| sample / (SUBCARRIERS as f32).sqrt()));
        }
        samples
    }

    /// Passes `sent` through taps of (delay in samples, gain), as in equation 30, and estimates the channel.
    pub fn receive(&self, sent: &[Complex32], taps: impl Iterator<Item = (usize, Complex32)>) -> Vec<Complex32> {
        let mut symbol = [Complex32::ZERO; SUBCARRIERS];
        for (delay, gain) in taps {
            let delayed = &sent[sent.len() - SUBCARRIERS - delay..];
            symbol.iter_mut().zip(delayed).for_each(|(sum, sample)| *sum += gain * sample);
        }
        self.estimate(symbol)
    }

    /// The estimate made from white noise of unit power alone.
    pub fn receive_noise(&self, random: &mut Generator) -> Vec<Complex32> {
        self.estimate(std::array::from_fn(|_| complex_normal(random)))
    }

    /// Equation 3, H = Y / X, on the pilots, then filled in between them.
    fn estimate(&self, mut symbol: [Complex32; SUBCARRIERS]) -> Vec<Complex32> {
        self.to_frequency.process(&mut symbol);
        let mut response = vec![Complex32::ZERO; SUBCARRIERS];
        let received = symbol.iter().step_by(PILOT_INTERVAL);
        for ((received, pilot), weights) in received.zip(&self.pilots).zip(&self.interpolation) {
            let least_squares = received / pilot / (SUBCARRIERS as f32).sqrt();
            response.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += least_squares * weight);
        }
        response
    }
}

/// A channel of up to 43 taps is a polynomial in e^(-j2πk/128), so Lagrange's formula recovers it exactly.
fn interpolation_weights(pilot: usize) -> [Complex32; SUBCARRIERS] {
    let node = |bin: usize| Complex64::cis(-TAU * bin as f64 / SUBCARRIERS as f64);
    let others: Vec<_> =
        (0..PILOTS).filter(|&other| other != pilot).map(|other| node(other * PILOT_INTERVAL)).collect();
    let product = |at: Complex64| others.iter().map(|other| at - other).product::<Complex64>();
    let scale = product(node(pilot * PILOT_INTERVAL));
    std::array::from_fn(|position| {
        let weight = product(node(position + SUBCARRIERS / 2)) / scale;
        Complex32::new(weight.re as f32, weight.im as f32)
    })
}

fn qpsk(random: &mut Generator) -> Complex32 {
    let mut part = || if random.random() { FRAC_1_SQRT_2 } else { -FRAC_1_SQRT_2 };
    Complex32::new(part(), part())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean squared error in estimating a single path of unit gain.
    fn error_at(delay: usize) -> f32 {
        let random = &mut generator(1, 0);
        let squared_error = |_| {
            let estimate = OFDM.receive(&OFDM.transmit(random), [(delay, Complex32::ONE)].into_iter());
            let truth = (-64..64).map(|index| Complex32::cis((-TAU * f64::from(index) * delay as f64 / 128.0) as f32));
            estimate.iter().zip(truth).map(|(got, want)| (got - want).norm_sqr()).sum::<f32>() / 128.0
        };
        (0..200).map(squared_error).sum::<f32>() / 200.0
    }

    #[test]
    fn is_exact_within_the_prefix_and_suffers_interference_beyond_it() {
        assert!(error_at(0) < 1e-9 && error_at(16) < 1e-9);
        // 26 samples of the window come from the symbol before, which is unrelated and of the same power.
        let expected = 2.0 * 26.0 / 128.0;
        assert!((error_at(42) / expected - 1.0).abs() < 0.1, "{} against {expected}", error_at(42));
    }
}
