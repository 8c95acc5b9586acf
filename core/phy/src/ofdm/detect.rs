//! Finds a preamble by its repetitions, and measures the DC offset on the way.
//!
//! Each period's mean is removed first, so DC cannot look periodic. The trigger is the *end* of periodicity,
//! so a steady tone never fires it.

use std::ops::Range;

use num_complex::Complex64;
use tlpha_csi::Complex32;

use super::{energy, inner_product};

pub const PERIOD: usize = 16;

/// One kind of repetition to watch for.
pub struct Pattern {
    pub lag_periods: usize,
    window_periods: usize,
    /// The least correlation.
    threshold: f64,
    /// The first long training symbol starts at most this long before the trigger.
    pub samples_behind: usize,
}

/// The short training field, down to an SNR of -2.7 dB. Noise passes in about one window in 50,000.
const SHORT_FIELD: Pattern = Pattern { lag_periods: 1, window_periods: 6, threshold: 0.35, samples_behind: 112 };
/// Wi-Fi's long training field, for packets whose start is lost under another or was cut by a recorder's squelch.
/// The threshold lies well above the 0.25 that cyclic prefixes give.
pub const LONG_FIELD: Pattern = Pattern { lag_periods: 4, window_periods: 4, threshold: 0.6, samples_behind: 224 };
const PATTERNS: [&Pattern; 2] = [&SHORT_FIELD, &LONG_FIELD];
/// How far back the strongest correlation is looked for, once periodicity has ended.
const REMEMBERED_PERIODS: usize = 16;
/// A spur or a narrowband sender such as Bluetooth resembles itself at every lag, and a preamble only at its own.
/// A trigger is dropped if the correlation at this lag reaches this share of the pattern's. No cyclic shift is 7 samples.
const UNRELATED_LAG: usize = 7;
const NARROWBAND_SHARE: f64 = 0.6;
/// Variation this far below a constant input is rounding.
const ROUNDING: f32 = 1e-11;

/// The short training field of 802.11, which the sounder sends too: the sign of every fourth subcarrier from -24.
const SHORT_TRAINING_SIGNS: [f32; 13] = [1., -1., 1., -1., -1., 1., 0., -1., -1., 1., 1., 1., 1.];
pub const SHORT_TRAINING_SAMPLES: usize = 10 * PERIOD;

pub fn short_training_period() -> Vec<Complex32> {
    let tone = Complex32::new(1.0, 1.0) * super::TRANSMIT_RMS / 24_f32.sqrt();
    let turn = std::f32::consts::TAU / PERIOD as f32;
    let sample = |time: usize| -> Complex32 {
        let tones = (-6..).zip(SHORT_TRAINING_SIGNS);
        tones.map(|(harmonic, sign)| tone * sign * Complex32::cis(turn * (harmonic * time as i32) as f32)).sum()
    };
    (0..PERIOD).map(sample).collect()
}

/// Averages the means of the periods, each weighted by its quietness, so that packets hardly count.
#[derive(Clone, Copy, Default)]
struct DcTracker {
    mean: Complex32,
    /// The variance of `mean`. Zero before the first period.
    variance: f32,
}

impl DcTracker {
    const FORGETTING: f32 = 1.0 + 1.0 / 1024.0;
    /// A mean this many variances away is a new offset, as after a change of gain.
    const STEP: f32 = 100.0;

    fn update(&mut self, mean: Complex32, energy: f32) {
        let variance = energy / (PERIOD * PERIOD) as f32 + ROUNDING * mean.norm_sqr();
        if !variance.is_normal() {
            return;
        }
        let (surprise, total) = (mean - self.mean, self.variance + variance);
        if self.variance == 0.0 || surprise.norm_sqr() > Self::STEP * total {
            *self = Self { mean, variance };
        } else {
            let gain = self.variance / total;
            *self = Self { mean: self.mean + surprise * gain, variance: variance * gain * Self::FORGETTING };
        }
    }

