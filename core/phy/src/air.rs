//! A small seeded model of the air in the time domain, for tests, sweeps and test recordings.
//!
//! A [`Link`] is one sender's static multipath and oscillator error. An [`Air`] adds the receiver's noise. A spoofer
//! is another link that carries bursts with somebody else's id.

use std::f64::consts::TAU;

use tlpha_csi::{
    Complex32, Frame,
    random::{self, Generator},
};

use crate::{PhyError, TRANSMIT_RMS, resample::Resampler};

/// Paths are spaced by about half the delay spread, so the last is 35 dB below the first.
const PATHS: usize = 17;
const DECAY_PER_PATH: f64 = 0.5;
/// Silence on either side of a burst, into which fractional delays and echoes spread.
pub const MARGIN_SAMPLES: usize = 64;
/// The share of the sample rate that Wi-Fi and the sounder occupy.
const OCCUPIED: f64 = 52.0 / 64.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinkSettings {
    pub sample_rate_hz: f64,
    pub carrier_hz: f64,
    /// The RMS width of the exponential power delay profile. Zero gives a flat channel.
    pub delay_spread_s: f64,
    /// How fast the sender's crystal runs. It moves the carrier and the sample clock alike.
    pub offset_ppm: f64,
    pub rx: usize,
    pub tx: usize,
}

impl Default for LinkSettings {
    /// A room, at the TL-PHA paper's carrier.
    fn default() -> Self {
        Self { sample_rate_hz: 20e6, carrier_hz: 3.5e9, delay_spread_s: 30e-9, offset_ppm: 0.0, rx: 1, tx: 1 }
    }
}

/// Independent Rayleigh paths for each antenna pair, scaled so that the mean gain over pairs and band is 1.
pub struct Link {
    settings: LinkSettings,
    path_spacing_s: f64,
    /// `[tx][rx]`.
    paths: Vec<[Complex32; PATHS]>,
    clock: Resampler,
}

impl Link {
    pub fn draw(settings: LinkSettings, seed: u64) -> Result<Self, PhyError> {
        let powers: [f64; PATHS] = std::array::from_fn(|path| (-DECAY_PER_PATH * path as f64).exp());
        let moment = |order| (0..).zip(powers).map(|(path, power)| f64::from(path).powi(order) * power).sum::<f64>();
        let spread_in_paths = (moment(2) / moment(0) - (moment(1) / moment(0)).powi(2)).sqrt();
        let mut generator = random::generator(seed, 0);
        let draw_pair = |_| powers.map(|power| random::complex_normal(&mut generator) * power.sqrt() as f32);
        let mut link = Self {
            settings,
            path_spacing_s: settings.delay_spread_s / spread_in_paths,
            paths: (0..settings.rx * settings.tx).map(draw_pair).collect(),
            clock: Resampler::new(
                settings.sample_rate_hz * (1.0 + settings.offset_ppm * 1e-6),
                settings.sample_rate_hz,
            )?,
        };
        let band = (-32..=32).map(|step| f64::from(step) / 64.0 * OCCUPIED * settings.sample_rate_hz);
        let gains = link.responses(&band.collect::<Vec<_>>());
        let gain = (crate::ofdm::energy(&gains) / gains.len() as f32).sqrt();
        link.paths.iter_mut().flatten().for_each(|path| *path /= gain);
        Ok(link)
    }

    /// The true channel, as `[tx][rx][frequency]`. Frequencies are relative to the carrier.
    pub fn responses(&self, frequencies_hz: &[f64]) -> Vec<Complex32> {
        let step = |frequency_hz: &f64| Complex32::cis((-TAU * frequency_hz * self.path_spacing_s) as f32);
        let steps: Vec<Complex32> = frequencies_hz.iter().map(step).collect();
        let mut responses = vec![Complex32::ZERO; self.paths.len() * steps.len()];
        for (paths, responses) in self.paths.iter().zip(responses.chunks_mut(steps.len().max(1))) {
            for path in paths.iter().rev() {
                responses.iter_mut().zip(&steps).for_each(|(response, step)| *response = *response * step + path);
            }
        }
        responses
    }

    /// How far the frame's values are from this link's channel: see [`estimation_error`].
    pub fn estimation_error(&self, frame: &Frame) -> f32 {
        let (subcarriers, spacing_hz) = (frame.layout.subcarriers(), frame.layout.spacing_hz().unwrap_or(f64::NAN));
        let frequencies_hz: Vec<f64> =
            subcarriers.iter().map(|&subcarrier| f64::from(subcarrier) * spacing_hz).collect();
        estimation_error(&frame.values, &self.responses(&frequencies_hz), subcarriers)
    }

