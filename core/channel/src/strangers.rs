//! Stand-ins for attackers, for methods that cannot train without some.

use rand::RngExt;
use tlpha_csi::{
    Complex32, Frame,
    random::{Generator, complex_normal},
};

use crate::medium::add_path;

const ECHOES: usize = 4;
/// The latest echo, in units of 1/bandwidth: 150 ns at 20 MHz.
const LATEST_ECHO: f64 = 3.0;
/// The echoes' power beside the direct path's, from a near miss to an unrelated channel.
const ECHO_POWER_DB: std::ops::Range<f32> = -16.0..8.0;

/// `genuine` as if it had come by further random paths.
///
/// It keeps the radio's own filters and noise, so a network cannot tell it from real frames by those.
pub fn simulated_stranger(genuine: &Frame, random: &mut Generator) -> Frame {
    let subcarriers = genuine.layout.subcarriers();
    let span = f64::from(subcarriers[subcarriers.len() - 1] - subcarriers[0] + 1);
    let amplitude = (10f32.powf(random.random_range(ECHO_POWER_DB) / 10.0) / ECHOES as f32).sqrt();
    let mut stranger = genuine.clone();
    for chain in stranger.values.chunks_exact_mut(subcarriers.len()) {
        let mut paths = vec![Complex32::ONE; subcarriers.len()];
        for _ in 0..ECHOES {
            let gain = complex_normal(random) * amplitude;
            add_path(&mut paths, subcarriers, gain, random.random_range(0.3..LATEST_ECHO) / span);
        }
        // Amplitude-only CSI stays so, or its phase would give the stranger away.
        let amplitude_only = chain.iter().all(|value| value.im == 0.0);
        for (value, path) in chain.iter_mut().zip(paths) {
            *value *= if amplitude_only { path.norm().into() } else { path };
        }
    }
    stranger
}