    /// Zero unless the offset stands clear of its own error.
    fn offset(&self) -> Complex32 {
        if self.mean.norm_sqr() > 9.0 * self.variance { self.mean } else { Complex32::ZERO }
    }
}

#[derive(Clone, Default)]
struct Antenna {
    /// A ring of the latest periods, without their means.
    earlier: [[Complex32; PERIOD]; LONG_FIELD.lag_periods],
    dc: DcTracker,
}

/// Sums by halving, which vectorises.
#[inline(always)]
fn sum(mut values: [Complex32; PERIOD]) -> Complex32 {
    for half in [8, 4, 2, 1] {
        for position in 0..half {
            values[position] += values[position + half];
        }
    }
    values[0]
}

#[inline(always)]
fn by_parts(value: Complex32, re: f32, im: f32) -> Complex32 {
    Complex32::new(value.re * re, value.im * im)
}

/// Σ new·conj(old).
#[inline(always)]
fn correlate(new: &[Complex32; PERIOD], old: &[Complex32; PERIOD]) -> Complex32 {
    let direct = sum(std::array::from_fn(|n| by_parts(new[n], old[n].re, old[n].im)));
    let crossed = sum(std::array::from_fn(|n| by_parts(new[n], old[n].im, old[n].re)));
    Complex32::new(direct.re + direct.im, crossed.im - crossed.re)
}

/// One period's energy, and its correlation at each pattern's lag, summed over antennas.
#[derive(Clone, Copy, Default)]
struct Measures {
    energy: f32,
    correlations: [Complex32; PATTERNS.len()],
}

impl Antenna {
    fn measure(&mut self, period: &[Complex32; PERIOD], number: usize, total: &mut Measures) {
        let mean = sum(*period) / PERIOD as f32;
        let centred = period.map(|sample| sample - mean);
        let squares = sum(centred.map(|sample| by_parts(sample, sample.re, sample.im)));
        let energy = squares.re + squares.im;
        self.dc.update(mean, energy);
        if energy > ROUNDING * mean.norm_sqr() {
            total.energy += energy;
            for (total, pattern) in total.correlations.iter_mut().zip(PATTERNS) {
                *total +=
                    correlate(&centred, &self.earlier[number.wrapping_sub(pattern.lag_periods) % self.earlier.len()]);
            }
        }
        self.earlier[number % self.earlier.len()] = centred;
    }
}

/// A possible packet.
pub struct Trigger {
    pub pattern: &'static Pattern,
    /// Known only up to whole turns per lag of the pattern.
    pub frequency_rad_per_sample: f32,
    pub dc: Vec<Complex32>,
}

#[derive(Default)]
struct History {
    /// A ring, indexed by `latest`.
    periods: [Measures; REMEMBERED_PERIODS],
    latest: usize,
    /// For how many periods each pattern has held.
    runs: [u32; PATTERNS.len()],
}

impl History {
    #[inline(always)]
    fn window(&self, pattern: &Pattern, age: usize) -> impl Iterator<Item = &Measures> {
        (0..pattern.window_periods)
            .map(move |back| &self.periods[self.latest.wrapping_sub(age + back) % REMEMBERED_PERIODS])
    }

    #[inline(always)]
    fn correlation(&self, kind: usize, age: usize) -> Complex64 {
        let sum: Complex32 = self.window(PATTERNS[kind], age).map(|period| period.correlations[kind]).sum();
        Complex64::new(sum.re.into(), sum.im.into())
    }

    #[inline(always)]
    fn energy(&self, pattern: &Pattern, age: usize) -> f64 {
        self.window(pattern, age).map(|period| period.energy).sum::<f32>().into()
    }

