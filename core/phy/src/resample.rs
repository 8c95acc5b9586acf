//! Changes the sample rate of one antenna's stream by any factor, with a windowed sinc.

use std::f64::consts::PI;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use tlpha_csi::Complex32;

use crate::PhyError;

pub const MAX_RATIO: f64 = 128.0;
/// The kernel's reach each way, in samples at the lower rate. It is flat to 0.42 of that rate, and stops from 0.58.
const HALF_WIDTH: f64 = 24.0;
/// The kernel is tabulated at this many positions between two samples at the lower rate, and interpolated between them.
const PHASES: f64 = 256.0;

/// `rate_hz`, if a radio could have it.
pub fn checked_rate(rate_hz: f64) -> Result<f64, PhyError> {
    if (1e3..=1e11).contains(&rate_hz) { Ok(rate_hz) } else { Err(PhyError::SampleRate(rate_hz)) }
}

/// Output sample n is the input's value at time n·`from_hz`/`to_hz`: there is no delay to correct for.
#[derive(Clone)]
pub struct Resampler {
    input_per_output: f64,
    /// One row of taps per position between two input samples, both ends included. Each tap stands twice, for I and Q.
    kernel: Vec<Vec<f32>>,
    reach: usize,
    /// Starts `reach` samples before input number `discarded`.
    held: Vec<Complex32>,
    discarded: u64,
    produced: u64,
}

impl Resampler {
    pub fn new(from_hz: f64, to_hz: f64) -> Result<Self, PhyError> {
        let input_per_output = checked_rate(from_hz)? / checked_rate(to_hz)?;
        if !(1.0 / MAX_RATIO..=MAX_RATIO).contains(&input_per_output) {
            return Err(PhyError::ResamplingRatio(input_per_output));
        }
        let stretch = input_per_output.max(1.0);
        let (reach, phases) = (((HALF_WIDTH * stretch).ceil() as usize).next_multiple_of(4), (PHASES / stretch).ceil());
        let tap = |phase: usize, tap: usize| {
            let time = (tap as f64 + 1.0 - reach as f64 - phase as f64 / phases) / stretch;
            let angle = PI * (time / HALF_WIDTH).clamp(-1.0, 1.0);
            let blackman = 0.42 + 0.5 * angle.cos() + 0.08 * (2.0 * angle).cos();
            let sinc = if time == 0.0 { 1.0 } else { (PI * time).sin() / (PI * time) };
            (sinc * blackman / stretch) as f32
        };
        let kernel =
            (0..=phases as usize).map(|phase| (0..2 * reach).flat_map(|n| [tap(phase, n); 2]).collect()).collect();
        Ok(Self { input_per_output, kernel, reach, held: vec![Complex32::ZERO; reach], discarded: 0, produced: 0 })
    }

    /// Appends to `out` every sample that the input so far decides.
    pub fn push(&mut self, input: &[Complex32], out: &mut Vec<Complex32>) {
        self.held.extend_from_slice(input);
        dispatch!(Level::new(), simd => self.interpolate(simd, out));
    }

    #[inline(always)]
    fn interpolate<S: Simd>(&mut self, simd: S, out: &mut Vec<Complex32>) {
        loop {
            let time = self.produced as f64 * self.input_per_output;
            let first = (time as u64 - self.discarded) as usize;
            let Some(window) = self.held.get(first + 1..=first + 2 * self.reach) else {
                self.held.drain(..first);
                self.discarded += first as u64;
                return;
            };
            let phase = (time - time as u64 as f64) * (self.kernel.len() - 1) as f64;
            let (row, share) = (phase as usize, (phase - phase as usize as f64) as f32);
            out.push(weighted_sum(simd, window, &self.kernel[row], &self.kernel[row + 1], share));
            self.produced += 1;
        }
    }

    /// Appends the samples up to the input's end, and starts afresh.
    pub fn finish(&mut self, out: &mut Vec<Complex32>) {
        self.push(&vec![Complex32::ZERO; self.reach], out);
        (self.held, self.discarded, self.produced) = (vec![Complex32::ZERO; self.reach], 0, 0);
    }
}

#[inline(always)]
fn weighted_sum<S: Simd>(simd: S, window: &[Complex32], before: &[f32], after: &[f32], share: f32) -> Complex32 {
    let mut sums = f32x16::splat(simd, 0.0);
    let taps = before.as_chunks::<16>().0.iter().zip(after.as_chunks::<16>().0);
    for (values, (before, after)) in bytemuck::cast_slice::<_, f32>(window).as_chunks::<16>().0.iter().zip(taps) {
        let (before, after) = (f32x16::from_slice(simd, before), f32x16::from_slice(simd, after));
        sums += f32x16::from_slice(simd, values) * (before + (after - before) * share);
    }
    bytemuck::cast::<_, [Complex32; 8]>(sums.to_array()).into_iter().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tone(frequency_hz: f64, rate_hz: f64, count: usize) -> Vec<Complex32> {
        (0..count).map(|n| Complex32::cis((2.0 * PI * (frequency_hz * n as f64 / rate_hz).fract()) as f32)).collect()
    }

    fn resampled(input: &[Complex32], from_hz: f64, block: usize) -> Vec<Complex32> {
        let (mut resampler, mut out) = (Resampler::new(from_hz, 20e6).unwrap(), Vec::new());
        input.chunks(block).for_each(|block| resampler.push(block, &mut out));
        resampler.finish(&mut out);
        out
    }

    #[test]
    fn keeps_the_band_and_its_timing_and_stops_the_rest() {
        for from_hz in [20.0008e6, 25e6, 30.72e6, 100e6] {
            let input = tone(8.2e6, from_hz, 5000);
            let out = resampled(&input, from_hz, 5000);
            assert_eq!(out.len(), (5000.0 * 20e6 / from_hz).ceil() as usize);
            assert_eq!(out, resampled(&input, from_hz, 7));
            let expected = tone(8.2e6, 20e6, 900);
            assert!((50..900).all(|n| (out[n] - expected[n]).norm() < 1e-3), "from {from_hz}");
        }
        assert!(resampled(&tone(12e6, 40e6, 2000), 40e6, 64)[50..900].iter().all(|sample| sample.norm() < 1e-3));
    }
}
