//! A bounded queue of samples, in which whatever is dropped becomes a gap.

use std::sync::{
    Arc,
    mpsc::{self, TrySendError},
};

use tlpha_core::csi::Complex32;
use tlpha_uhd::Tuning;

/// 0.8 s of two antennas at 20 MS/s. It is used only while the stage behind the queue lags.
const QUEUED_BYTES: f64 = 256e6;
/// About what the radio gives at a time.
const BLOCK_S: f64 = 0.002;
const MOST_BLOCKS: usize = 2000;

pub struct Samples {
    /// Set if the stream broke before these samples: how many are missing.
    pub gap: Option<u64>,
    pub frequency_hz: f64,
    channels: Arc<[Vec<Complex32>]>,
}

impl Samples {
    pub fn channels(&self) -> Vec<&[Complex32]> {
        self.channels.iter().map(Vec::as_slice).collect()
    }
}

pub struct Tap {
    queue: mpsc::SyncSender<Samples>,
    gap: Option<u64>,
    /// Per channel.
    pub dropped_samples: u64,
}

impl Tap {
    pub fn new(tuning: &Tuning) -> (Self, mpsc::Receiver<Samples>) {
        let block_bytes = BLOCK_S * tuning.sample_rate_hz * (tuning.channels * size_of::<Complex32>()) as f64;
        let (queue, samples) = mpsc::sync_channel(((QUEUED_BYTES / block_bytes) as usize).clamp(2, MOST_BLOCKS));
        (Self { queue, gap: None, dropped_samples: 0 }, samples)
    }

    pub fn note_gap(&mut self, missing_samples: u64) {
        self.gap = Some(self.gap.unwrap_or(0).saturating_add(missing_samples));
    }

    /// Never waits.
    pub fn offer(&mut self, channels: &Arc<[Vec<Complex32>]>, frequency_hz: f64) {
        match self.queue.try_send(Samples { gap: self.gap, frequency_hz, channels: channels.clone() }) {
            Ok(()) | Err(TrySendError::Disconnected(_)) => self.gap = None,
            Err(TrySendError::Full(_)) => {
                self.dropped_samples += channels[0].len() as u64;
                self.note_gap(channels[0].len() as u64);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_finds_no_room_is_counted_and_becomes_part_of_the_next_gap() {
        let (mut tap, samples) = Tap::new(&Tuning { channels: 32, sample_rate_hz: 1e9, ..Tuning::default() });
        let block = Arc::from([vec![Complex32::ZERO; 10]]);
        (0..5).for_each(|_| tap.offer(&block, 1e9));
        assert_eq!(samples.try_iter().map(|samples| samples.gap).collect::<Vec<_>>(), [None, None]);
        tap.note_gap(7);
        (0..2).for_each(|_| tap.offer(&block, 1e9));
        assert_eq!(samples.try_iter().map(|samples| samples.gap).collect::<Vec<_>>(), [Some(37), None]);
        assert_eq!(tap.dropped_samples, 30);
    }
}
