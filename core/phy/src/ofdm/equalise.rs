//! Combines the antennas by maximum ratio, and follows phase and sample-clock drift by the pilots.

use std::f32::consts::TAU;

use tlpha_csi::Complex32;

use super::spectrum::{Correction, SpectrumReader};

/// How far a packet's last symbol may be followed from its nominal place. That is 290 ppm for the longest packet.
pub const MAX_DRIFT_SAMPLES: usize = 32;
/// What is expected of two sample clocks before any pilot is seen.
const CLOCK_DEVIATION: f64 = 50e-6;
/// Oscillator noise allowed for per FFT length: in phase, and in phase per FFT length.
const PHASE_WANDER_RAD: f32 = 0.03;
const FREQUENCY_WANDER_RAD: f32 = 0.002;

/// A Kalman filter of phase and frequency. It follows each symbol's pilots when they are clean, and averages when not.
#[derive(Clone, Default)]
struct PhaseTracker {
    phase_rad: f32,
    frequency: f32,
    phase_variance: f32,
    covariance: f32,
    frequency_variance: f32,
}

impl PhaseTracker {
    fn advance(&mut self, lengths: f32) {
        self.phase_rad += self.frequency * lengths;
        if self.phase_rad.abs() > TAU {
            self.phase_rad %= TAU;
        }
        self.phase_variance +=
            lengths * (2.0 * self.covariance + lengths * self.frequency_variance + PHASE_WANDER_RAD.powi(2));
        self.covariance += lengths * self.frequency_variance;
        self.frequency_variance += lengths * FREQUENCY_WANDER_RAD.powi(2);
    }

    /// Returns the step that the phase took.
    fn observe(&mut self, error_rad: f32, variance: f32) -> f32 {
        let total = self.phase_variance + variance;
        let (phase_gain, frequency_gain) = (self.phase_variance / total, self.covariance / total);
        self.phase_rad += phase_gain * error_rad;
        self.frequency += frequency_gain * error_rad;
        self.frequency_variance -= frequency_gain * self.covariance;
        self.covariance *= 1.0 - phase_gain;
        self.phase_variance *= 1.0 - phase_gain;
        phase_gain * error_rad
    }
}

/// Fits a line to the delays that the pilots show. Its intercept is the pilots' own estimation error, and is dropped.
#[derive(Clone, Default)]
struct ClockTracker {
    weight: f64,
    time: f64,
    time_squared: f64,
    delay: f64,
    product: f64,
}

impl ClockTracker {
    fn observe(&mut self, elapsed: f32, delay_samples: f32, weight: f32) {
        let (time, delay, weight) = (f64::from(elapsed), f64::from(delay_samples), f64::from(weight));
        self.weight += weight;
        self.time += weight * time;
        self.time_squared += weight * time * time;
        self.delay += weight * delay;
        self.product += weight * time * delay;
    }

    fn delay_samples(&self, elapsed: f32) -> f32 {
        let spread = self.weight * (self.time_squared + CLOCK_DEVIATION.powi(-2)) - self.time * self.time;
        let delay = ((self.weight * self.product - self.time * self.delay) / spread) as f32 * elapsed;
        if delay.abs() <= MAX_DRIFT_SAMPLES as f32 { delay } else { 0.0 }
    }
}

#[derive(Clone)]
pub struct Equaliser<'a> {
    reader: SpectrumReader<'a>,
    weights: Vec<Complex32>,
    /// What each slot's value is multiplied by in `combined`. It is the slot's share of the SNR, and averages 1.
    gains: Vec<f32>,
    combined: Vec<Complex32>,
    /// Each pilot's phase per sample of delay, about the pilots' weighted centre.
    pilot_levers: Vec<f32>,
    phase_variance: f32,
    /// Σ gain·lever².
    leverage: f32,
    snr: f32,
    trained_at: usize,
    last_offset: usize,
    phase: PhaseTracker,
    clock: ClockTracker,
}

/// One equalised symbol: each value is its slot's gain times what was sent, plus noise.
pub struct Symbol<'a> {
    pub values: &'a [Complex32],
    pub gains: &'a [f32],
}

