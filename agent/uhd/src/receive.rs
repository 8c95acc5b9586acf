//! A receive stream that keeps going: it measures what it loses, and restarts itself when it stops.

use std::time::{Duration, Instant};

use num_complex::Complex32;

use crate::{
    RadioSettings, Tuning, UhdError,
    ffi::{Direction, Fault, RadioTime},
    front::{self, Front},
};

const BLOCK_S: f64 = 0.002;
const TIMEOUT_S: f64 = 0.1;
/// How far ahead a start is set. It doubles each time that proves too little.
const FIRST_LEAD_S: f64 = 0.1;
const LONGEST_LEAD_S: f64 = 1.6;
/// Samples are discarded for this long after a start or a change of gain, while DC correction and filters settle.
const SETTLING_S: f64 = 0.01;
/// The watchdog restarts a stream that has given no samples for this long, whatever else it reported.
const STALL: Duration = Duration::from_secs(1);
const MAX_FRUITLESS_RESTARTS: u32 = 4;

/// Counts since the radio was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RadioHealth {
    /// Handed out, per channel.
    pub samples: u64,
    /// In all gaps, including those of restarts and retuning.
    pub missing_samples: u64,
    /// This computer did not read fast enough.
    pub overflows: u64,
    /// The USB or network link dropped or damaged a packet.
    pub lost_packets: u64,
    /// Reads that got nothing for 0.1 s.
    pub timeouts: u64,
    /// A start reached the radio after its time, and was repeated.
    pub late_commands: u64,
    /// The stream stopped, and was restarted.
    pub stalls: u64,
}

/// The next samples. They are empty when there are none yet, so that the caller stays responsive.
pub struct Block<'a> {
    /// Set if the stream broke before these samples: how many are missing, by the radio's clock.
    pub gap: Option<u64>,
    /// Set on the first samples after a restart, a retune or a change of gain. The phase between channels may differ now.
    pub phase_may_have_changed: bool,
    pub channels: Vec<&'a [Complex32]>,
}

pub struct RadioReceiver {
    front: Front,
    buffers: Vec<Vec<Complex32>>,
    health: RadioHealth,
    lead_s: f64,
    starts_at: Instant,
    /// Spent waiting for samples since the last came. Time in which the caller was busy is not the radio's fault.
    silence: Duration,
    fruitless_restarts: u32,
    /// Earlier samples are discarded.
    settled_at: Option<RadioTime>,
    /// The time of the sample after the last one handed out.
    expected: Option<RadioTime>,
    phase_may_have_changed: bool,
}

impl RadioReceiver {
    /// Opens the radio and starts all its channels together.
    pub fn open(settings: &RadioSettings) -> Result<Self, UhdError> {
        let [front] = front::open([(Direction::Receive, settings)])?;
        Self::start(front)
    }

    pub(crate) fn start(front: Front) -> Result<Self, UhdError> {
        let block_samples = (front.tuning.sample_rate_hz * BLOCK_S).ceil() as usize;
        let mut receiver = Self {
            buffers: vec![vec![Complex32::ZERO; block_samples]; front.opened.len()],
            front,
            health: RadioHealth::default(),
            lead_s: FIRST_LEAD_S,
            starts_at: Instant::now(),
            silence: Duration::ZERO,
            fruitless_restarts: 0,
            settled_at: None,
            expected: None,
            phase_may_have_changed: false,
        };
        receiver.start_stream()?;
        Ok(receiver)
    }

    pub fn tuning(&self) -> &Tuning {
        &self.front.tuning
    }

    pub fn health(&self) -> RadioHealth {
        self.health
    }

    /// Waits for about 2 ms of samples, and at most 0.1 s beyond when they are due. Call it in a loop.
    /// Faults that can be survived are counted in [`Self::health`]. An error means that the radio must be opened again.
    pub fn receive(&mut self) -> Result<Block<'_>, UhdError> {
        let (due_at, timeout_s) = (self.starts_at.max(Instant::now()), self.until_start_s() + TIMEOUT_S);
        let received = self.front.stream.receive(&mut self.buffers, timeout_s)?;
        self.silence += due_at.elapsed();
        if received.samples > 0 {
            (self.silence, self.fruitless_restarts) = (Duration::ZERO, 0);
        }
        match received.fault {
            None => {}
            Some(Fault::Timeout) => self.health.timeouts += 1,
            // UHD resumes by itself after these, and the next timestamp shows the loss.
            Some(Fault::Overflow) => self.health.overflows += 1,
            Some(Fault::LostPacket) => self.health.lost_packets += 1,
            Some(Fault::LateCommand) => {
                self.health.late_commands += 1;
                self.lead_s = (2.0 * self.lead_s).min(LONGEST_LEAD_S);
                return self.restart();
            }
            Some(Fault::BrokenChain) => {}
        }
        if received.fault == Some(Fault::BrokenChain) || self.silence > STALL {
            self.health.stalls += 1;
            return self.restart();
        }

