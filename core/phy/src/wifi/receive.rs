//! From a lock on a Wi-Fi preamble to the packet's bytes, and from there to a frame.

use std::sync::Arc;

use tlpha_csi::{Complex32, DeviceId, Frame, Layout};

use super::{
    SAMPLE_RATE_HZ, mac,
    signal::{self, BASE_RATE, DataField, Format, HT_HEADER_SYMBOLS, HtSignal},
    tables::{FFT_SIZE, GUARD, HT, LEGACY, SERVICE_BITS, SYMBOL_SAMPLES, SYNCHRONISER, legacy_pilots},
};
use crate::{
    Health, PhyError, Receiver,
    ofdm::{
        bits, code,
        equalise::{Equaliser, MAX_DRIFT_SAMPLES, Symbol},
        scan::{Attempt, Capture, Decoder, Scanner},
        spectrum::{SpectrumReader, Training},
        synchronise::Synchroniser,
    },
    upper::Verifier,
};

/// A packet with at least one good checksum.
#[derive(Clone, Debug, PartialEq)]
pub struct Packet {
    /// Of its first sample.
    pub time_s: f64,
    pub format: Format,
    /// Those with a good checksum, which is left on.
    pub mpdus: Vec<Vec<u8>>,
    pub damaged_mpdus: usize,
    /// `[antenna][subcarrier]` for subcarriers -26 to 26 without 0, from the legacy long training field.
    pub channel: Vec<Complex32>,
}

/// Where the guard of a 4 µs symbol begins, counted from the first long symbol. SIGNAL is symbol 0.
const fn symbol_start(symbol: usize) -> usize {
    2 * FFT_SIZE + symbol * SYMBOL_SAMPLES
}

struct WifiDecoder;

impl Decoder for WifiDecoder {
    type Packet = Packet;

    fn synchroniser(&self) -> &Synchroniser {
        &SYNCHRONISER
    }

    fn decode(&self, capture: &Capture) -> Attempt<Packet> {
        let headers = symbol_start(3) + MAX_DRIFT_SAMPLES;
        if capture.available < headers {
            return Attempt::Wait(headers);
        }
        let mut reader = SpectrumReader::new(capture.samples, capture.lock, &LEGACY.grid, GUARD);
        let training = reader.train(&LEGACY.long_training);
        let mut equaliser = Equaliser::new(reader, &training.channel, &training.noise, 2.0, FFT_SIZE / 2);
        let mut soft = Vec::new();
        LEGACY.signal_mode().demap(&equaliser.symbol(symbol_start(0) + GUARD, &legacy_pilots(0)), &mut soft);
        let signal = code::decode(&soft);
        let Some(mut data) = signal::read_signal(&signal) else { return Attempt::Nothing };
        if data.format == BASE_RATE {
            match newer_signal(equaliser.clone(), &signal) {
                Some(HtSignal::Announces(ht_data)) => data = ht_data,
                Some(HtSignal::Unsupported) => return Attempt::Unsupported,
                Some(HtSignal::Damaged) => return Attempt::Damaged { length: symbol_start(3) },
                None => {}
            }
        }

        let is_ht = matches!(data.format, Format::Ht { .. });
        let data_start = symbol_start(if is_ht { 1 + HT_HEADER_SYMBOLS } else { 1 });
        let length = data_start + data.samples();
        if capture.available < length + MAX_DRIFT_SAMPLES {
            return Attempt::Wait(length + MAX_DRIFT_SAMPLES);
        }
        if is_ht {
            equaliser = ht_equaliser(capture, &training, data.guard);
        }
        let aggregated = matches!(data.format, Format::Ht { aggregated: true, .. });
        let (mpdus, damaged_mpdus) = mac::split(&decode_psdu(&mut equaliser, &data, data_start), aggregated);
        if mpdus.is_empty() {
            return Attempt::Damaged { length };
        }
        let channel = LEGACY.grid.gather(&training.channel);
        let packet = Packet { time_s: capture.time_s, format: data.format, mpdus, damaged_mpdus, channel };
        Attempt::Intact { length, snr_db: training.snr_db, packet }
    }
}

