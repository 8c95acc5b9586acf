//! Buffers the stream, and hands each packet to a decoder once all its samples are there.
//!
//! A decoder keeps no state and is simply asked again when it wants more, so block boundaries cannot affect it.

use std::f64::consts::TAU;

use tlpha_csi::Complex32;

use super::{
    detect::{Detector, Trigger},
    synchronise::{LEAD_SAMPLES, Lock, SAMPLES_AFTER_TRIGGER, SAMPLES_BEFORE_TRIGGER, Synchroniser},
};
use crate::{Health, MAX_RECEIVE_ANTENNAS, PhyError};

/// Blocks are taken in pieces of this size, which stay in the cache.
const PIECE_SAMPLES: usize = 8192;
/// Below the largest value of an 8-bit converter.
const CLIPPING_LEVEL: f32 = 0.99;
/// Larger values would overflow sums of squares.
const LARGEST_VALUE: f32 = 1e10;
/// A damaged packet is searched for others that overlap it. Once this many samples were decoded in vain, beyond
/// twice those that passed, damaged packets are skipped whole, so that false headers cannot multiply the work.
const WASTE_ALLOWANCE: usize = 500_000;
/// Two triggers whose locks lie this close have found the same packet.
const SAME_PACKET_SAMPLES: u64 = 160;
const SAME_FREQUENCY_RAD_PER_SAMPLE: f32 = 1e-3;

/// What became of a lock. Lengths count from its `start`.
pub enum Attempt<Packet> {
    /// The decoder needs this many samples.
    Wait(usize),
    /// Not even a header.
    Nothing,
    Unsupported,
    Damaged {
        length: usize,
    },
    Intact {
        length: usize,
        snr_db: f32,
        packet: Packet,
    },
}

/// The samples around a lock.
pub struct Capture<'a> {
    pub samples: &'a [Vec<Complex32>],
    pub lock: &'a Lock,
    /// How many samples can be read from the lock's start.
    pub available: usize,
    /// How many of those were received. The rest are zeros, after a gap or the stream's end.
    pub received: usize,
    pub time_s: f64,
}

pub trait Decoder {
    type Packet;

    fn synchroniser(&self) -> &Synchroniser;
    fn decode(&self, capture: &Capture) -> Attempt<Self::Packet>;
}

pub struct Scanner<D> {
    pub decoder: D,
    pub health: Health,
    sample_rate_hz: f64,
    samples: Vec<Vec<Complex32>>,
    /// The stream's count of samples at position `SAMPLES_BEFORE_TRIGGER` in the buffer.
    origin: u64,
    cursor: usize,
    detector: Detector,
    /// A trigger at the cursor, and the samples it needs from there.
    pending: Option<(Trigger, usize)>,
    wasted_samples: usize,
    /// The first sample and the frequency of the latest packet that was counted.
    last_counted: Option<(u64, f32)>,
}

impl<D: Decoder> Scanner<D> {
    pub fn new(decoder: D, antennas: usize, sample_rate_hz: f64) -> Result<Self, PhyError> {
        if !(1..=MAX_RECEIVE_ANTENNAS).contains(&antennas) {
            return Err(PhyError::ReceiveAntennas(antennas));
        }
        Ok(Self {
            decoder,
            health: Health::default(),
            sample_rate_hz: crate::resample::checked_rate(sample_rate_hz)?,
            samples: vec![vec![Complex32::ZERO; SAMPLES_BEFORE_TRIGGER]; antennas],
            origin: 0,
            cursor: SAMPLES_BEFORE_TRIGGER,
            detector: Detector::new(antennas),
            pending: None,
            wasted_samples: 0,
            last_counted: None,
        })
    }

    pub fn push(&mut self, block: &[&[Complex32]]) -> Vec<D::Packet> {
        assert_eq!(block.len(), self.samples.len(), "a block has one slice per antenna");
        let length = block[0].len();
        assert!(block.iter().all(|antenna| antenna.len() == length), "a block's slices have one length");
        let mut packets = Vec::new();
        for from in (0..length).step_by(PIECE_SAMPLES) {
            self.discard_used();
            for (buffer, antenna) in self.samples.iter_mut().zip(block) {
                append_cleaned(buffer, &antenna[from..length.min(from + PIECE_SAMPLES)], &mut self.health);
            }
            self.scan(self.samples[0].len(), &mut packets);
        }
        self.health.samples += length as u64;
        packets
    }

    /// Decodes what is held, with zeros for what never came, and starts afresh.
    pub fn finish(&mut self) -> Vec<D::Packet> {
        let (received, mut packets) = (self.samples[0].len(), Vec::new());
        while let Some((_, needed)) = self.pending {
            self.samples.iter_mut().for_each(|buffer| buffer.resize(self.cursor + needed, Complex32::ZERO));
            self.scan(received, &mut packets);
        }
        self.origin = self.origin.saturating_add((received - SAMPLES_BEFORE_TRIGGER) as u64);
        self.samples.fill(vec![Complex32::ZERO; SAMPLES_BEFORE_TRIGGER]);
        self.cursor = SAMPLES_BEFORE_TRIGGER;
        self.detector = Detector::new(self.samples.len());
        self.last_counted = None;
        packets
    }

    pub fn gap(&mut self, missing_samples: u64) -> Vec<D::Packet> {
        let packets = self.finish();
        self.origin = self.origin.saturating_add(missing_samples);
        self.health.gaps += 1;
        self.health.missing_samples = self.health.missing_samples.saturating_add(missing_samples);
        packets
    }

    fn discard_used(&mut self) {
        let used = self.cursor - SAMPLES_BEFORE_TRIGGER;
        if used >= PIECE_SAMPLES {
            self.samples.iter_mut().for_each(|buffer| drop(buffer.drain(..used)));
            self.origin = self.origin.saturating_add(used as u64);
            self.cursor -= used;
        }
    }