    /// What each receive antenna hears of `burst`, which has one vector per transmit antenna. It starts
    /// [`MARGIN_SAMPLES`] before the burst, and has no noise.
    pub fn carry(&self, burst: &[Vec<Complex32>]) -> Vec<Vec<Complex32>> {
        let LinkSettings { sample_rate_hz, carrier_hz, offset_ppm, rx, tx, .. } = self.settings;
        assert_eq!(burst.len(), tx, "a burst has one vector per transmit antenna");
        let echo_samples = (PATHS as f64 * self.path_spacing_s * sample_rate_hz) as usize;
        let length = burst.iter().map(Vec::len).max().unwrap_or(0) + echo_samples + 2 * MARGIN_SAMPLES;
        let size = length.next_power_of_two();
        let frequency_hz = |bin: usize| (((bin + size / 2) % size) as f64 / size as f64 - 0.5) * sample_rate_hz;
        let responses = self.responses(&(0..size).map(frequency_hz).collect::<Vec<_>>());

        let (forward, inverse) = (tlpha_fft::forward(size), tlpha_fft::inverse(size));
        let mut heard = vec![Complex32::ZERO; rx * size];
        for (samples, responses) in burst.iter().zip(responses.chunks(rx * size)) {
            let mut spectrum = vec![Complex32::ZERO; size];
            spectrum[MARGIN_SAMPLES..][..samples.len()].copy_from_slice(samples);
            forward.process(&mut spectrum);
            for ((heard, response), sent) in heard.iter_mut().zip(responses).zip(spectrum.iter().cycle()) {
                *heard += response * sent / size as f32;
            }
        }
        inverse.process(&mut heard);

        let cycles_per_sample = carrier_hz * offset_ppm * 1e-6 / sample_rate_hz;
        let mut clock = self.clock.clone();
        let receive = |heard: &[Complex32]| {
            let mut out = Vec::with_capacity(length);
            clock.push(&heard[..length], &mut out);
            clock.finish(&mut out);
            for (time, sample) in out.iter_mut().enumerate() {
                *sample *= Complex32::cis((TAU * (cycles_per_sample * time as f64).fract()) as f32);
            }
            out
        };
        heard.chunks(size).map(receive).collect()
    }
}

/// A recording in the making: noise, and bursts one after another.
pub struct Air {
    /// One vector per receive antenna. Take or clear them at any time to stream.
    pub samples: Vec<Vec<Complex32>>,
    noise_rms: f32,
    generator: Generator,
}

impl Air {
    /// `snr_db` is a burst's mean power over the noise in the whole sampled band, per antenna.
    pub fn new(antennas: usize, snr_db: f32, seed: u64) -> Self {
        let noise_rms = TRANSMIT_RMS * 10_f32.powf(-snr_db / 20.0);
        Self { samples: vec![Vec::new(); antennas], noise_rms, generator: random::generator(seed, 1) }
    }

    /// Appends noise alone.
    pub fn idle(&mut self, samples: usize) {
        for antenna in &mut self.samples {
            antenna.extend((0..samples).map(|_| random::complex_normal(&mut self.generator) * self.noise_rms));
        }
    }

    /// Appends `burst` as heard over `link`, at a random carrier phase. Returns how many samples that added.
    pub fn send(&mut self, link: &Link, burst: &[Vec<Complex32>]) -> usize {
        self.append(&link.carry(burst))
    }

    /// Like `send`, for what a link has already carried.
    pub fn append(&mut self, heard: &[Vec<Complex32>]) -> usize {
        assert_eq!(heard.len(), self.samples.len(), "the link and the air have the same receive antennas");
        let phase = Complex32::cis(random::complex_normal(&mut self.generator).arg());
        let length = heard.first().map_or(0, Vec::len);
        self.idle(length);
        for (antenna, heard) in self.samples.iter_mut().zip(heard) {
            antenna.iter_mut().rev().zip(heard.iter().rev()).for_each(|(sample, heard)| *sample += heard * phase);
        }
        length
    }

    /// The samples as a receiver takes them.
    pub fn block(&self) -> Vec<&[Complex32]> {
        self.samples.iter().map(Vec::as_slice).collect()
    }
}

/// The squared error of `estimate` over the power of `truth`, after the one phase and the one delay that no receiver
/// can know are fitted to all chains together. Both are `[chain][subcarrier]`.
pub fn estimation_error(estimate: &[Complex32], truth: &[Complex32], subcarriers: &[i16]) -> f32 {
    let mut products = vec![Complex32::ZERO; subcarriers.len()];
    for (position, (estimate, truth)) in estimate.iter().zip(truth).enumerate() {
        products[position % subcarriers.len()] += estimate * truth.conj();
    }
    let turn = |slope: f32, subcarrier: i16| Complex32::cis(-slope * f32::from(subcarrier));
    let fit = |slope: f32| -> Complex32 { products.iter().zip(subcarriers).map(|(p, &k)| p * turn(slope, k)).sum() };
    let neighbours = products.windows(2).zip(subcarriers.windows(2)).filter(|(_, pair)| pair[1] - pair[0] == 1);
    let mut slope = neighbours.map(|(pair, _)| pair[1] * pair[0].conj()).sum::<Complex32>().arg();
    for step in [1e-2, 1e-3, 1e-4, 1e-5] {
        let nearby = (-10..=10).map(|count| slope + count as f32 * step).map(|slope| (fit(slope).norm(), slope));
        slope = nearby.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(slope, |best| best.1);
    }
    let phase = Complex32::cis(-fit(slope).arg());
    let pairs = estimate.iter().zip(truth).zip(subcarriers.iter().cycle());
    let error: f32 = pairs.map(|((estimate, truth), &k)| (estimate * phase * turn(slope, k) - truth).norm_sqr()).sum();
    error / crate::ofdm::energy(truth)
}
