//! Reads the symbols of one packet as spectra, and estimates its channel by least squares.

use std::f32::consts::{PI, TAU};

use tlpha_csi::Complex32;

use super::{energy, fill_phasors, grid::Grid, multiply, synchronise::Lock};

/// No antenna's noise is taken to be lower than this share of the mean signal, so clean input divides safely.
const NOISE_FLOOR: f32 = 1e-5;

/// What tracking has found since the channel was estimated.
#[derive(Clone, Copy, Default)]
pub struct Correction {
    pub phase_rad: f32,
    pub delay_samples: f32,
}

/// A channel as the long training field shows it.
pub struct Training {
    /// One spectrum per antenna.
    pub channel: Vec<Complex32>,
    /// Each antenna's noise variance on one subcarrier of one symbol.
    pub noise: Vec<f32>,
    /// Per antenna, over the sampled bandwidth.
    pub snr_db: f32,
}

#[derive(Clone)]
pub struct SpectrumReader<'a> {
    samples: &'a [Vec<Complex32>],
    lock: &'a Lock,
    pub grid: &'a Grid,
    backoff: usize,
    /// Removes the frequency offset within a symbol, and moves subcarrier 0 to the middle slot.
    derotation: Vec<Complex32>,
    ramp: Vec<Complex32>,
    scratch: Vec<Complex32>,
    spectra: Vec<Complex32>,
}

impl<'a> SpectrumReader<'a> {
    /// For symbols whose cyclic prefix is `guard` samples long.
    pub fn new(samples: &'a [Vec<Complex32>], lock: &'a Lock, grid: &'a Grid, guard: usize) -> Self {
        let zeros = |length| vec![Complex32::ZERO; length];
        let mut derotation = zeros(grid.size);
        let scale = 1.0 / (grid.size as f32 * grid.subcarrier_amplitude());
        fill_phasors(scale.into(), PI - lock.frequency_rad_per_sample, &mut derotation);
        Self {
            samples,
            lock,
            grid,
            backoff: lock.backoff(guard),
            derotation,
            ramp: zeros(grid.size),
            scratch: zeros(grid.forward.get_inplace_scratch_len()),
            spectra: zeros(grid.size * samples.len()),
        }
    }

    /// One spectrum per antenna, of the symbol whose guard ends `offset` samples after the first long symbol starts.
    pub fn read(&mut self, offset: usize, correction: Correction) -> &[Complex32] {
        let size = self.grid.size;
        // The window follows the drift by whole samples, and a phase ramp does the rest.
        let early = self.backoff as isize - correction.delay_samples.round() as isize;
        let elapsed = offset as isize - early;
        let from = self.lock.start.wrapping_add_signed(elapsed);
        for ((spectrum, samples), dc) in self.spectra.chunks_mut(size).zip(self.samples).zip(&self.lock.dc) {
            for ((value, sample), phasor) in spectrum.iter_mut().zip(&samples[from..from + size]).zip(&self.derotation)
            {
                *value = (sample - dc) * phasor;
            }
        }
        self.grid.forward.process_with_scratch(&mut self.spectra, &mut self.scratch);

        let carrier_rad = f64::from(self.lock.frequency_rad_per_sample) * elapsed as f64;
        let carrier_rad = carrier_rad - (carrier_rad / std::f64::consts::TAU) as i64 as f64 * std::f64::consts::TAU;
        let shift = early as f32 + correction.delay_samples;
        let lowest_slot = Complex32::cis(-PI * shift - correction.phase_rad - carrier_rad as f32);
        fill_phasors(lowest_slot, TAU * shift / size as f32, &mut self.ramp);
        self.spectra.chunks_mut(size).for_each(|spectrum| multiply(spectrum, &self.ramp));
        &self.spectra
    }

    /// The least squares estimate from one symbol that carries `known`, whose values have magnitude 1 or 0.
    pub fn estimate(&mut self, offset: usize, known: &[Complex32]) -> Vec<Complex32> {
        let mut channel = self.read(offset, Correction::default()).to_vec();
        for spectrum in channel.chunks_mut(known.len()) {
            spectrum.iter_mut().zip(known).for_each(|(value, known)| *value *= known.conj());
        }
        channel
    }

    /// The mean of the two long symbols is the channel, and their difference is noise.
    pub fn train(&mut self, known: &[Complex32]) -> Training {
        let (size, used) = (self.grid.size, self.grid.subcarriers.len() as f32);
        let (mut channel, mut difference) = (self.estimate(0, known), self.estimate(size, known));
        mean_and_difference(&mut channel, &mut difference);
        let power = energy(&channel) / (used * self.samples.len() as f32);
        let floor = (NOISE_FLOOR * power).max(f32::MIN_POSITIVE);
        let noise: Vec<f32> =
            difference.chunks(size).map(|values| (energy(values) / (2.0 * used)).max(floor)).collect();
        let mean_noise = noise.iter().sum::<f32>() / noise.len() as f32;
        let subcarrier_snr = (power / mean_noise - 0.5).max(0.01);
        Training { channel, noise, snr_db: 10.0 * (subcarrier_snr * used / size as f32).log10() }
    }
}

/// Leaves the mean in `first` and the difference in `second`.
pub fn mean_and_difference(first: &mut [Complex32], second: &mut [Complex32]) {
    first.iter_mut().zip(second).for_each(|(a, b)| (*a, *b) = ((*a + *b) * 0.5, *a - *b));
}