        let time = received.time.or(self.expected).or(self.settled_at).unwrap_or_default();
        if received.samples == 0 || self.settled_at.is_some_and(|settled_at| time.seconds_since(settled_at) < 0.0) {
            return Ok(self.block(0, None));
        }
        let rate_hz = self.front.tuning.sample_rate_hz;
        let missing = self.expected.map_or(0.0, |expected| (time.seconds_since(expected) * rate_hz).round());
        (self.settled_at, self.expected) = (None, Some(time.plus(received.samples as f64 / rate_hz)));
        self.health.samples += received.samples as u64;
        // A step back in time is a gap of unknown length: the cast makes it zero.
        self.health.missing_samples += missing as u64;
        Ok(self.block(received.samples, (missing != 0.0).then_some(missing as u64)))
    }

    /// Stops, tunes and starts again, so that no block mixes two frequencies. If the radio refuses the new
    /// frequency, it goes on receiving at the old one.
    pub fn set_frequency(&mut self, frequency_hz: f64) -> Result<(), UhdError> {
        self.stop_stream()?;
        let tuned = self.front.tune(frequency_hz);
        if tuned.is_err() {
            self.front.tune(self.front.tuning.frequency_hz)?;
        }
        self.start_stream()?;
        tuned
    }

    /// Samples that were taken before the new gain settled are discarded.
    pub fn set_gain(&mut self, gain_db: f64) -> Result<(), UhdError> {
        self.front.set_gain(Some(gain_db))?;
        self.settle_from(self.front.stream.device.now()?.plus(self.until_start_s()));
        Ok(())
    }

    fn until_start_s(&self) -> f64 {
        self.starts_at.saturating_duration_since(Instant::now()).as_secs_f64()
    }

    fn block(&mut self, samples: usize, gap: Option<u64>) -> Block<'_> {
        let phase_may_have_changed = samples > 0 && std::mem::take(&mut self.phase_may_have_changed);
        let channels = self.buffers[..self.front.tuning.channels].iter().map(|buffer| &buffer[..samples]).collect();
        Block { gap, phase_may_have_changed, channels }
    }

    fn restart(&mut self) -> Result<Block<'_>, UhdError> {
        if self.fruitless_restarts == MAX_FRUITLESS_RESTARTS {
            return Err(UhdError::Stalled(MAX_FRUITLESS_RESTARTS));
        }
        self.fruitless_restarts += 1;
        self.stop_stream()?;
        self.start_stream()?;
        Ok(self.block(0, None))
    }

    fn start_stream(&mut self) -> Result<(), UhdError> {
        let start = self.front.stream.device.now()?.plus(self.lead_s);
        self.front.stream.command(Some(start))?;
        (self.starts_at, self.silence) = (Instant::now() + Duration::from_secs_f64(self.lead_s), Duration::ZERO);
        self.settle_from(start);
        Ok(())
    }

    fn settle_from(&mut self, time: RadioTime) {
        self.settled_at = Some(time.plus(SETTLING_S));
        self.phase_may_have_changed = self.expected.is_some();
    }

    /// Also empties the link's buffers, which would otherwise spoil the next start.
    fn stop_stream(&mut self) -> Result<(), UhdError> {
        self.front.stream.command(None)?;
        let deadline = Instant::now() + STALL;
        while self.front.stream.receive(&mut self.buffers, TIMEOUT_S / 2.0)?.fault != Some(Fault::Timeout) {
            if Instant::now() > deadline {
                break;
            }
        }
        Ok(())
    }
}

impl Drop for RadioReceiver {
    fn drop(&mut self) {
        // A radio that cannot be stopped is gone already.
        self.stop_stream().ok();
    }
}
