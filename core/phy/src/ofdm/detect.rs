//! Finds the end of a short training field by its period of 16 samples, and measures the DC offset on the way.
//!
//! Each period's mean is removed first, so DC cannot look periodic. The trigger is the *end* of periodicity,
//! so a steady tone never fires it.

use num_complex::Complex64;
use tlpha_csi::Complex32;

pub const PERIOD: usize = 16;
const WINDOW_PERIODS: usize = 6;
/// The correlation of a field at an SNR of -2.7 dB. Noise passes it in about one window in 50,000.
const THRESHOLD: f64 = 0.35;
/// How far back the strongest correlation is looked for, once periodicity has ended.
const REMEMBERED_PERIODS: usize = 16;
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
    /// The last period, without its mean.
    previous: [Complex32; PERIOD],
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

impl Antenna {
    /// The period's correlation with the one before, and its energy.
    fn step(&mut self, period: &[Complex32; PERIOD]) -> (Complex32, f32) {
        let mean = sum(*period) / PERIOD as f32;
        let centred = period.map(|sample| sample - mean);
        let by_parts = |a: Complex32, re: f32, im: f32| Complex32::new(a.re * re, a.im * im);
        let squares = sum(centred.map(|sample| by_parts(sample, sample.re, sample.im)));
        let old = &self.previous;
        let direct = sum(std::array::from_fn(|n| by_parts(centred[n], old[n].re, old[n].im)));
        let crossed = sum(std::array::from_fn(|n| by_parts(centred[n], old[n].im, old[n].re)));
        self.previous = centred;
        let energy = squares.re + squares.im;
        self.dc.update(mean, energy);
        if energy <= ROUNDING * mean.norm_sqr() {
            return (Complex32::ZERO, 0.0);
        }
        (Complex32::new(direct.re + direct.im, crossed.im - crossed.re), energy)
    }
}

/// A possible packet.
pub struct Trigger {
    /// Known only up to whole turns per period.
    pub frequency_rad_per_sample: f32,
    pub dc: Vec<Complex32>,
}

#[derive(Default)]
struct Window {
    /// Rings, indexed by `periods`.
    correlations: [Complex32; REMEMBERED_PERIODS],
    energies: [f32; REMEMBERED_PERIODS],
    periods: usize,
    periodic_run: u32,
}

impl Window {
    fn slots(&self, age: usize) -> impl Iterator<Item = usize> {
        (age..age + WINDOW_PERIODS).map(|age| self.periods.wrapping_sub(age) % REMEMBERED_PERIODS)
    }

    fn correlation(&self, age: usize) -> Complex64 {
        let sum: Complex32 = self.slots(age).map(|slot| self.correlations[slot]).sum();
        Complex64::new(sum.re.into(), sum.im.into())
    }

    fn energy(&self, age: usize) -> f64 {
        self.slots(age).map(|slot| self.energies[slot]).sum::<f32>().into()
    }
}

pub struct Detector {
    antennas: Vec<Antenna>,
    window: Window,
}

impl Detector {
    pub fn new(antennas: usize) -> Self {
        Self { antennas: vec![Antenna::default(); antennas], window: Window::default() }
    }

    /// Forgets the recent samples, after some were skipped. The DC offset is kept.
    pub fn restart(&mut self) {
        self.window = Window::default();
        self.antennas.iter_mut().for_each(|antenna| antenna.previous = Default::default());
    }

    /// The mean power per antenna in the latest window.
    pub fn power(&self) -> f32 {
        self.window.energy(0) as f32 / (WINDOW_PERIODS * PERIOD * self.antennas.len()) as f32
    }

    /// Moves `cursor` on by whole periods, until a trigger or `end`.
    pub fn search(&mut self, samples: &[Vec<Complex32>], cursor: &mut usize, end: usize) -> Option<Trigger> {
        let window = &mut self.window;
        while *cursor + PERIOD <= end {
            let (mut correlation, mut energy) = (Complex32::ZERO, 0.0);
            for (antenna, samples) in self.antennas.iter_mut().zip(samples) {
                let step = antenna.step(samples[*cursor..].first_chunk().expect("`end` lies within the samples"));
                (correlation, energy) = (correlation + step.0, energy + step.1);
            }
            *cursor += PERIOD;
            window.periods = window.periods.wrapping_add(1);
            window.correlations[window.periods % REMEMBERED_PERIODS] = correlation;
            window.energies[window.periods % REMEMBERED_PERIODS] = energy;

            if window.correlation(0).norm_sqr() > THRESHOLD * THRESHOLD * window.energy(0) * window.energy(1) {
                window.periodic_run = window.periodic_run.saturating_add(1);
            } else if std::mem::take(&mut window.periodic_run) >= 2 {
                let recent = (0..=REMEMBERED_PERIODS - WINDOW_PERIODS).map(|age| window.correlation(age));
                let strongest = recent.max_by(|a, b| a.norm_sqr().total_cmp(&b.norm_sqr())).unwrap_or_default();
                return Some(Trigger {
                    frequency_rad_per_sample: strongest.arg() as f32 / PERIOD as f32,
                    dc: self.antennas.iter().map(|antenna| antenna.dc.offset()).collect(),
                });
            }
        }
        None
    }
}
