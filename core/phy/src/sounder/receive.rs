//! From a lock on a burst to a frame, with the upper layer's finding.

use std::sync::Arc;

use tlpha_csi::{Complex32, Frame, Layout, UpperLayer};

use super::{
    Estimator, SounderSettings,
    burst::{
        self, FFT_SIZE, GUARD, MAX_TRANSMIT_ANTENNAS, MESSAGE_BITS, MESSAGE_SYMBOLS, Message, TABLES, symbol_start,
    },
    estimate::estimate,
};
use crate::{
    Health, PhyError, Receiver,
    ofdm::{
        code,
        equalise::{Equaliser, MAX_DRIFT_SAMPLES},
        scan::{Attempt, Capture, Decoder, Scanner},
        spectrum::SpectrumReader,
        synchronise::Synchroniser,
    },
    upper::Verifier,
};

struct Burst {
    time_s: f64,
    message: Message,
    channel: Vec<Complex32>,
}

struct SounderDecoder(Estimator);

impl Decoder for SounderDecoder {
    type Packet = Burst;

    fn synchroniser(&self) -> &Synchroniser {
        &TABLES.synchroniser
    }

    fn decode(&self, capture: &Capture) -> Attempt<Burst> {
        let message_end = symbol_start(MESSAGE_SYMBOLS);
        if capture.available < message_end + MAX_DRIFT_SAMPLES {
            return Attempt::Wait(message_end + MAX_DRIFT_SAMPLES);
        }
        let mut reader = SpectrumReader::new(capture.samples, capture.lock, &TABLES.grid, GUARD);
        let training = reader.train(&TABLES.training);
        let mut equaliser = Equaliser::new(reader.clone(), &training.channel, &training.noise, 2.0, FFT_SIZE / 2);
        let mut soft = Vec::new();
        for symbol in 0..MESSAGE_SYMBOLS {
            TABLES.mode.demap(&equaliser.symbol(symbol_start(symbol) + GUARD, &burst::pilots(symbol)), &mut soft);
        }
        let Some(body) = Message::checked_body(code::decode(&soft[..2 * MESSAGE_BITS])) else {
            return Attempt::Damaged { length: message_end };
        };
        let Some(message) = Message::parse(&body) else { return Attempt::Unsupported };

        let length = symbol_start(MESSAGE_SYMBOLS + 2 * message.antennas);
        if capture.available < length {
            return Attempt::Wait(length);
        }
        let whole = capture.received >= length - capture.lock.backoff(GUARD);
        match estimate(&mut reader, message.antennas, &training.noise, self.0).filter(|_| whole) {
            Some(channel) => Attempt::Intact {
                length,
                snr_db: training.snr_db,
                packet: Burst { time_s: capture.time_s, message, channel },
            },
            None => Attempt::Damaged { length },
        }
    }
}

/// Gives one frame per burst. Each burst says how many antennas sent it, so senders may differ in that.
pub struct SounderReceiver {
    scanner: Scanner<SounderDecoder>,
    /// By the number of transmit antennas, from 1.
    layouts: [Arc<Layout>; MAX_TRANSMIT_ANTENNAS],
}

impl SounderReceiver {
    pub fn new(settings: SounderSettings, antennas: usize) -> Result<Self, PhyError> {
        let scanner = Scanner::new(SounderDecoder(settings.estimator), antennas, settings.sample_rate_hz)?;
        let spacing_hz = Some(settings.sample_rate_hz / FFT_SIZE as f64);
        let layout = |position: usize| Layout::new(TABLES.grid.subcarriers.clone(), spacing_hz, antennas, position + 1);
        let layouts =
            std::array::from_fn(|position| Arc::new(layout(position).expect("the scanner limits the antennas")));
        Ok(Self { scanner, layouts })
    }

    fn check(&mut self, bursts: Vec<Burst>, mut keys: Option<&mut Verifier>) -> Vec<Frame> {
        self.scanner.health.frames += bursts.len() as u64;
        let frame = |Burst { time_s, message, channel }| Frame {
            upper: keys.as_mut().map_or(UpperLayer::Absent, |keys| keys.check(&message.id, &message.credential)),
            sequence: Some(message.credential.counter),
            ..Frame::new(time_s, message.id, self.layouts[message.antennas - 1].clone(), channel)
        };
        bursts.into_iter().map(frame).collect()
    }
}

impl Receiver for SounderReceiver {
    fn push(&mut self, block: &[&[Complex32]], keys: Option<&mut Verifier>) -> Vec<Frame> {
        let bursts = self.scanner.push(block);
        self.check(bursts, keys)
    }

    fn gap(&mut self, missing_samples: u64, keys: Option<&mut Verifier>) -> Vec<Frame> {
        let bursts = self.scanner.gap(missing_samples);
        self.check(bursts, keys)
    }

    fn finish(&mut self, keys: Option<&mut Verifier>) -> Vec<Frame> {
        let bursts = self.scanner.finish();
        self.check(bursts, keys)
    }

    fn health(&self) -> Health {
        self.scanner.health
    }
}
