//! Timing and frequency from the long training field: a guard of 32 samples, then one known symbol twice.

use std::{f32::consts::TAU, sync::Arc};

use rustfft::{Fft, FftPlanner};
use tlpha_csi::Complex32;

use super::{
    detect::{PERIOD, SHORT_TRAINING_SAMPLES, Trigger},
    energy, fill_phasors, inner_product,
};

pub const LONG_GUARD: usize = 32;
/// From a packet's first sample to its first long training symbol.
pub const LEAD_SAMPLES: usize = SHORT_TRAINING_SAMPLES + LONG_GUARD;
const SEARCH_SAMPLES: usize = 512;
/// The first long symbol is looked for at this many positions, from `SEARCH_BEHIND` before the trigger.
const SEARCH_LAGS: usize = 256;
const SEARCH_BEHIND: usize = 112;
pub const SAMPLES_BEFORE_TRIGGER: usize = SEARCH_BEHIND + LEAD_SAMPLES;
pub const SAMPLES_AFTER_TRIGGER: usize = SEARCH_SAMPLES - SEARCH_BEHIND;
/// The least height of the correlation's peak, in units of what noise of the same power gives on average.
const LEAST_PEAK: f32 = 4.5;
/// The least correlation between the two long symbols.
const LEAST_LIKENESS: f32 = 0.3;
/// The stretch of the short field that refines the frequency. Its start is left out, since amplifiers settle there.
const SETTLED_SHORT_SAMPLES: usize = 8 * PERIOD;

/// Where a packet is, in time and frequency.
pub struct Lock {
    /// The first long symbol's position in the samples, by the strongest path.
    pub start: usize,
    pub frequency_rad_per_sample: f32,
    pub dc: Vec<Complex32>,
    /// The power at each delay from -`LONG_GUARD` to `LONG_GUARD`.
    delay_profile: [f32; 2 * LONG_GUARD + 1],
}

impl Lock {
    /// How far into a guard interval the FFT should reach for the least leakage from the symbols on either side.
    pub fn backoff(&self, guard: usize) -> usize {
        let reach = guard as i32;
        let leakage = |backoff: usize| -> f32 {
            let paths = (-reach..).zip(&self.delay_profile[LONG_GUARD - guard..=LONG_GUARD + guard]);
            let overhang = |delay: i32| (-delay - backoff as i32).max(delay + backoff as i32 - reach).max(0);
            paths.map(|(delay, power)| power * overhang(delay) as f32).sum()
        };
        (1..guard)
            .map(|backoff| (leakage(backoff), backoff))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0, |best| best.1)
    }
}

pub struct Synchroniser {
    symbol_samples: usize,
    /// The conjugate spectrum of the long symbol, scaled so that correlating with it keeps the power of noise.
    template: Vec<Complex32>,
    /// The detector cannot tell frequencies apart that differ by whole turns per period. This many are tried each way.
    spare_turns: i32,
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
}

impl Synchroniser {
    pub fn new(long_symbol: &[Complex32], spare_turns: i32) -> Self {
        let mut planner = FftPlanner::new();
        let (forward, inverse) = (planner.plan_fft_forward(SEARCH_SAMPLES), planner.plan_fft_inverse(SEARCH_SAMPLES));
        let scale = 1.0 / (energy(long_symbol).sqrt() * SEARCH_SAMPLES as f32);
        let mut template = long_symbol.to_vec();
        template.resize(SEARCH_SAMPLES, Complex32::ZERO);
        forward.process(&mut template);
        template.iter_mut().for_each(|value| *value = value.conj() * scale);
        Self { symbol_samples: long_symbol.len(), template, spare_turns, forward, inverse }
    }

