//! Rayleigh fading as a sum of plane waves (Clarke's model, with Jakes's Doppler spectrum).

use std::f64::consts::{PI, TAU};

use rand::RngExt;
use tlpha_csi::{Complex32, random::Generator};

use crate::medium::phasor;

/// The envelope's fourth moment is then within 2% of Rayleigh's.
const WAVES: usize = 32;

/// One tap of unit mean power. It correlates by J0(2π f_D τ) over time and J0(2π d/λ) over distance.
#[derive(Clone)]
pub struct Fader {
    waves: Vec<Wave>,
}

#[derive(Clone)]
struct Wave {
    doppler_hz: f64,
    direction: [f64; 2],
    phase_turns: f64,
}

impl Fader {
    pub fn new(doppler_hz: f64, random: &mut Generator) -> Self {
        let wave = |number: usize| {
            // One angle from each slice of the half circle gives distinct Dopplers, so time averages converge.
            let angle = PI * (number as f64 + random.random::<f64>()) / WAVES as f64;
            let (sine, cosine) = (TAU * random.random::<f64>()).sin_cos();
            Wave { doppler_hz: doppler_hz * angle.cos(), direction: [cosine, sine], phase_turns: random.random() }
        };
        Self { waves: (0..WAVES).map(wave).collect() }
    }

    pub fn at(&self, time_s: f64) -> Complex32 {
        let sum: Complex32 = self.waves.iter().map(|wave| phasor(wave.doppler_hz * time_s + wave.phase_turns)).sum();
        sum / (WAVES as f32).sqrt()
    }

    /// The same waves, met a step away.
    pub fn displaced(&self, [x, y]: [f64; 2]) -> Self {
        let shift = |wave: &Wave| Wave {
            phase_turns: wave.phase_turns + wave.direction[0] * x + wave.direction[1] * y,
            ..wave.clone()
        };
        Self { waves: self.waves.iter().map(shift).collect() }
    }
}

#[cfg(test)]
mod tests {
    use tlpha_csi::random::generator;

    use super::*;

    const DRAWS: u64 = 20_000;
    /// Four standard errors of a mean over the draws.
    const TOLERANCE: f64 = 0.03;

    fn faders() -> impl Iterator<Item = Fader> {
        (0..DRAWS).map(|stream| Fader::new(10.0, &mut generator(7, stream)))
    }

    fn bessel_j0(x: f64) -> f64 {
        (0..1000).map(|step| (x * (PI * (f64::from(step) + 0.5) / 1000.0).sin()).cos()).sum::<f64>() / 1000.0
    }

    #[test]
    fn envelope_is_rayleigh() {
        let envelopes: Vec<f32> = faders().map(|fader| fader.at(3.3).norm()).collect();
        for radius in [0.1f32, 0.3, 0.6, 1.0, 1.5, 2.0] {
            let below = envelopes.iter().filter(|&&envelope| envelope < radius).count() as f32 / DRAWS as f32;
            assert!((below - (1.0 - (-radius * radius).exp())).abs() < 0.015, "{radius}: {below}");
        }
    }

    #[test]
    fn correlation_is_bessel_over_time_and_distance() {
        for cycles in [0.0, 0.1, 0.383, 0.6, 1.1] {
            let (mut over_time, mut over_distance) = (0.0, 0.0);
            for fader in faders() {
                let here = fader.at(1.0).conj() / DRAWS as f32;
                over_time += f64::from((here * fader.at(1.0 + cycles / 10.0)).re);
                over_distance += f64::from((here * fader.displaced([0.6 * cycles, 0.8 * cycles]).at(1.0)).re);
            }
            let expected = bessel_j0(TAU * cycles);
            assert!((over_time - expected).abs() < TOLERANCE, "{cycles}: {over_time} against {expected}");
            assert!((over_distance - expected).abs() < TOLERANCE, "{cycles}: {over_distance} against {expected}");
        }
    }
}