impl<'a> Equaliser<'a> {
    /// `channel` is the mean of `repeats` training symbols centred on the offset `trained_at`.
    pub fn new(
        reader: SpectrumReader<'a>,
        channel: &[Complex32],
        noise: &[f32],
        repeats: f32,
        trained_at: usize,
    ) -> Self {
        let (grid, size) = (reader.grid, reader.grid.size);
        let mut weights = channel.to_vec();
        grid.delay_basis.denoise(&mut weights, &noise.iter().map(|noise| noise / repeats).collect::<Vec<_>>());
        let mut gains = vec![0.0; size];
        for (weights, noise) in weights.chunks_mut(size).zip(noise) {
            for (weight, gain) in weights.iter_mut().zip(&mut gains) {
                *gain += weight.norm_sqr() / noise;
                *weight = weight.conj() / noise;
            }
        }
        let snr = gains.iter().sum::<f32>() / grid.subcarriers.len() as f32;
        gains.iter_mut().for_each(|gain| *gain /= snr);
        weights.iter_mut().for_each(|weight| *weight /= snr);

        let pilots = || grid.pilot_slots.iter().map(|&slot| (slot as f32, gains[slot]));
        let pilot_gain: f32 = pilots().map(|(_, gain)| gain).sum();
        let centre = pilots().map(|(slot, gain)| slot * gain).sum::<f32>() / pilot_gain;
        let pilot_levers: Vec<f32> = pilots().map(|(slot, _)| (centre - slot) * TAU / size as f32).collect();
        let leverage: f32 = pilots().zip(&pilot_levers).map(|((_, gain), lever)| gain * lever * lever).sum();
        let mut clock = ClockTracker::default();
        clock.observe(0.0, 0.0, repeats * 2.0 * snr * leverage);
        // The frequency came from the two long symbols, while the sender's oscillator may still have been settling.
        let frequency_variance = 1.0 / (snr * grid.subcarriers.len() as f32) + PHASE_WANDER_RAD.powi(2);
        Self {
            reader,
            weights,
            combined: vec![Complex32::ZERO; size],
            phase_variance: 0.5 / (snr * pilot_gain),
            gains,
            pilot_levers,
            leverage,
            snr,
            trained_at,
            last_offset: trained_at,
            phase: PhaseTracker { frequency_variance, ..Default::default() },
            clock,
        }
    }

    /// The symbol at `offset`, which must not lie before the last one. `pilots` are the values its pilots were sent with.
    pub fn symbol(&mut self, offset: usize, pilots: &[f32]) -> Symbol<'_> {
        let (grid, size) = (self.reader.grid, self.reader.grid.size);
        self.phase.advance((offset - self.last_offset) as f32 / size as f32);
        self.last_offset = offset;
        let elapsed = (offset - self.trained_at) as f32;
        let correction =
            Correction { phase_rad: self.phase.phase_rad, delay_samples: self.clock.delay_samples(elapsed) };

        self.combined.fill(Complex32::ZERO);
        for (spectrum, weights) in self.reader.read(offset, correction).chunks(size).zip(self.weights.chunks(size)) {
            for ((sum, value), weight) in self.combined.iter_mut().zip(spectrum).zip(weights) {
                *sum += value * weight;
            }
        }

        let (mut common, mut tilt) = (Complex32::ZERO, Complex32::ZERO);
        for ((&slot, sent), lever) in grid.pilot_slots.iter().zip(pilots).zip(&self.pilot_levers) {
            common += self.combined[slot] * sent;
            tilt += self.combined[slot] * sent * lever;
        }
        let turn = Complex32::cis(-self.phase.observe(common.arg(), self.phase_variance));
        let delay_samples = correction.delay_samples + (tilt * turn).im / self.leverage;
        self.clock.observe(elapsed, delay_samples, 2.0 * self.snr * self.leverage);
        self.combined.iter_mut().for_each(|value| *value *= turn);
        Symbol { values: &self.combined, gains: &self.gains }
    }
}