    /// `None` if no long training field lies near `position`.
    pub fn lock(&self, samples: &[Vec<Complex32>], position: usize, trigger: &Trigger) -> Option<Lock> {
        let (from, symbol) = (position - SEARCH_BEHIND, self.symbol_samples);
        let mut frequency = trigger.frequency_rad_per_sample;
        let mut spectra = corrected(samples, &trigger.dc, from, SEARCH_SAMPLES, frequency);
        self.forward.process(&mut spectra);
        let candidates = (-self.spare_turns..=self.spare_turns).map(|turns| {
            let powers = self.correlate(&spectra, turns);
            let (lag, peak) = powers.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            (peak, lag, turns, powers)
        });
        let (peak, lag, turns, powers) = candidates.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let start = from + lag;
        frequency += turns as f32 * TAU / PERIOD as f32;

        let short_from = start - LONG_GUARD - SETTLED_SHORT_SAMPLES;
        let short = corrected(samples, &trigger.dc, short_from, SETTLED_SHORT_SAMPLES, frequency);
        frequency += repetition(&short, SETTLED_SHORT_SAMPLES, 2 * PERIOD).arg() / (2 * PERIOD) as f32;

        // Half of the guard repeats too, and the symbols' last samples may hold an early echo of what follows.
        let long_samples = 2 * symbol + 8;
        let long = corrected(samples, &trigger.dc, start - LONG_GUARD / 2, long_samples, frequency);
        let (likeness, power) = (repetition(&long, long_samples, symbol), energy(&long) / long_samples as f32);
        frequency += likeness.arg() / symbol as f32;

        let found = peak > LEAST_PEAK * power && likeness.norm() > LEAST_LIKENESS * power * (symbol + 8) as f32;
        let at_delay = |slot: usize| powers.get((lag + slot).wrapping_sub(LONG_GUARD)).copied().unwrap_or(0.0);
        found.then(|| Lock {
            start,
            frequency_rad_per_sample: frequency,
            dc: trigger.dc.clone(),
            delay_profile: std::array::from_fn(at_delay),
        })
    }

    /// At each lag, the geometric mean of the matches of both long symbols, summed over antennas.
    fn correlate(&self, spectra: &[Complex32], turns: i32) -> Vec<f32> {
        let shift = (turns * (SEARCH_SAMPLES / PERIOD) as i32).rem_euclid(SEARCH_SAMPLES as i32) as usize;
        let mut matches = spectra.to_vec();
        for spectrum in matches.chunks_mut(SEARCH_SAMPLES) {
            spectrum.rotate_left(shift);
            super::multiply(spectrum, &self.template);
        }
        self.inverse.process(&mut matches);
        let mut amplitudes = vec![0.0; SEARCH_LAGS + self.symbol_samples];
        for antenna in matches.chunks(SEARCH_SAMPLES) {
            amplitudes.iter_mut().zip(antenna).for_each(|(power, value)| *power += value.norm_sqr());
        }
        amplitudes.iter_mut().for_each(|power: &mut f32| *power = power.sqrt());
        amplitudes.iter().zip(&amplitudes[self.symbol_samples..]).map(|(first, second)| first * second).collect()
    }
}

/// `length` samples of each antenna in turn, without DC and with the frequency offset removed.
fn corrected(
    samples: &[Vec<Complex32>],
    dc: &[Complex32],
    from: usize,
    length: usize,
    frequency: f32,
) -> Vec<Complex32> {
    let mut phasors = vec![Complex32::ZERO; length];
    fill_phasors(Complex32::ONE, -frequency, &mut phasors);
    let mut out = Vec::with_capacity(samples.len() * length);
    for (samples, dc) in samples.iter().zip(dc) {
        out.extend(samples[from..from + length].iter().zip(&phasors).map(|(sample, phasor)| (sample - dc) * phasor));
    }
    out
}

/// The correlation of each antenna's `length` samples with themselves `lag` earlier.
fn repetition(antennas: &[Complex32], length: usize, lag: usize) -> Complex32 {
    antennas.chunks(length).map(|samples| inner_product(&samples[lag..], &samples[..length - lag])).sum()
}
