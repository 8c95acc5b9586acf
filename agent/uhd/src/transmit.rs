//! Timed bursts, on all channels together.

use std::{thread, time::Duration};

use num_complex::Complex32;

use crate::{
    RadioSettings, Tuning, UhdError,
    ffi::{Direction, RadioTime, TransmitEvent},
    front::{self, Front},
    settings::require,
};

/// A burst is handed to the radio between these times ahead of its start. The difference absorbs the host's delays.
const LEAST_LEAD_S: f64 = 0.01;
const USUAL_LEAD_S: f64 = 0.05;
/// Zeros before and after each burst, while the amplifier turns on and the filters empty.
const PADDING_S: f64 = 50e-6;
const TIMEOUT_S: f64 = 1.0;
const LONGEST_INTERVAL_S: f64 = 86_400.0;

/// Counts since the radio was opened. A radio may report one bad burst once per channel or packet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TransmitHealth {
    /// Handed to the radio.
    pub bursts: u64,
    /// Samples reached the radio after their time, and were not sent.
    pub late: u64,
    pub underflows: u64,
    pub lost_packets: u64,
}

pub struct RadioTransmitter {
    front: Front,
    health: TransmitHealth,
    /// The last burst's start and duration.
    last: Option<(RadioTime, f64)>,
}

impl RadioTransmitter {
    /// Sends nothing yet. Refuses settings without a frequency, and a radio that cannot reach it.
    pub fn open(settings: &RadioSettings) -> Result<Self, UhdError> {
        let [front] = front::open([(Direction::Transmit, settings)])?;
        Ok(Self::new(front))
    }

    pub(crate) fn new(front: Front) -> Self {
        Self { front, health: TransmitHealth::default(), last: None }
    }

    pub fn tuning(&self) -> &Tuning {
        &self.front.tuning
    }

    pub fn health(&self) -> TransmitHealth {
        self.health
    }

    /// Sends `burst`, which has one vector per channel, `interval_s` after the last one began, or as soon after that
    /// as it can. Sleeps until shortly before then, so calling it in a loop keeps the pace.
    pub fn send(&mut self, burst: &[Vec<Complex32>], interval_s: f64) -> Result<(), UhdError> {
        let Tuning { channels, sample_rate_hz, .. } = self.front.tuning;
        require("channels", burst.len() == channels, &format!("the burst needs {}, not {channels}", burst.len()))?;
        require("interval", (0.0..=LONGEST_INTERVAL_S).contains(&interval_s), "give 0 seconds to a day")?;
        let padding = (PADDING_S * sample_rate_hz).ceil() as usize;
        let length = burst.iter().map(Vec::len).max().unwrap_or(0) + 2 * padding;
        let mut padded = vec![vec![Complex32::ZERO; length]; self.front.opened.len()];
        padded
            .iter_mut()
            .zip(burst)
            .for_each(|(out, samples)| out[padding..][..samples.len()].copy_from_slice(samples));

        let wanted = self.last.map(|(start, duration_s)| start.plus(interval_s.max(duration_s)));
        let now = wanted
            .map_or_else(|| self.front.stream.device.now(), |wanted| self.sleep_until(wanted.plus(-USUAL_LEAD_S)))?;
        let start = wanted.filter(|wanted| wanted.seconds_since(now) >= LEAST_LEAD_S).unwrap_or(now.plus(USUAL_LEAD_S));
        if self.front.stream.send(&padded, start, TIMEOUT_S)? < length {
            return Err(UhdError::TransmitStalled);
        }
        self.last = Some((start, length as f64 / sample_rate_hz));
        self.health.bursts += 1;
        self.count_events()
    }

    /// Waits until the last burst is on the air and reported on. Dropping the transmitter earlier would cut it off.
    pub fn finish(mut self) -> Result<TransmitHealth, UhdError> {
        if let Some((start, duration_s)) = self.last {
            self.sleep_until(start.plus(duration_s + USUAL_LEAD_S))?;
        }
        self.count_events()?;
        Ok(self.health)
    }

    /// Returns the radio's time on waking.
    fn sleep_until(&self, time: RadioTime) -> Result<RadioTime, UhdError> {
        let device = &self.front.stream.device;
        thread::sleep(Duration::try_from_secs_f64(time.seconds_since(device.now()?)).unwrap_or_default());
        device.now()
    }

    fn count_events(&mut self) -> Result<(), UhdError> {
        while let Some(event) = self.front.stream.transmit_event()? {
            match event {
                TransmitEvent::Late => self.health.late += 1,
                TransmitEvent::Underflow => self.health.underflows += 1,
                TransmitEvent::LostPacket => self.health.lost_packets += 1,
                TransmitEvent::Other => {}
            }
        }
        Ok(())
    }
}
