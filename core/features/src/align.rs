//! Removes the gain, timing offset and phase that a radio adds to each chain of each frame.

use std::f64::consts::TAU;

use num_complex::Complex64;
use tlpha_csi::{Complex32, Layout};
use tlpha_fft::Fft;

/// Delay bins per 1/bandwidth: enough for a parabola to place the peak within a hundredth of that.
const OVERSAMPLING: usize = 4;

/// Gives each chain unit mean power, and moves its strongest path to delay zero and phase zero.
///
/// The peak of the delay response is the likeliest fit of one phase slope. It holds at 2 dB, where
/// the slope between neighbouring subcarriers is lost in noise.
#[derive(Clone)]
pub struct Aligner {
    /// Each subcarrier's distance from the lowest.
    offsets: Vec<usize>,
    to_delay: Fft,
    delays: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl Aligner {
    pub fn new(layout: &Layout) -> Self {
        let lowest = layout.subcarriers()[0];
        let offsets: Vec<usize> = layout.subcarriers().iter().map(|index| index.abs_diff(lowest).into()).collect();
        let bins = ((offsets[offsets.len() - 1] + 1) * OVERSAMPLING).next_power_of_two();
        let to_delay = tlpha_fft::inverse(bins);
        let scratch = vec![Complex32::ZERO; to_delay.get_inplace_scratch_len()];
        Self { offsets, to_delay, delays: vec![Complex32::ZERO; bins], scratch }
    }

    /// Aligns a frame's values in place. A dead chain stays zero.
    pub fn align(&mut self, values: &mut [Complex32]) {
        for chain in values.chunks_exact_mut(self.offsets.len()) {
            let power = chain.iter().map(|&value| widen(value).norm_sqr()).sum::<f64>() / chain.len() as f64;
            if power > 0.0 {
                let gain = power.sqrt().recip();
                chain.iter_mut().for_each(|value| *value = narrow(widen(*value) * gain));
                let delay = self.strongest_delay(chain);
                self.remove_delay(chain, delay);
                let turn = Complex32::cis(-chain.iter().sum::<Complex32>().arg());
                chain.iter_mut().for_each(|value| *value *= turn);
            }
        }
    }

    /// A chain's response over delay, from zero to one symbol, in equal steps.
    pub fn delay_response(&mut self, chain: &[Complex32]) -> &[Complex32] {
        self.delays.fill(Complex32::ZERO);
        for (&offset, &value) in self.offsets.iter().zip(chain) {
            self.delays[offset] = value;
        }
        self.to_delay.process_with_scratch(&mut self.delays, &mut self.scratch);
        &self.delays
    }

    /// In turns of phase per subcarrier.
    fn strongest_delay(&mut self, chain: &[Complex32]) -> f64 {
        let delays = self.delay_response(chain);
        let bins = delays.len();
        let powers = delays.iter().map(Complex32::norm_sqr).enumerate();
        let (peak, _) = powers.fold((0, 0.0), |best, bin| if bin.1 > best.1 { bin } else { best });
        let [before, at, after] = [bins - 1, 0, 1].map(|step| f64::from(delays[(peak + step) % bins].norm()));
        let curvature = 2.0 * at - before - after;
        let fraction = if curvature > 0.0 { 0.5 * (after - before) / curvature } else { 0.0 };
        (peak as f64 + fraction) / bins as f64
    }

    fn remove_delay(&self, chain: &mut [Complex32], turns_per_subcarrier: f64) {
        let step = Complex64::cis(TAU * turns_per_subcarrier);
        let (mut turn, mut reached) = (Complex64::ONE, 0);
        for (&offset, value) in self.offsets.iter().zip(chain) {
            (reached..offset).for_each(|_| turn *= step);
            reached = offset;
            *value *= narrow(turn);
        }
    }
}

fn widen(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}

fn narrow(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}

#[cfg(test)]
mod tests {
    use tlpha_csi::random::{complex_normal, generator, normal};

    use super::*;

    #[test]
    fn is_blind_to_each_chains_gain_delay_and_phase() {
        let subcarriers: Vec<i16> = (-26..=26).filter(|&index| index != 0).collect();
        let layout = Layout::new(subcarriers.clone(), None, 3, 1).unwrap();
        let mut aligner = Aligner::new(&layout);
        for seed in 0..50 {
            let random = &mut generator(seed, 0);
            let (mut clean, mut impaired) = (Vec::new(), Vec::new());
            for _ in 0..3 {
                let echo = Complex32::from_polar(0.6, 3.0 * normal(random));
                let (gain, slope) = (complex_normal(random) * 10f32.powf(8.0 * normal(random)), normal(random));
                for index in subcarriers.iter().map(|&index| f32::from(index)) {
                    let value = 1.0 + echo * Complex32::cis(-0.3 * index);
                    clean.push(value);
                    impaired.push(value * gain * Complex32::cis(slope * index));
                }
            }
            aligner.align(&mut clean);
            aligner.align(&mut impaired);
            let worst = clean.iter().zip(&impaired).map(|(a, b)| (a - b).norm()).fold(0.0, f32::max);
            assert!(worst < 0.03, "seed {seed}: {worst}");
        }
    }

    #[test]
    fn a_dead_chain_stays_zero_and_one_subcarrier_is_enough() {
        let mut values = [Complex32::ZERO, Complex32::new(0.0, -7.0)];
        Aligner::new(&Layout::centred(1, None, 2, 1).unwrap()).align(&mut values);
        assert_eq!(values[0], Complex32::ZERO);
        assert!((values[1] - 1.0).norm() < 1e-6);
    }
}