    /// Whether this kind of pattern has just ended.
    #[inline(always)]
    fn ended(&mut self, kind: usize) -> bool {
        let pattern = PATTERNS[kind];
        let least = pattern.threshold.powi(2) * self.energy(pattern, 0) * self.energy(pattern, pattern.lag_periods);
        if self.correlation(kind, 0).norm_sqr() > least {
            self.runs[kind] = self.runs[kind].saturating_add(1);
            return false;
        }
        std::mem::take(&mut self.runs[kind]) >= 2
    }

    /// The age and the correlation coefficient of the recent window that fits the pattern best.
    fn best_window(&self, kind: usize) -> Option<(usize, Complex64)> {
        let pattern = PATTERNS[kind];
        let scale = |age| (self.energy(pattern, age) * self.energy(pattern, age + pattern.lag_periods)).sqrt();
        let windows = (1..=pattern.window_periods + 2).map(|age| (age, self.correlation(kind, age) / scale(age)));
        windows.filter(|window| window.1.is_finite()).max_by(|a, b| a.1.norm_sqr().total_cmp(&b.1.norm_sqr()))
    }
}

/// The size of the correlation coefficient at `UNRELATED_LAG`.
fn narrowness(samples: &[Vec<Complex32>], window: Range<usize>) -> f64 {
    let (mut correlation, mut total) = (Complex32::ZERO, 0.0);
    for samples in samples.iter().map(|antenna| &antenna[window.clone()]) {
        let mean = samples.iter().sum::<Complex32>() / samples.len() as f32;
        let centred: Vec<Complex32> = samples.iter().map(|sample| sample - mean).collect();
        correlation += inner_product(&centred[UNRELATED_LAG..], &centred[..centred.len() - UNRELATED_LAG]);
        total += energy(&centred[UNRELATED_LAG..]);
    }
    (correlation.norm() / total).into()
}

pub struct Detector {
    antennas: Vec<Antenna>,
    history: History,
}

impl Detector {
    pub fn new(antennas: usize) -> Self {
        Self { antennas: vec![Antenna::default(); antennas], history: History::default() }
    }

    /// Forgets the recent samples, after some were skipped. The DC offset is kept.
    pub fn restart(&mut self) {
        self.history = History::default();
        self.antennas.iter_mut().for_each(|antenna| antenna.earlier = Default::default());
    }

    /// The mean power per antenna in the latest window.
    pub fn power(&self) -> f32 {
        self.history.energy(&SHORT_FIELD, 0) as f32 / (SHORT_FIELD.window_periods * PERIOD * self.antennas.len()) as f32
    }

    /// Moves `cursor` on by whole periods, until a trigger or `end`. The remembered periods must lie before it.
    pub fn search(&mut self, samples: &[Vec<Complex32>], cursor: &mut usize, end: usize) -> Option<Trigger> {
        let history = &mut self.history;
        while *cursor + PERIOD <= end {
            history.latest = history.latest.wrapping_add(1);
            let mut measures = Measures::default();
            for (antenna, samples) in self.antennas.iter_mut().zip(samples) {
                let period = samples[*cursor..].first_chunk().expect("`end` lies within the samples");
                antenna.measure(period, history.latest, &mut measures);
            }
            history.periods[history.latest % REMEMBERED_PERIODS] = measures;
            *cursor += PERIOD;
            for (kind, _) in [history.ended(0), history.ended(1)].into_iter().enumerate().filter(|(_, ended)| *ended) {
                let (pattern, Some((age, likeness))) = (PATTERNS[kind], history.best_window(kind)) else { continue };
                let window = *cursor - (age + pattern.window_periods) * PERIOD..*cursor - age * PERIOD;
                if narrowness(samples, window) < NARROWBAND_SHARE * likeness.norm() {
                    return Some(Trigger {
                        pattern,
                        frequency_rad_per_sample: likeness.arg() as f32 / (pattern.lag_periods * PERIOD) as f32,
                        dc: self.antennas.iter().map(|antenna| antenna.dc.offset()).collect(),
                    });
                }
            }
        }
        None
    }
}
