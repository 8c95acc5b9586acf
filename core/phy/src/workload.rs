//! Typical input for each receiver, to time it by.

use tlpha_csi::{Complex32, DeviceId, random};

use crate::{
    Health, PhyError, ReceiverChoice,
    air::{Air, Link, LinkSettings},
    sounder,
    upper::{Key, Verifier},
    wifi::{self, Format, mac},
};

const BLOCK_SAMPLES: usize = 8192;
const WIFI_SAMPLES_PER_RATE: usize = 200_000;
const BURSTS: usize = 5;
const BURSTS_PER_SECOND: f64 = 100.0;
/// Keeps the memory of a workload bounded at any rate. Shorter pauses only make it harder.
const LONGEST_PAUSE_SAMPLES: usize = 200_000;
const KEY: Key = Key([1; 32]);
const ID: &str = "sensor";

/// Time [`Self::run`], and compare that with [`Self::duration_s`].
pub struct Workload {
    choice: ReceiverChoice,
    /// For each antenna.
    pub samples: Vec<Vec<Complex32>>,
    pub packets: usize,
}

impl Workload {
    /// For Wi-Fi, [`Self::wifi`] with packets of 1500 bytes. For the sounder, 100 bursts a second from as many antennas
    /// as receive them, up to 8.
    pub fn new(choice: ReceiverChoice, antennas: usize) -> Result<Self, PhyError> {
        choice.build(antennas)?;
        if choice == ReceiverChoice::Wifi {
            return Self::wifi(antennas, 1500);
        }
        let (sample_rate_hz, tx) = (choice.sample_rate_hz(), antennas.min(sounder::MAX_TRANSMIT_ANTENNAS));
        let settings = LinkSettings { sample_rate_hz, offset_ppm: 20.0, rx: antennas, tx, ..Default::default() };
        let (link, mut air, id) = (Link::draw(settings, 1)?, Air::new(antennas, 20.0, 1), DeviceId::from(ID));
        for counter in 0..BURSTS as u64 {
            let taken = air.send(&link, &sounder::transmit(&id, &KEY.sign(&id, counter), tx)?);
            air.idle(((sample_rate_hz / BURSTS_PER_SECOND) as usize).saturating_sub(taken).min(LONGEST_PAUSE_SAMPLES));
        }
        Ok(Self { choice, samples: air.samples, packets: BURSTS })
    }

    /// A half-busy channel, with equal airtime at 6, 24 and 54 Mb/s.
    pub fn wifi(antennas: usize, payload_bytes: usize) -> Result<Self, PhyError> {
        ReceiverChoice::Wifi.build(antennas)?;
        let settings = LinkSettings { carrier_hz: 5.8e9, offset_ppm: 20.0, rx: antennas, ..Default::default() };
        let (link, mut air) = (Link::draw(settings, 1)?, Air::new(antennas, 32.0, 1));
        let (mut generator, mut packets) = (random::generator(1, 2), 0);
        for rate_mbps in [6, 24, 54] {
            let end = air.samples[0].len() + WIFI_SAMPLES_PER_RATE;
            while air.samples[0].len() < end {
                let payload: Vec<u8> = (0..payload_bytes).map(|_| random::index(&mut generator, 256) as u8).collect();
                let mpdu = mac::data_mpdu([2; 6], 0, &payload);
                let packet = wifi::transmit(Format::Legacy { rate_mbps }, &mpdu, packets as u8)?;
                let slot = 2 * packet.len();
                let taken = air.send(&link, &[packet]);
                air.idle(slot - taken);
                packets += 1;
            }
        }
        Ok(Self { choice: ReceiverChoice::Wifi, samples: air.samples, packets })
    }

    pub fn sample_rate_hz(&self) -> f64 {
        self.choice.sample_rate_hz()
    }

    pub fn duration_s(&self) -> f64 {
        self.samples[0].len() as f64 / self.sample_rate_hz()
    }

    /// Streams the samples through a new receiver, which also checks the credentials.
    pub fn run(&self) -> Health {
        let mut receiver = self.choice.build(self.samples.len()).expect("the workload was made for this receiver");
        let (length, mut keys) = (self.samples[0].len(), Verifier::default());
        keys.insert(ID.into(), KEY, None);
        for from in (0..length).step_by(BLOCK_SAMPLES) {
            let block: Vec<_> =
                self.samples.iter().map(|antenna| &antenna[from..length.min(from + BLOCK_SAMPLES)]).collect();
            receiver.push(&block, Some(&mut keys));
        }
        receiver.finish(Some(&mut keys));
        receiver.health()
    }
}
