//! What a real receiver adds to each frame.

use rand::RngExt;
use tlpha_csi::{Complex32, Layout, protocol::Impairments, random::Generator};

use crate::medium::{add_path, phasor};

/// Gives each receive chain its own phase, timing offset and gain. Its transmit antennas share them.
pub fn impair(values: &mut [Complex32], layout: &Layout, fft_size: usize, kind: Impairments, random: &mut Generator) {
    if kind == Impairments::NONE {
        return;
    }
    let subcarriers = layout.subcarriers();
    let mut distortion = vec![Complex32::ZERO; subcarriers.len()];
    for antenna in 0..layout.rx() {
        let [phase, timing, gain]: [f32; 3] = std::array::from_fn(|_| random.random_range(-1.0..1.0));
        let turn = if kind.random_phase { phasor(phase.into()) } else { Complex32::ONE };
        let turns_per_subcarrier = f64::from(timing * kind.timing_samples) / fft_size as f64;
        distortion.fill(Complex32::ZERO);
        add_path(&mut distortion, subcarriers, turn * 10f32.powf(gain * kind.gain_db / 20.0), turns_per_subcarrier);
        for chain in values.chunks_exact_mut(subcarriers.len()).skip(antenna).step_by(layout.rx()) {
            chain.iter_mut().zip(&distortion).for_each(|(value, factor)| *value *= factor);
        }
    }
}
