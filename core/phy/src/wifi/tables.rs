//! The standard's subcarriers, training values, pilots and rates.

use std::sync::LazyLock;

use tlpha_csi::Complex32;

use crate::ofdm::{
    bits::{PSEUDO_RANDOM, SCRAMBLER_PERIOD},
    grid::Grid,
    mode::{Mode, Puncturing, RATE_1_2, RATE_2_3, RATE_3_4, RATE_5_6},
    synchronise::Synchroniser,
};

pub const FFT_SIZE: usize = 64;
pub const GUARD: usize = 16;
pub const SHORT_GUARD: usize = 8;
pub const SYMBOL_SAMPLES: usize = FFT_SIZE + GUARD;
pub const SERVICE_BITS: usize = 16;
/// 500 kHz, which is twice what the standard allows between two stations at 5.8 GHz.
const MAX_OFFSET_SUBCARRIERS: f32 = 1.6;
const PILOTS: [i16; 4] = [-21, -7, 7, 21];

/// The HT long training values on subcarriers -28 to 28, without 0. The legacy field is its middle 52.
const LONG_TRAINING: &[u8; 56] = b"++++--++-+-++++++--++-+-+++++--++-+-+-----++--+-+-++++--";

/// Megabits per second, the RATE field with its first bit lowest, bits per subcarrier, and the code rate.
pub const LEGACY_RATES: [(u8, usize, usize, Puncturing); 8] = [
    (6, 0b1011, 1, RATE_1_2),
    (9, 0b1111, 1, RATE_3_4),
    (12, 0b1010, 2, RATE_1_2),
    (18, 0b1110, 2, RATE_3_4),
    (24, 0b1001, 4, RATE_1_2),
    (36, 0b1101, 4, RATE_3_4),
    (48, 0b1000, 6, RATE_2_3),
    (54, 0b1100, 6, RATE_3_4),
];

/// Bits per subcarrier and the code rate of MCS 0 to 7.
const HT_RATES: [(usize, Puncturing); 8] = [
    (1, RATE_1_2),
    (2, RATE_1_2),
    (2, RATE_3_4),
    (4, RATE_1_2),
    (4, RATE_3_4),
    (6, RATE_2_3),
    (6, RATE_3_4),
    (6, RATE_5_6),
];

/// The legacy or the HT kind of symbol.
pub struct Numerology {
    pub grid: Grid,
    pub long_training: Vec<Complex32>,
    pub modes: [Mode; 8],
}

impl Numerology {
    fn new(edge: i16, rates: [(usize, Puncturing); 8], interleaver_columns: usize) -> Self {
        let grid = Grid::new(FFT_SIZE, edge, &PILOTS);
        let signs = LONG_TRAINING[(28 - edge) as usize..].iter();
        Self {
            long_training: grid.spread(signs.map(|&sign| if sign == b'+' { Complex32::ONE } else { -Complex32::ONE })),
            modes: rates.map(|(bits, puncturing)| Mode::new(&grid, bits, puncturing, interleaver_columns)),
            grid,
        }
    }

    /// BPSK at rate 1/2, which the signal fields use.
    pub fn signal_mode(&self) -> &Mode {
        &self.modes[0]
    }
}

pub static LEGACY: LazyLock<Numerology> =
    LazyLock::new(|| Numerology::new(26, LEGACY_RATES.map(|(_, _, bits, puncturing)| (bits, puncturing)), 16));
pub static HT: LazyLock<Numerology> = LazyLock::new(|| Numerology::new(28, HT_RATES, 13));
pub static SYNCHRONISER: LazyLock<Synchroniser> =
    LazyLock::new(|| Synchroniser::new(&LEGACY.grid.waveform(&LEGACY.long_training), MAX_OFFSET_SUBCARRIERS));

/// The pilots of a legacy symbol, where SIGNAL is number 0.
pub fn legacy_pilots(symbol: usize) -> [f32; 4] {
    let polarity = 1.0 - 2.0 * f32::from(PSEUDO_RANDOM[symbol % SCRAMBLER_PERIOD]);
    [polarity, polarity, polarity, -polarity]
}

/// The pilots of an HT data symbol: the polarity runs on from the three signal symbols, and the pattern rotates.
pub fn ht_pilots(symbol: usize) -> [f32; 4] {
    let mut pilots = legacy_pilots(symbol + 3);
    pilots.rotate_left(symbol % 4);
    pilots
}
