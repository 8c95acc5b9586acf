//! Sets a radio up in the order that its hardware needs: clocks, rates, streamers, tuning, and the time last.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use crate::{
    RadioSettings, UhdError,
    ffi::{Channel, Device, Direction, Stream},
    settings::require,
};

const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_POLL: Duration = Duration::from_millis(2);
/// The receivers follow a sample clock that is this far off, on top of the crystals' own error.
const RATE_TOLERANCE: f64 = 2e-6;
const FREQUENCY_TOLERANCE_HZ: f64 = 1e3;
/// As a share of the rate: just beyond the band's edge, where the radio's decimation removes the oscillator's DC.
const LO_OFFSET: f64 = 0.55;

/// What the radio really does, as read back from it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tuning {
    /// Such as `B210`.
    pub model: String,
    pub channels: usize,
    pub sample_rate_hz: f64,
    pub frequency_hz: f64,
    /// Radios round the gain, and clip it to their range.
    pub gain_db: f64,
    pub lo_offset_hz: f64,
}

/// One direction of a radio, ready to stream.
pub struct Front {
    pub stream: Stream,
    pub tuning: Tuning,
    direction: Direction,
    /// Those asked for, then any that is open only because the hardware needs it.
    pub opened: Vec<usize>,
}

/// The first request chooses the radio and its clocks.
pub fn open<const SIDES: usize>(requests: [(Direction, &RadioSettings); SIDES]) -> Result<[Front; SIDES], UhdError> {
    for (_, settings) in requests {
        settings.check()?;
        settings.frequency_hz.ok_or(UhdError::NoFrequency)?;
    }
    let shared = requests[0].1;
    let device = Arc::new(Device::open(&shared.args)?);
    set_clocks(&device, shared)?;

    // A B210 cannot run three chains, so the lone side opens its second channel too.
    let model = device.model();
    let needs_pairs = model.contains("B210") && requests.iter().map(|side| side.1.channels.len()).sum::<usize>() == 3;
    let mut fronts = Vec::new();
    for (direction, settings) in requests {
        let opened = set_rates(&device, direction, settings, needs_pairs)?;
        let tuning = Tuning { model: model.clone(), channels: settings.channels.len(), ..Default::default() };
        fronts.push(Front { stream: Stream::open(device.clone(), direction, &opened)?, tuning, direction, opened });
    }
    // Opening a streamer can change a B210's master clock, and with it the rates and the room to offset the oscillator.
    for (front, (_, settings)) in fronts.iter_mut().zip(requests) {
        front.configure(settings)?;
    }

    if !is_shared(&shared.time_source) {
        device.reset_time()?;
    } else if !device.reset_time_at_pps()? {
        return Err(UhdError::Unsynchronised);
    }
    Ok(fronts.try_into().unwrap_or_else(|_| unreachable!("each request made one front")))
}

fn is_shared(source: &Option<String>) -> bool {
    source.as_deref().is_some_and(|source| source != "internal")
}

fn set_clocks(device: &Device, settings: &RadioSettings) -> Result<(), UhdError> {
    let boards = device.boards()?;
    if boards > 1 && !(is_shared(&settings.clock_source) && is_shared(&settings.time_source)) {
        return Err(UhdError::Unsynchronised);
    }
    settings.clock_source.iter().try_for_each(|source| device.set_clock_source(source))?;
    settings.time_source.iter().try_for_each(|source| device.set_time_source(source))?;
    if is_shared(&settings.clock_source) {
        for board in 0..boards {
            wait_until(|| device.reference_locked(board), UhdError::ReferenceUnlocked(board))?;
        }
    }
    Ok(())
}

/// Returns the channels to open.
fn set_rates(
    device: &Device,
    direction: Direction,
    settings: &RadioSettings,
    paired: bool,
) -> Result<Vec<usize>, UhdError> {
    settings.subdevice.iter().try_for_each(|markup| device.set_subdevice(direction, markup))?;
    let (mut opened, count) = (settings.channels.clone(), device.channel_count(direction)?);
    if paired && opened.len() == 1 {
        opened.push(opened[0] ^ 1);
    }
    for &channel in &opened {
        if channel >= count {
            return Err(UhdError::Channel { channel, count });
        }
        device.channel(direction, channel).set_rate(settings.sample_rate_hz)?;
    }
    Ok(opened)
}

fn wait_until(locked: impl Fn() -> Result<bool, UhdError>, failure: UhdError) -> Result<(), UhdError> {
    let deadline = Instant::now() + LOCK_PATIENCE;
    while !locked()? {
        if Instant::now() > deadline {
            return Err(failure);
        }
        thread::sleep(LOCK_POLL);
    }
    Ok(())
}

impl Front {
    fn channels(&self) -> Vec<Channel<'_>> {
        self.opened.iter().map(|&number| self.stream.device.channel(self.direction, number)).collect()
    }

    fn configure(&mut self, settings: &RadioSettings) -> Result<(), UhdError> {
        let (asked_hz, mut actual_hz, mut width_hz) =
            (settings.sample_rate_hz, 0.0, self.stream.device.master_clock_hz()?);
        for channel in self.channels() {
            actual_hz = channel.rate_hz()?;
            if (actual_hz / asked_hz - 1.0).abs() > RATE_TOLERANCE {
                return Err(UhdError::Rate { asked_hz, actual_hz });
            }
            settings.antenna.iter().try_for_each(|name| channel.set_antenna(name))?;
            width_hz = width_hz.min(channel.bandwidth_hz()?);
        }
        // An offset within the band would put the DC on a subcarrier, and a transmitter's would leak beside its channel.
        let has_room = self.direction == Direction::Receive && width_hz >= 2.0 * asked_hz;
        self.tuning.lo_offset_hz = settings.lo_offset_hz.unwrap_or(if has_room { LO_OFFSET * asked_hz } else { 0.0 });
        self.tuning.sample_rate_hz = actual_hz;
        self.tune(settings.frequency_hz.ok_or(UhdError::NoFrequency)?)?;
        self.set_gain(settings.gain_db)
    }

    pub fn tune(&mut self, asked_hz: f64) -> Result<(), UhdError> {
        require("freq", asked_hz.is_finite(), "give it in hertz")?;
        for channel in self.channels() {
            let actual_hz = channel.tune(asked_hz, self.tuning.lo_offset_hz)?;
            if (actual_hz - asked_hz).abs() > FREQUENCY_TOLERANCE_HZ {
                return Err(UhdError::Frequency { asked_hz, actual_hz });
            }
        }
        for channel in self.channels() {
            wait_until(|| channel.oscillator_locked(), UhdError::OscillatorUnlocked(asked_hz))?;
        }
        self.tuning.frequency_hz = asked_hz;
        Ok(())
    }

    pub fn set_gain(&mut self, gain_db: Option<f64>) -> Result<(), UhdError> {
        require("gain", gain_db.is_none_or(f64::is_finite), "give it in dB")?;
        let channels = self.channels();
        let (wanted, spare) = channels.split_at(self.tuning.channels);
        for channel in wanted {
            gain_db.map_or_else(|| channel.set_relative_gain(0.5), |gain_db| channel.set_gain(gain_db))?;
        }
        spare.iter().try_for_each(|channel| channel.set_relative_gain(0.0))?;
        self.tuning.gain_db = wanted[0].gain_db()?;
        Ok(())
    }
}
