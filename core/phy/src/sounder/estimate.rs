//! The channel of every antenna pair, from the sounding symbols.

use std::f32::consts::TAU;

use serde::{Deserialize, Serialize};
use tlpha_csi::Complex32;

use super::burst::{FFT_SIZE, GUARD, TABLES, sounding_symbols, symbol_start};
use crate::ofdm::{
    energy, fill_phasors, inner_product, multiply,
    spectrum::{SpectrumReader, mean_and_difference},
};

/// The two copies of a sounding symbol may differ by this many times the training field's noise, plus this share of
/// the signal. More means that something else was on the air, which no checksum would show.
const TOLERATED_NOISE: f32 = 3.0;
const TOLERATED_CHANGE: f32 = 0.03;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Estimator {
    /// The received values over the sent ones. Unbiased, with white errors.
    #[default]
    #[serde(rename = "ls")]
    LeastSquares,
    /// Least squares times signal / (signal + noise), per receive antenna. It helps only at low SNR.
    #[serde(rename = "scaled-ls")]
    ScaledLeastSquares,
    /// Least squares, kept only at the delays that hold more channel than noise.
    #[serde(rename = "denoised")]
    Denoised,
}

/// `[tx][rx][subcarrier]`, or `None` if the sounding was disturbed. `noise` is per receive antenna and symbol.
pub fn estimate(
    reader: &mut SpectrumReader,
    antennas: usize,
    noise: &[f32],
    estimator: Estimator,
) -> Option<Vec<Complex32>> {
    let mut channel = least_squares(reader, antennas, noise)?;
    remove_mean_delay(&mut channel);
    let error_variances: Vec<f32> = noise.iter().map(|noise| noise / 2.0).collect();
    match estimator {
        Estimator::LeastSquares => {}
        Estimator::ScaledLeastSquares => scale(&mut channel, &error_variances),
        Estimator::Denoised => TABLES.grid.delay_basis.denoise(&mut channel, &error_variances),
    }
    Some(TABLES.grid.gather(&channel))
}

fn least_squares(reader: &mut SpectrumReader, antennas: usize, noise: &[f32]) -> Option<Vec<Complex32>> {
    let noise_energy = noise.iter().sum::<f32>() * TABLES.grid.subcarriers.len() as f32;
    let mut channels = vec![Vec::new(); antennas];
    // The frequency error that is left, as a weighted mean. The inner pairs come first, since their phase cannot wrap.
    let (mut rad_per_symbol, mut weight) = (0.0, noise_energy);
    for antenna in (0..antennas).rev() {
        let symbols = sounding_symbols(antenna, antennas);
        let [mut first, mut second] =
            symbols.map(|symbol| reader.estimate(symbol_start(symbol) + GUARD, &TABLES.training));
        let apart = (symbols[1] - symbols[0]) as f32;
        let surprise = inner_product(&second, &first) * Complex32::cis(-rad_per_symbol * apart);
        let pair_weight = surprise.norm() * apart * apart;
        weight += pair_weight;
        rad_per_symbol += surprise.arg() / apart * pair_weight / weight;

        let half_turn = Complex32::cis(rad_per_symbol * apart / 2.0);
        first.iter_mut().for_each(|value| *value *= half_turn);
        second.iter_mut().for_each(|value| *value *= half_turn.conj());
        let tolerated = TOLERATED_NOISE * noise_energy + TOLERATED_CHANGE * energy(&first).min(energy(&second));
        let disagreement = (energy(&first) + energy(&second)) / 2.0 - surprise.norm();
        if disagreement > tolerated {
            return None;
        }
        mean_and_difference(&mut first, &mut second);
        channels[antenna] = first;
    }
    Some(channels.concat())
}

/// The lock is on the strongest of the cyclically delayed copies. This moves the channel's own centre to delay 0,
/// by whole samples and alike for all pairs.
fn remove_mean_delay(channel: &mut [Complex32]) {
    let step: Complex32 =
        channel.chunks(FFT_SIZE).map(|chain| inner_product(&chain[1..], &chain[..FFT_SIZE - 1])).sum();
    let rad_per_sample = TAU / FFT_SIZE as f32;
    let mut ramp = [Complex32::ZERO; FFT_SIZE];
    fill_phasors(Complex32::ONE, -(step.arg() / rad_per_sample).round() * rad_per_sample, &mut ramp);
    channel.chunks_mut(FFT_SIZE).for_each(|chain| multiply(chain, &ramp));
}

fn scale(channel: &mut [Complex32], error_variances: &[f32]) {
    let receivers = error_variances.len();
    let values = (channel.len() / (FFT_SIZE * receivers) * TABLES.grid.subcarriers.len()) as f32;
    for (receiver, error_variance) in error_variances.iter().enumerate() {
        let power = channel.chunks(FFT_SIZE).skip(receiver).step_by(receivers).map(energy).sum::<f32>() / values;
        let factor = (1.0 - error_variance / power).max(0.0);
        channel.chunks_mut(FFT_SIZE).skip(receiver).step_by(receivers).flatten().for_each(|value| *value *= factor);
    }
}
