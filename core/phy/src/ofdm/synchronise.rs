//! Timing and frequency from the long training field: a guard of 32 samples, then one known symbol twice.

use std::f32::consts::TAU;

use tlpha_csi::Complex32;
use tlpha_fft::Fft;

use super::{
    detect::{LONG_FIELD, PERIOD, SHORT_TRAINING_SAMPLES, Trigger},
    energy, fill_phasors, inner_product,
};

pub const LONG_GUARD: usize = 32;
/// From a packet's first sample to its first long training symbol.
pub const LEAD_SAMPLES: usize = SHORT_TRAINING_SAMPLES + LONG_GUARD;
const SEARCH_SAMPLES: usize = 512;
/// The first long symbol is looked for at this many positions.
const SEARCH_LAGS: usize = 256;
pub const SAMPLES_BEFORE_TRIGGER: usize = LONG_FIELD.samples_behind + LONG_GUARD;
pub const SAMPLES_AFTER_TRIGGER: usize = SEARCH_SAMPLES;
/// The least height of the correlation's peak, in units of what noise of the same power gives on average.
const LEAST_PEAK: f32 = 4.5;
/// The least correlation between the two long symbols.
const LEAST_LIKENESS: f32 = 0.3;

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
    max_frequency_rad_per_sample: f32,
    forward: Fft,
    inverse: Fft,
}

impl Synchroniser {
    /// Frequency offsets are searched up to `max_offset_subcarriers` either way.
    pub fn new(long_symbol: &[Complex32], max_offset_subcarriers: f32) -> Self {
        let (forward, inverse) = (tlpha_fft::forward(SEARCH_SAMPLES), tlpha_fft::inverse(SEARCH_SAMPLES));
        let scale = 1.0 / (energy(long_symbol).sqrt() * SEARCH_SAMPLES as f32);
        let mut template = long_symbol.to_vec();
        template.resize(SEARCH_SAMPLES, Complex32::ZERO);
        forward.process(&mut template);
        template.iter_mut().for_each(|value| *value = value.conj() * scale);
        let max_frequency_rad_per_sample = TAU * max_offset_subcarriers / long_symbol.len() as f32;
        Self { symbol_samples: long_symbol.len(), template, max_frequency_rad_per_sample, forward, inverse }
    }

    /// `None` if no long training field lies near `position`.
    pub fn lock(&self, samples: &[Vec<Complex32>], position: usize, trigger: &Trigger) -> Option<Lock> {
        let (from, symbol) = (position - trigger.pattern.samples_behind, self.symbol_samples);
        let trigger_lag = trigger.pattern.lag_periods * PERIOD;
        if ![PERIOD, symbol].contains(&trigger_lag) {
            return None;
        }
        let mut spectra = corrected(samples, &trigger.dc, from, SEARCH_SAMPLES, trigger.frequency_rad_per_sample);
        let local_powers = self.local_powers(&spectra);
        self.forward.process(&mut spectra);

        // The detector cannot tell frequencies apart that differ by whole turns per lag, so each is tried.
        let frequency = |turns: i32| trigger.frequency_rad_per_sample + turns as f32 * TAU / trigger_lag as f32;
        let reach = trigger_lag as i32 / 2;
        let turns =
            (-reach..reach).filter(|&turns| turns == 0 || frequency(turns).abs() <= self.max_frequency_rad_per_sample);
        let candidates = turns.map(|turns| {
            let powers = self.correlate(&spectra, turns * (SEARCH_SAMPLES / trigger_lag) as i32);
            let heights = powers.iter().zip(&local_powers).map(|(power, local)| power / local).zip(0..);
            let (peak, lag) = heights.fold((0.0, 0), |best, next| if next.0 > best.0 { next } else { best });
            (peak, lag, frequency(turns), powers)
        });
        let (_, lag, mut frequency, powers) =
            candidates.filter(|found| found.0 > LEAST_PEAK).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let start = from + lag;

        // Half of the guard repeats too, and the symbols' last samples may hold an early echo of what follows.
        let long_samples = 2 * symbol + 8;
        let long = corrected(samples, &trigger.dc, start - LONG_GUARD / 2, long_samples, frequency);
        let (likeness, power) = (repetition(&long, long_samples, symbol), energy(&long) / long_samples as f32);
        frequency += likeness.arg() / symbol as f32;

        let found = likeness.norm() > LEAST_LIKENESS * power * (symbol + 8) as f32;
        let at_delay = |slot: usize| powers.get((lag + slot).wrapping_sub(LONG_GUARD)).copied().unwrap_or(0.0);
        found.then(|| Lock {
            start,
            frequency_rad_per_sample: frequency,
            dc: trigger.dc.clone(),
            delay_profile: std::array::from_fn(at_delay),
        })
    }

    /// At each lag, the power under both long symbols, summed over antennas. Without dividing by it, the end of a
    /// stronger packet would outscore a weaker one's training.
    fn local_powers(&self, antennas: &[Complex32]) -> Vec<f32> {
        let mut sums = [0.0; SEARCH_SAMPLES + 1];
        for samples in antennas.chunks(SEARCH_SAMPLES) {
            sums[1..].iter_mut().zip(samples).for_each(|(sum, sample)| *sum += sample.norm_sqr());
        }
        let mut total = 0.0;
        sums.iter_mut().for_each(|sum| (total, *sum) = (total + *sum, total + *sum));
        let (length, rounding) = (2 * self.symbol_samples, total * 1e-5);
        sums[..SEARCH_LAGS]
            .iter()
            .zip(&sums[length..])
            .map(|(before, after)| (after - before + rounding) / length as f32)
            .collect()
    }

    /// At each lag, the geometric mean of the matches of both long symbols, summed over antennas.
    fn correlate(&self, spectra: &[Complex32], shift_bins: i32) -> Vec<f32> {
        let shift = shift_bins.rem_euclid(SEARCH_SAMPLES as i32) as usize;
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
