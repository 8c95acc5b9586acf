//! A recording through a receiver.

use std::{collections::VecDeque, io::Read};

use tlpha_csi::{Complex32, Frame};
use tlpha_phy::{
    Health, Receiver, ReceiverChoice, resample::Resampler, sounder::SounderSettings, upper::Verifier, wifi,
};

use crate::{IqError, IqReader};

/// Rates this close are the same: crystals differ by more, and the receivers follow that.
const RATE_TOLERANCE: f64 = 2e-6;

/// A receiver, behind a resampler if the recording is faster than it.
struct Lane {
    receiver: Box<dyn Receiver>,
    /// One per channel, or none.
    resamplers: Vec<Resampler>,
    output_per_input: f64,
}

impl Lane {
    fn new(choice: ReceiverChoice, channels: usize, recorded_hz: f64) -> Result<Self, IqError> {
        let (receiver, needed_hz) = (choice.build(channels)?, choice.sample_rate_hz());
        let output_per_input = needed_hz / recorded_hz;
        if output_per_input > 1.0 + RATE_TOLERANCE {
            return Err(IqError::SampleRateTooLow { recorded_hz, needed_hz });
        }
        let resamplers = match output_per_input < 1.0 - RATE_TOLERANCE {
            true => vec![Resampler::new(recorded_hz, needed_hz)?; channels],
            false => Vec::new(),
        };
        Ok(Self { receiver, resamplers, output_per_input })
    }

    fn deliver(&mut self, channels: &[Vec<Complex32>], keys: Option<&mut Verifier>) -> Vec<Frame> {
        self.receiver.push(&channels.iter().map(Vec::as_slice).collect::<Vec<_>>(), keys)
    }

    fn push(&mut self, channels: &[Vec<Complex32>], keys: Option<&mut Verifier>) -> Vec<Frame> {
        if self.resamplers.is_empty() {
            return self.deliver(channels, keys);
        }
        let mut resampled = vec![Vec::new(); channels.len()];
        for ((resampler, samples), out) in self.resamplers.iter_mut().zip(channels).zip(&mut resampled) {
            resampler.push(samples, out);
        }
        self.deliver(&resampled, keys)
    }

    /// At a gap of so many recorded samples, or with `None` at the end.
    fn interrupt(&mut self, gap: Option<u64>, mut keys: Option<&mut Verifier>) -> Vec<Frame> {
        let mut tails = vec![Vec::new(); self.resamplers.len()];
        self.resamplers.iter_mut().zip(&mut tails).for_each(|(resampler, out)| resampler.finish(out));
        let mut frames = if tails.is_empty() { Vec::new() } else { self.deliver(&tails, keys.as_deref_mut()) };
        frames.extend(match gap {
            Some(missing) => self.receiver.gap((missing as f64 * self.output_per_input) as u64, keys),
            None => self.receiver.finish(keys),
        });
        frames
    }
}

/// The frames in a recording, with times from its first sample. It ends after an error.
pub struct IqFrames<R> {
    reader: IqReader<R>,
    lanes: Vec<Lane>,
    /// Checks the sounder's credentials. Without it frames are `Absent`.
    pub keys: Option<Verifier>,
    ready: VecDeque<Frame>,
    ended: bool,
}

impl<R: Read> IqFrames<R> {
    /// A faster recording is resampled, and must have the signal at its centre. A slower one is refused.
    pub fn new(reader: IqReader<R>, choice: ReceiverChoice) -> Result<Self, IqError> {
        Self::with_receivers(reader, |_| vec![choice])
    }

    /// For a recording of unknown content: looks for sounder bursts at its own rate, and for Wi-Fi if that fits in it.
    pub fn any(reader: IqReader<R>) -> Result<Self, IqError> {
        Self::with_receivers(reader, |sample_rate_hz| {
            let sounder = ReceiverChoice::Sounder(SounderSettings { sample_rate_hz, ..Default::default() });
            let fits = wifi::SAMPLE_RATE_HZ / sample_rate_hz <= 1.0 + RATE_TOLERANCE;
            if fits { vec![sounder, ReceiverChoice::Wifi] } else { vec![sounder] }
        })
    }

    fn with_receivers(reader: IqReader<R>, choose: impl Fn(f64) -> Vec<ReceiverChoice>) -> Result<Self, IqError> {
        let info = reader.info();
        let rate_hz = info.sample_rate_hz.ok_or(IqError::MissingSampleRate)?;
        let lanes = choose(rate_hz).into_iter().map(|choice| Lane::new(choice, info.channels, rate_hz));
        Ok(Self { reader, lanes: lanes.collect::<Result<_, _>>()?, keys: None, ready: VecDeque::new(), ended: false })
    }

    pub fn reader(&self) -> &IqReader<R> {
        &self.reader
    }

    /// Of the receiver that has decoded the most.
    pub fn health(&self) -> Health {
        let all = self.lanes.iter().map(|lane| lane.receiver.health());
        all.max_by_key(|health| health.frames + health.unattributed).unwrap_or_default()
    }

    /// Reads one block, and returns the frames that it completes, for callers that must yield between steps.
    /// `None` at the end.
    pub fn step(&mut self) -> Result<Option<Vec<Frame>>, IqError> {
        if std::mem::replace(&mut self.ended, true) {
            return Ok(None);
        }
        let (block, mut frames) = (self.reader.next_block()?, Vec::new());
        self.ended = block.is_none();
        for lane in &mut self.lanes {
            let gap = block.as_ref().and_then(|block| block.gap);
            if self.ended || gap.is_some() {
                frames.extend(lane.interrupt(gap, self.keys.as_mut()));
            }
            if let Some(block) = &block {
                frames.extend(lane.push(block.channels, self.keys.as_mut()));
            }
        }
        frames.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
        Ok(Some(frames))
    }
}

impl<R: Read> Iterator for IqFrames<R> {
    type Item = Result<Frame, IqError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            match self.step().transpose()? {
                Ok(frames) => self.ready.extend(frames),
                Err(error) => return Some(Err(error)),
            }
        }
        self.ready.pop_front().map(Ok)
    }
}