    fn scan(&mut self, received: usize, packets: &mut Vec<D::Packet>) {
        loop {
            let Some((trigger, needed)) = self.pending.take().or_else(|| self.search(received)) else { return };
            if self.cursor + needed > self.samples[0].len() {
                self.pending = Some((trigger, needed));
                return;
            }
            if let Some(lock) = self.decoder.synchroniser().lock(&self.samples, self.cursor, &trigger) {
                self.pending = self.attempt(&lock, received, packets).map(|needed| (trigger, needed));
            }
        }
    }

    fn search(&mut self, received: usize) -> Option<(Trigger, usize)> {
        let from = self.cursor;
        let trigger = self.detector.search(&self.samples, &mut self.cursor, received);
        if self.cursor > from {
            self.wasted_samples = self.wasted_samples.saturating_sub(2 * (self.cursor - from));
            self.health.level_dbfs = Some(10.0 * self.detector.power().log10()).filter(|level| level.is_finite());
        }
        Some((trigger?, SAMPLES_AFTER_TRIGGER))
    }

    /// Returns the samples needed from the cursor, if the decoder must wait.
    fn attempt(&mut self, lock: &Lock, received: usize, packets: &mut Vec<D::Packet>) -> Option<usize> {
        let before = (SAMPLES_BEFORE_TRIGGER + LEAD_SAMPLES) as u64;
        let first_sample = self.origin.saturating_add(lock.start as u64).saturating_sub(before);
        let capture = Capture {
            samples: &self.samples,
            lock,
            available: self.samples[0].len() - lock.start,
            received: received.saturating_sub(lock.start),
            time_s: first_sample as f64 / self.sample_rate_hz,
        };
        let same = self.last_counted.filter(|(last, _)| last.abs_diff(first_sample) <= SAME_PACKET_SAMPLES);
        let repeats = |(last, frequency): (u64, f32)| {
            last == first_sample && (frequency - lock.frequency_rad_per_sample).abs() < SAME_FREQUENCY_RAD_PER_SAMPLE
        };
        if same.is_some_and(repeats) {
            return None;
        }
        let new = same.is_none();
        match self.decoder.decode(&capture) {
            Attempt::Wait(length) => return Some(lock.start + length - self.cursor),
            Attempt::Nothing => return None,
            Attempt::Unsupported => self.health.unsupported += u64::from(new),
            Attempt::Damaged { length } => {
                self.health.checksum_failures += u64::from(new);
                if self.wasted_samples > WASTE_ALLOWANCE {
                    self.skip_to(lock.start + length);
                } else {
                    self.wasted_samples += length;
                }
            }
            Attempt::Intact { length, snr_db, packet } => {
                let cycles_per_sample = f64::from(lock.frequency_rad_per_sample) / TAU;
                self.health.frequency_offset_hz = Some((cycles_per_sample * self.sample_rate_hz) as f32);
                self.health.snr_db = Some(snr_db);
                packets.push(packet);
                self.skip_to(lock.start + length);
            }
        }
        self.last_counted = Some((first_sample, lock.frequency_rad_per_sample));
        None
    }

    fn skip_to(&mut self, position: usize) {
        self.cursor = self.cursor.max(position);
        self.detector.restart();
    }
}

fn append_cleaned(buffer: &mut Vec<Complex32>, samples: &[Complex32], health: &mut Health) {
    let start = buffer.len();
    buffer.extend_from_slice(samples);
    let values: &mut [f32] = bytemuck::cast_slice_mut(&mut buffer[start..]);
    if values.iter().fold(true, |ordinary, value| ordinary & (value.abs() < CLIPPING_LEVEL)) {
        return;
    }
    let (mut invalid, mut clipped) = (0_u32, 0_u32);
    for value in values {
        let valid = value.abs() <= LARGEST_VALUE;
        *value = if valid { *value } else { 0.0 };
        invalid += u32::from(!valid);
        clipped += u32::from(value.abs() >= CLIPPING_LEVEL);
    }
    health.invalid_values += u64::from(invalid);
    health.clipped_values += u64::from(clipped);
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::wifi::{Format, transmit};

    const CLAIMED_SAMPLES: usize = 100_000;

    /// Finds every packet very long and damaged.
    struct Hopeless {
        synchroniser: Synchroniser,
        decoded_samples: Cell<usize>,
    }

    impl Decoder for Hopeless {
        type Packet = ();

        fn synchroniser(&self) -> &Synchroniser {
            &self.synchroniser
        }

        fn decode(&self, capture: &Capture) -> Attempt<()> {
            if capture.available < CLAIMED_SAMPLES {
                return Attempt::Wait(CLAIMED_SAMPLES);
            }
            self.decoded_samples.set(self.decoded_samples.get() + CLAIMED_SAMPLES);
            Attempt::Damaged { length: CLAIMED_SAMPLES }
        }
    }

    #[test]
    fn a_flood_of_false_headers_takes_bounded_memory_and_work() {
        let packet = transmit(Format::Legacy { rate_mbps: 54 }, &[0], 0).unwrap();
        let synchroniser = Synchroniser::new(&packet[LEAD_SAMPLES..][..64], 1.0);
        let mut scanner = Scanner::new(Hopeless { synchroniser, decoded_samples: Cell::new(0) }, 1, 20e6).unwrap();
        let flood = packet.repeat(5000);
        scanner.push(&[&flood]);
        assert!(scanner.samples[0].capacity() < 3 * CLAIMED_SAMPLES);
        assert!((flood.len() / 2..4 * flood.len()).contains(&scanner.decoder.decoded_samples.get()));
    }
}
