//! Which subcarriers an OFDM symbol uses, and its synthesis.
//!
//! A spectrum here is as wide as the FFT and ascends in frequency: its *slot* for subcarrier k is k + size / 2.

use tlpha_csi::Complex32;
use tlpha_fft::Fft;

use super::{TRANSMIT_RMS, denoise::DelayBasis};

pub struct Grid {
    pub size: usize,
    pub subcarriers: Vec<i16>,
    pub used_slots: Vec<usize>,
    pub data_slots: Vec<usize>,
    pub pilot_slots: Vec<usize>,
    pub forward: Fft,
    inverse: Fft,
    pub delay_basis: DelayBasis,
}

impl Grid {
    /// Uses subcarriers -`edge` to `edge`, except 0.
    pub fn new(size: usize, edge: i16, pilots: &[i16]) -> Self {
        let slot = |&subcarrier: &i16| (subcarrier + size as i16 / 2) as usize;
        let subcarriers: Vec<i16> = (-edge..=edge).filter(|&subcarrier| subcarrier != 0).collect();
        let used_slots: Vec<usize> = subcarriers.iter().map(slot).collect();
        Self {
            size,
            data_slots: subcarriers.iter().filter(|subcarrier| !pilots.contains(subcarrier)).map(slot).collect(),
            pilot_slots: pilots.iter().map(slot).collect(),
            forward: tlpha_fft::forward(size),
            inverse: tlpha_fft::inverse(size),
            delay_basis: DelayBasis::new(size, &used_slots),
            subcarriers,
            used_slots,
        }
    }

    /// A spectrum with `values` on the used subcarriers.
    pub fn spread(&self, values: impl IntoIterator<Item = Complex32>) -> Vec<Complex32> {
        let mut spectrum = vec![Complex32::ZERO; self.size];
        self.used_slots.iter().zip(values).for_each(|(&slot, value)| spectrum[slot] = value);
        spectrum
    }

    /// The used subcarriers of each of several spectra.
    pub fn gather(&self, spectra: &[Complex32]) -> Vec<Complex32> {
        spectra.chunks(self.size).flat_map(|spectrum| self.used_slots.iter().map(|&slot| spectrum[slot])).collect()
    }

    /// The amplitude in time of a subcarrier of value 1.
    pub fn subcarrier_amplitude(&self) -> f32 {
        TRANSMIT_RMS / (self.subcarriers.len() as f32).sqrt()
    }

    /// One period of the symbol.
    pub fn waveform(&self, spectrum: &[Complex32]) -> Vec<Complex32> {
        let mut samples: Vec<_> = spectrum.iter().map(|value| value * self.subcarrier_amplitude()).collect();
        samples.rotate_left(self.size / 2);
        self.inverse.process(&mut samples);
        samples
    }
}

/// Appends `guard` samples of cyclic prefix, then `length` samples of the periodic `waveform`.
pub fn append_cyclic(out: &mut Vec<Complex32>, waveform: &[Complex32], guard: usize, length: usize) {
    out.extend(waveform.iter().cycle().skip(waveform.len() - guard).take(guard + length));
}
