//! The burst's layout: short training, long training, the message, then two sounding symbols per transmit antenna.

use std::{f32::consts::FRAC_1_SQRT_2, sync::LazyLock};

use tlpha_csi::{Complex32, DeviceId};

use crate::{
    ofdm::{
        bits::{self, CHECKSUM_BYTES, PSEUDO_RANDOM, SCRAMBLER_PERIOD},
        code::TAIL_BITS,
        grid::Grid,
        mode::{Mode, RATE_1_2},
        synchronise::{LEAD_SAMPLES, Synchroniser},
    },
    upper::{Credential, TAG_BYTES},
};

pub const MAX_TRANSMIT_ANTENNAS: usize = 8;
pub const MAX_ID_BYTES: usize = 40;
pub const FFT_SIZE: usize = 128;
pub const GUARD: usize = 32;
pub const SYMBOL_SAMPLES: usize = FFT_SIZE + GUARD;
pub const MESSAGE_SYMBOLS: usize = 6;
/// The subcarriers beyond this stay empty, for the radios' filters and for frequency offsets.
const EDGE: i16 = 52;
const PILOTS: [i16; 8] = [-46, -33, -20, -7, 7, 20, 33, 46];
/// 312 kHz at 2 MS/s, which is 89 ppm at 3.5 GHz.
const MAX_OFFSET_SUBCARRIERS: f32 = 20.0;
const VERSION: u8 = 1;
const MESSAGE_BYTES: usize = 2 + MAX_ID_BYTES + size_of::<u64>() + TAG_BYTES + CHECKSUM_BYTES;
pub const MESSAGE_BITS: usize = 8 * MESSAGE_BYTES + TAIL_BITS;

pub struct Tables {
    pub grid: Grid,
    pub mode: Mode,
    /// The 4-QAM values of the long training and sounding symbols.
    pub training: Vec<Complex32>,
    pub synchroniser: Synchroniser,
}

pub static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let grid = Grid::new(FFT_SIZE, EDGE, &PILOTS);
    let training = grid.spread((0..).map(|n| Complex32::new(sign(2 * n), sign(2 * n + 1)) * FRAC_1_SQRT_2));
    let synchroniser = Synchroniser::new(&grid.waveform(&training), MAX_OFFSET_SUBCARRIERS);
    Tables { mode: Mode::new(&grid, 2, RATE_1_2, 16), grid, training, synchroniser }
});

fn sign(position: usize) -> f32 {
    1.0 - 2.0 * f32::from(PSEUDO_RANDOM[position % SCRAMBLER_PERIOD])
}

pub fn pilots(symbol: usize) -> [f32; PILOTS.len()] {
    std::array::from_fn(|pilot| sign(symbol * PILOTS.len() + pilot))
}

/// Where a symbol's guard begins, counted from the first long symbol. The message starts with symbol 0.
pub const fn symbol_start(symbol: usize) -> usize {
    2 * FFT_SIZE + symbol * SYMBOL_SAMPLES
}

/// The two symbols in which `antenna` sends alone. They mirror each other in time, so every antenna's mean is taken
/// at the same instant, and slow drift of phase or timing cancels.
pub fn sounding_symbols(antenna: usize, antennas: usize) -> [usize; 2] {
    [MESSAGE_SYMBOLS + antenna, MESSAGE_SYMBOLS + 2 * antennas - 1 - antenna]
}

/// The length of a burst from this many antennas.
pub const fn burst_samples(antennas: usize) -> usize {
    LEAD_SAMPLES + symbol_start(MESSAGE_SYMBOLS + 2 * antennas)
}

pub struct Message {
    pub antennas: usize,
    pub id: DeviceId,
    pub credential: Credential,
}

impl Message {
    pub fn to_bits(&self) -> Vec<u8> {
        let id = self.id.as_str().as_bytes();
        let mut body = [&[VERSION << 4 | self.antennas as u8, id.len() as u8], id].concat();
        body.resize(2 + MAX_ID_BYTES, 0);
        body.extend(self.credential.counter.to_be_bytes());
        body.extend(self.credential.tag);
        let mut field: Vec<u8> = bits::of_bytes(&bits::with_checksum(&body)).collect();
        field.resize(MESSAGE_SYMBOLS * TABLES.mode.data_bits_per_symbol, 0);
        bits::scramble(&mut field, &PSEUDO_RANDOM);
        field[MESSAGE_BITS - TAIL_BITS..MESSAGE_BITS].fill(0);
        field
    }

    /// The descrambled bytes before a good checksum.
    pub fn checked_body(mut field: Vec<u8>) -> Option<Vec<u8>> {
        bits::scramble(&mut field, &PSEUDO_RANDOM);
        bits::checked_body(&bits::to_bytes(&field)).map(<[u8]>::to_vec)
    }

    /// `None` for another version, or for fields that our transmitter never sends.
    pub fn parse(body: &[u8]) -> Option<Self> {
        let (&[shape, id_bytes], rest) = body.split_first_chunk()?;
        let (id, rest) = rest.split_at_checked(MAX_ID_BYTES)?;
        let (&counter, tag) = rest.split_first_chunk()?;
        let (antennas, id) = (usize::from(shape & 15), str::from_utf8(id.get(..id_bytes.into())?).ok()?);
        let credential = Credential { counter: u64::from_be_bytes(counter), tag: tag.try_into().ok()? };
        let known = shape >> 4 == VERSION && (1..=MAX_TRANSMIT_ANTENNAS).contains(&antennas) && !id.is_empty();
        known.then(|| Self { antennas, id: id.into(), credential })
    }
}
