//! The TL-PHA paper's channel (section VII-B): five Rayleigh paths, the last at a delay of the node's own.

use std::sync::Arc;

use tlpha_csi::{
    Complex32, Layout, LayoutError,
    protocol::{Scenario, TappedDelayLine},
    random::Generator,
};

use crate::{
    jakes::Fader,
    medium::{Link, Medium, Purpose, generator, random_step},
    ofdm::{OFDM, SAMPLE_INTERVAL_S, SUBCARRIERS},
};

const PATHS: usize = 5;

pub struct PaperMedium {
    layout: Arc<Layout>,
    seed: u64,
    doppler_hz: f64,
    amplitudes: [f32; PATHS],
}

impl PaperMedium {
    pub fn new(scenario: &Scenario, line: &TappedDelayLine) -> Result<Self, LayoutError> {
        let spacing_hz = 1.0 / (SUBCARRIERS as f64 * SAMPLE_INTERVAL_S);
        let (rx, tx) = (scenario.antennas as usize, scenario.transmit_antennas as usize);
        let powers = line.path_powers_db.map(|db| 10f32.powf(db / 10.0));
        Ok(Self {
            layout: Arc::new(Layout::centred(SUBCARRIERS, Some(spacing_hz), rx, tx)?),
            seed: scenario.seed,
            doppler_hz: line.doppler_interval / scenario.frame_interval_s,
            amplitudes: powers.map(|power| (power / powers.iter().sum::<f32>()).sqrt()),
        })
    }
}

impl Medium for PaperMedium {
    fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    fn fft_size(&self) -> usize {
        SUBCARRIERS
    }

    fn fading_taps(&self) -> usize {
        self.layout.chains() * PATHS
    }

    fn transmitter(&self, number: u32) -> Box<dyn Link> {
        let random = &mut generator(self.seed, Purpose::Link, number);
        Box::new(PaperLink {
            // The paper's 40 nodes end at 42 samples, the most that its pilots resolve. Further nodes start over.
            delays: [0, 2, 4, 8, 3 + number as usize % 40],
            amplitudes: self.amplitudes,
            faders: (0..self.fading_taps()).map(|_| Fader::new(self.doppler_hz, random)).collect(),
        })
    }

    fn noise(&self, random: &mut Generator) -> Vec<Complex32> {
        (0..self.layout.chains()).flat_map(|_| OFDM.receive_noise(random)).collect()
    }
}

struct PaperLink {
    delays: [usize; PATHS],
    amplitudes: [f32; PATHS],
    /// `[chain][path]`
    faders: Vec<Fader>,
}

impl Link for PaperLink {
    fn estimate(&self, time_s: f64, random: &mut Generator) -> Vec<Complex32> {
        let sent = OFDM.transmit(random);
        let through_chain = |faders: &[Fader; PATHS]| {
            let gains = faders.iter().zip(self.amplitudes).map(|(fader, amplitude)| fader.at(time_s) * amplitude);
            OFDM.receive(&sent, self.delays.into_iter().zip(gains))
        };
        self.faders.as_chunks::<PATHS>().0.iter().flat_map(through_chain).collect()
    }

    fn neighbour(&self, wavelengths: f64, random: &mut Generator) -> Box<dyn Link> {
        let step = random_step(wavelengths, random);
        Box::new(Self { faders: self.faders.iter().map(|fader| fader.displaced(step)).collect(), ..*self })
    }
}
