//! The Conv-LSTM paper's channel (its Table 2 and section 5.1): Rayleigh taps with path loss.

use std::sync::Arc;

use tlpha_csi::{
    Complex32, Layout, LayoutError,
    protocol::{Rayleigh, Scenario},
    random::Generator,
};

use crate::{
    jakes::Fader,
    medium::{Link, Medium, Purpose, add_path, generator, random_step},
};

const SUBCARRIERS: usize = 256;
const SPACING_HZ: f64 = 20e6 / SUBCARRIERS as f64;
const WAVELENGTH_M: f64 = 299_792_458.0 / 2.4e9;
/// Taps lie half a delay spread apart, and so reach 24 dB down an exponential profile.
const TAPS: usize = 12;

pub struct RayleighMedium {
    layout: Arc<Layout>,
    seed: u64,
    settings: Rayleigh,
}

impl RayleighMedium {
    pub fn new(scenario: &Scenario, settings: &Rayleigh) -> Result<Self, LayoutError> {
        let (rx, tx) = (scenario.antennas as usize, scenario.transmit_antennas as usize);
        let layout = Arc::new(Layout::centred(SUBCARRIERS, Some(SPACING_HZ), rx, tx)?);
        Ok(Self { layout, seed: scenario.seed, settings: settings.clone() })
    }
}

impl Medium for RayleighMedium {
    fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    fn fft_size(&self) -> usize {
        SUBCARRIERS
    }

    fn fading_taps(&self) -> usize {
        self.layout.chains() * TAPS
    }

    fn transmitter(&self, number: u32) -> Box<dyn Link> {
        let random = &mut generator(self.seed, Purpose::Link, number);
        let powers: [f32; TAPS] = std::array::from_fn(|tap| (-0.5 * tap as f32).exp());
        Box::new(RayleighLink {
            layout: self.layout.clone(),
            tap_interval_s: 0.5e-9 * self.settings.delay_spread_ns,
            distance_m: self.settings.distance_m,
            amplitudes: powers.map(|power| (power / powers.iter().sum::<f32>()).sqrt()),
            faders: (0..self.fading_taps()).map(|_| Fader::new(self.settings.doppler_hz, random)).collect(),
        })
    }
}

struct RayleighLink {
    layout: Arc<Layout>,
    tap_interval_s: f64,
    distance_m: f64,
    amplitudes: [f32; TAPS],
    /// `[chain][tap]`
    faders: Vec<Fader>,
}

fn path_loss_db(distance_m: f64) -> f64 {
    75.0 + 36.1 * (distance_m / 10.0).log10()
}

impl Link for RayleighLink {
    fn estimate(&self, time_s: f64, _: &mut Generator) -> Vec<Complex32> {
        let mut values = vec![Complex32::ZERO; self.layout.values_per_frame()];
        for (chain, faders) in values.as_chunks_mut::<SUBCARRIERS>().0.iter_mut().zip(self.faders.as_chunks::<TAPS>().0)
        {
            for (tap, (fader, amplitude)) in faders.iter().zip(self.amplitudes).enumerate() {
                let turns = tap as f64 * self.tap_interval_s * SPACING_HZ;
                add_path(chain, self.layout.subcarriers(), fader.at(time_s) * amplitude, turns);
            }
        }
        values
    }

    /// Its power differs from this link's by the difference in path loss.
    fn neighbour(&self, wavelengths: f64, random: &mut Generator) -> Box<dyn Link> {
        let step = random_step(wavelengths, random);
        let distance_m = (self.distance_m + step[0] * WAVELENGTH_M).hypot(step[1] * WAVELENGTH_M).max(WAVELENGTH_M);
        let gain = 10f64.powf((path_loss_db(self.distance_m) - path_loss_db(distance_m)) / 20.0) as f32;
        Box::new(Self {
            layout: self.layout.clone(),
            tap_interval_s: self.tap_interval_s,
            distance_m,
            amplitudes: self.amplitudes.map(|amplitude| amplitude * gain),
            faders: self.faders.iter().map(|fader| fader.displaced(step)).collect(),
        })
    }
}
