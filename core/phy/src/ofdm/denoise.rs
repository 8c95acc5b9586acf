//! Delay-domain denoising: a channel occupies few delays, and noise all of them.

use std::f64::consts::TAU;

use num_complex::Complex64;
use tlpha_csi::Complex32;

use super::{energy, inner_product};

/// The responses of delays 0, 1, -1, 2, -2 and so on, made orthonormal over the used subcarriers in that order.
/// Cutting an inverse FFT short instead would ring at the band's edges, where subcarriers are missing.
pub struct DelayBasis {
    vectors: Vec<Vec<Complex32>>,
    size: usize,
    used: usize,
}

impl DelayBasis {
    pub fn new(size: usize, used_slots: &[usize]) -> Self {
        let mut vectors: Vec<Vec<Complex64>> = Vec::new();
        for order in 0..=size as i32 / 2 {
            let delay = f64::from(if order % 2 == 1 { (order + 1) / 2 } else { -order / 2 });
            let mut vector = vec![Complex64::ZERO; size];
            used_slots.iter().for_each(|&slot| vector[slot] = Complex64::cis(-TAU * delay * slot as f64 / size as f64));
            // Gram-Schmidt twice over, because neighbouring delays are nearly dependent.
            for earlier in vectors.iter().chain(&vectors) {
                let share: Complex64 = vector.iter().zip(earlier).map(|(a, b)| a * b.conj()).sum();
                vector.iter_mut().zip(earlier).for_each(|(value, earlier)| *value -= share * earlier);
            }
            let norm = vector.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
            vectors.push(vector.into_iter().map(|value| value / norm).collect());
        }
        let narrow = |vector: Vec<Complex64>| vector.iter().map(|v| Complex32::new(v.re as f32, v.im as f32)).collect();
        Self { vectors: vectors.into_iter().map(narrow).collect(), size, used: used_slots.len() }
    }

    /// Projects each chain's spectrum onto as many delays as minimise Mallows's Cp, an unbiased estimate of the error.
    /// Leaves the spectra alone where that is better. `noise` is the error variance of each chain, and repeats.
    pub fn denoise(&self, spectra: &mut [Complex32], noise: &[f32]) {
        let chains = spectra.len() / self.size;
        let mut shares = Vec::with_capacity(chains * self.vectors.len());
        let (mut residual, mut explained) = (0.0, vec![0.0; self.vectors.len()]);
        for (spectrum, noise) in spectra.chunks(self.size).zip(noise.iter().cycle()) {
            residual += energy(spectrum) / noise;
            for (vector, explained) in self.vectors.iter().zip(&mut explained) {
                let share = inner_product(spectrum, vector);
                *explained += share.norm_sqr() / noise;
                shares.push(share);
            }
        }
        let (mut least_cost, mut kept) = ((2 * self.used * chains) as f32, None);
        for (count, explained) in (1..).zip(explained) {
            residual -= explained;
            let cost = residual + (2 * count * chains) as f32;
            if cost < least_cost {
                (least_cost, kept) = (cost, Some(count));
            }
        }
        let Some(kept) = kept else { return };
        for (spectrum, shares) in spectra.chunks_mut(self.size).zip(shares.chunks(self.vectors.len())) {
            spectrum.fill(Complex32::ZERO);
            for (vector, share) in self.vectors.iter().zip(&shares[..kept]) {
                spectrum.iter_mut().zip(vector).for_each(|(value, basis)| *value += share * basis);
            }
        }
    }
}