/// Every newer format poses as 6 Mb/s, and shows itself in the next two symbols. 802.11n sends both on the Q axis,
/// 802.11ac only the second, and 802.11ax repeats SIGNAL in the first. `None` for a true legacy packet.
fn newer_signal(mut equaliser: Equaliser, signal: &[u8]) -> Option<HtSignal> {
    let (mut in_phase, mut quadrature) = (Vec::new(), Vec::new());
    let [first, second] = [1, 2].map(|number| {
        let symbol = equaliser.symbol(symbol_start(number) + GUARD, &legacy_pilots(number));
        let turned: Vec<_> = symbol.values.iter().map(|value| Complex32::new(value.im, -value.re)).collect();
        LEGACY.signal_mode().demap(&symbol, &mut in_phase);
        LEGACY.signal_mode().demap(&Symbol { values: &turned, ..symbol }, &mut quadrature);
        let lean_to_q: f32 = LEGACY.grid.data_slots.iter().map(|&slot| turned[slot].powu(2).re).sum();
        lean_to_q > 0.0
    });
    match (first, second) {
        (true, _) => Some(signal::read_ht_signal(&code::decode(&quadrature))),
        (false, true) => Some(HtSignal::Unsupported),
        (false, false) => (code::decode(&in_phase[..2 * signal.len()]) == signal).then_some(HtSignal::Unsupported),
    }
}

/// The HT part may be sent with other cyclic shifts or beam weights, so it has its own training symbol.
fn ht_equaliser<'a>(capture: &Capture<'a>, legacy: &Training, guard: usize) -> Equaliser<'a> {
    let trained_at = symbol_start(HT_HEADER_SYMBOLS) + GUARD;
    let reader = |guard| SpectrumReader::new(capture.samples, capture.lock, &HT.grid, guard);
    let channel = reader(GUARD).estimate(trained_at, &HT.long_training);
    Equaliser::new(reader(guard), &channel, &legacy.noise, 1.0, trained_at)
}

fn decode_psdu(equaliser: &mut Equaliser, data: &DataField, data_start: usize) -> Vec<u8> {
    let mut soft = Vec::with_capacity(2 * data.symbols() * data.mode.data_bits_per_symbol);
    for number in 0..data.symbols() {
        let offset = data_start + number * (FFT_SIZE + data.guard) + data.guard;
        data.mode.demap(&equaliser.symbol(offset, &data.pilots(number)), &mut soft);
    }
    let mut field = code::decode(&soft[..2 * data.bits()]);
    // SERVICE begins with seven zeros, so those bits are the scrambler's own.
    let sequence = bits::scrambler_sequence(std::array::from_fn(|bit| field[bit]));
    bits::scramble(&mut field, &sequence);
    bits::to_bytes(&field[SERVICE_BITS..])
}

/// Gives one frame per packet that names its sender. Every packet has the legacy training field, so all share a layout.
pub struct WifiReceiver {
    scanner: Scanner<WifiDecoder>,
    layout: Arc<Layout>,
}

impl WifiReceiver {
    pub fn new(antennas: usize) -> Result<Self, PhyError> {
        let scanner = Scanner::new(WifiDecoder, antennas, SAMPLE_RATE_HZ)?;
        let layout = Layout::new(LEGACY.grid.subcarriers.clone(), Some(SAMPLE_RATE_HZ / FFT_SIZE as f64), antennas, 1);
        Ok(Self { scanner, layout: Arc::new(layout.expect("the scanner limits the antennas")) })
    }

    /// Decodes a whole recording to its packets' bytes, instead of to frames.
    pub fn packets(&mut self, recording: &[&[Complex32]]) -> Vec<Packet> {
        let mut packets = self.scanner.push(recording);
        packets.extend(self.scanner.finish());
        packets
    }

    fn attribute(&mut self, packets: Vec<Packet>) -> Vec<Frame> {
        let count = packets.len();
        let frame = |packet: Packet| {
            let mut senders = packet.mpdus.iter().filter_map(|mpdu| mac::sender(mpdu));
            // One radio sent the packet, so MPDUs that disagree about it name nobody.
            let sender = senders.next().filter(|first| senders.all(|other| other.address == first.address))?;
            let frame =
                Frame::new(packet.time_s, DeviceId::from_mac(sender.address), self.layout.clone(), packet.channel);
            Some(Frame { sequence: sender.sequence.map(u64::from), ..frame })
        };
        let frames: Vec<Frame> = packets.into_iter().filter_map(frame).collect();
        self.scanner.health.frames += frames.len() as u64;
        self.scanner.health.unattributed += (count - frames.len()) as u64;
        frames
    }
}

impl Receiver for WifiReceiver {
    fn push(&mut self, block: &[&[Complex32]], _: Option<&mut Verifier>) -> Vec<Frame> {
        let packets = self.scanner.push(block);
        self.attribute(packets)
    }

    fn gap(&mut self, missing_samples: u64, _: Option<&mut Verifier>) -> Vec<Frame> {
        let packets = self.scanner.gap(missing_samples);
        self.attribute(packets)
    }

    fn finish(&mut self, _: Option<&mut Verifier>) -> Vec<Frame> {
        let packets = self.scanner.finish();
        self.attribute(packets)
    }

    fn health(&self) -> Health {
        self.scanner.health
    }
}
