//! The SIGNAL and HT-SIG fields, and the shape of the data field that they announce.

use super::tables::{
    FFT_SIZE, GUARD, HT, LEGACY, LEGACY_RATES, Numerology, SERVICE_BITS, SHORT_GUARD, SYMBOL_SAMPLES, ht_pilots,
    legacy_pilots,
};
use crate::ofdm::{bits, code::TAIL_BITS, mode::Mode};

pub const MAX_LEGACY_BYTES: usize = 4095;
pub const MAX_HT_BYTES: usize = 65_535;
/// The most that SIGNAL can announce after itself: 4095 bytes at 6 Mb/s.
pub const MAX_SYMBOLS: usize = 1366;
/// HT-SIG's two symbols, and the short and long HT training.
pub const HT_HEADER_SYMBOLS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// 802.11a/g: 6, 9, 12, 18, 24, 36, 48 or 54 Mb/s.
    Legacy { rate_mbps: u8 },
    /// 802.11n, MCS 0 to 7. An `aggregated` packet holds an A-MPDU.
    Ht { mcs: u8, short_guard: bool, aggregated: bool },
}

pub const BASE_RATE: Format = Format::Legacy { rate_mbps: 6 };

/// How a packet's bytes lie in its data symbols.
pub struct DataField {
    pub format: Format,
    pub bytes: usize,
    pub numerology: &'static Numerology,
    pub mode: &'static Mode,
    pub guard: usize,
}

impl DataField {
    /// `None` for a rate that does not exist.
    pub fn new(format: Format, bytes: usize) -> Option<Self> {
        let (numerology, rate, guard): (&Numerology, _, _) = match format {
            Format::Legacy { rate_mbps } => (&LEGACY, LEGACY_RATES.iter().position(|rate| rate.0 == rate_mbps)?, GUARD),
            Format::Ht { mcs, short_guard, .. } => (&HT, mcs.into(), if short_guard { SHORT_GUARD } else { GUARD }),
        };
        Some(Self { format, bytes, numerology, mode: numerology.modes.get(rate)?, guard })
    }

    /// Up to the end of the tail. Padding follows.
    pub fn bits(&self) -> usize {
        SERVICE_BITS + 8 * self.bytes + TAIL_BITS
    }

    pub fn symbols(&self) -> usize {
        self.bits().div_ceil(self.mode.data_bits_per_symbol)
    }

    pub fn samples(&self) -> usize {
        self.symbols() * (FFT_SIZE + self.guard)
    }

    /// The 4 µs symbols from SIGNAL to the end of an HT packet.
    pub fn ht_duration_symbols(&self) -> usize {
        HT_HEADER_SYMBOLS + self.samples().div_ceil(SYMBOL_SAMPLES)
    }

    pub fn pilots(&self, symbol: usize) -> [f32; 4] {
        match self.format {
            Format::Legacy { .. } => legacy_pilots(symbol + 1),
            Format::Ht { .. } => ht_pilots(symbol),
        }
    }
}

fn parity(bits: &[u8]) -> u8 {
    bits.iter().fold(0, |parity, bit| parity ^ bit)
}

pub fn write_signal(rate_mbps: u8, bytes: usize) -> Vec<u8> {
    let rate = LEGACY_RATES.iter().find(|rate| rate.0 == rate_mbps).expect("the rate was checked");
    let mut field: Vec<u8> = bits::of_number(rate.1, 5).chain(bits::of_number(bytes, 12)).collect();
    field.push(parity(&field));
    field.extend([0; TAIL_BITS]);
    field
}

pub fn read_signal(field: &[u8]) -> Option<DataField> {
    // The fifth bit is reserved, and must be zero.
    let rate = LEGACY_RATES.iter().find(|rate| rate.1 == bits::to_number(&field[..5]))?;
    let bytes = bits::to_number(&field[5..17]);
    DataField::new(Format::Legacy { rate_mbps: rate.0 }, bytes).filter(|_| parity(&field[..18]) == 0 && bytes > 0)
}

pub fn write_ht_signal(mcs: u8, short_guard: bool, aggregated: bool, bytes: usize) -> Vec<u8> {
    let mut field: Vec<u8> = bits::of_number(mcs.into(), 8).chain(bits::of_number(bytes, 16)).collect();
    // Smoothing, not sounding, reserved, aggregation, STBC (2), LDPC, short guard, extension streams (2).
    field.extend([1, 1, 1, aggregated.into(), 0, 0, 0, short_guard.into(), 0, 0]);
    field.extend(bits::of_number(bits::crc8(field.iter().copied()).into(), 8 + TAIL_BITS));
    field
}

pub enum HtSignal {
    Damaged,
    /// 40 MHz, several streams, STBC, LDPC, extension streams, or no data.
    Unsupported,
    Announces(DataField),
}

pub fn read_ht_signal(field: &[u8]) -> HtSignal {
    if usize::from(bits::crc8(field[..34].iter().copied())) != bits::to_number(&field[34..42]) {
        return HtSignal::Damaged;
    }
    let plain = [7, 28, 29, 30, 32, 33].iter().all(|&bit| field[bit] == 0);
    let mcs = bits::to_number(&field[..7]) as u8;
    let format = Format::Ht { mcs, short_guard: field[31] == 1, aggregated: field[27] == 1 };
    match DataField::new(format, bits::to_number(&field[8..24])) {
        Some(data) if plain && data.bytes > 0 && data.ht_duration_symbols() <= MAX_SYMBOLS => HtSignal::Announces(data),
        _ => HtSignal::Unsupported,
    }
}
