//! What every simulated world provides.

use std::{f64::consts::TAU, sync::Arc};

use rand::RngExt;
use tlpha_csi::{
    Complex32, Layout,
    protocol::{FloorPlan, Position},
    random::{Generator, complex_normal},
};

/// Carries each transmitter's signal to the receiver. Estimation is linear, so signal and noise come apart.
pub trait Medium: Send {
    fn layout(&self) -> &Arc<Layout>;

    /// The length of the receiver's FFT, which turns samples of delay into a phase slope.
    fn fft_size(&self) -> usize;

    /// The transmitter with this number. It depends on the number and the seed alone.
    fn transmitter(&self, number: u32) -> Box<dyn Link>;

    /// How many faders each transmitter holds.
    fn fading_taps(&self) -> usize {
        0
    }

    /// What noise of unit power adds to an estimate.
    fn noise(&self, random: &mut Generator) -> Vec<Complex32> {
        (0..self.layout().values_per_frame()).map(|_| complex_normal(random)).collect()
    }

    /// Without transmitters; only a room has one.
    fn floor_plan(&self, _time_s: f64) -> Option<FloorPlan> {
        None
    }
}

/// The channel from one transmitter.
pub trait Link: Send {
    /// The receiver's estimate without noise, of unit mean power, ordered as a frame's values.
    fn estimate(&self, time_s: f64, random: &mut Generator) -> Vec<Complex32>;

    /// A transmitter this many wavelengths away, in a random direction.
    fn neighbour(&self, wavelengths: f64, random: &mut Generator) -> Box<dyn Link>;

    fn position(&self) -> Option<Position> {
        None
    }

    fn move_to(&mut self, _position: Position) {}
}

/// Keeps the streams of one seed apart.
#[derive(Clone, Copy)]
pub enum Purpose {
    World,
    Link,
    Noise,
    Key,
}

pub fn generator(seed: u64, purpose: Purpose, number: u32) -> Generator {
    tlpha_csi::random::generator(seed, (purpose as u64) << 32 | u64::from(number))
}

/// A step of this length in a random direction.
pub fn random_step(length: f64, random: &mut Generator) -> [f64; 2] {
    let (sine, cosine) = (TAU * random.random::<f64>()).sin_cos();
    [length * cosine, length * sine]
}

/// e^(j 2π turns), reduced in double precision so that long runs lose nothing.
pub fn phasor(turns: f64) -> Complex32 {
    Complex32::cis((TAU * (turns - turns.round())) as f32)
}

/// Adds a path to a chain. Its delay is given as the turns of phase lost from one subcarrier to the next.
pub fn add_path(chain: &mut [Complex32], subcarriers: &[i16], gain: Complex32, turns_per_subcarrier: f64) {
    let step = phasor(-turns_per_subcarrier);
    let mut reached = subcarriers[0];
    let mut value = gain * phasor(-turns_per_subcarrier * f64::from(reached));
    for (sum, &index) in chain.iter_mut().zip(subcarriers) {
        (reached..index).for_each(|_| value *= step);
        reached = index;
        *sum += value;
    }
}
