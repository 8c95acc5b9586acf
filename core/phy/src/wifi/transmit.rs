//! Bytes to a Wi-Fi packet's samples.

use tlpha_csi::Complex32;

use super::{
    signal::{self, DataField, Format, MAX_HT_BYTES, MAX_LEGACY_BYTES, MAX_SYMBOLS},
    tables::{FFT_SIZE, GUARD, HT, LEGACY, SERVICE_BITS, SYMBOL_SAMPLES, legacy_pilots},
};
use crate::{
    PhyError,
    ofdm::{
        bits,
        code::TAIL_BITS,
        detect::{SHORT_TRAINING_SAMPLES, short_training_period},
        grid::append_cyclic,
        synchronise::LONG_GUARD,
    },
};

/// One packet at 20 MS/s. `psdu` is an MPDU with its checksum, or an A-MPDU. Any `scrambler_seed` will do.
pub fn transmit(format: Format, psdu: &[u8], scrambler_seed: u8) -> Result<Vec<Complex32>, PhyError> {
    let data = DataField::new(format, psdu.len()).ok_or(PhyError::WifiRate(format))?;
    let fits = match format {
        Format::Legacy { .. } => psdu.len() <= MAX_LEGACY_BYTES,
        Format::Ht { .. } => psdu.len() <= MAX_HT_BYTES && data.ht_duration_symbols() <= MAX_SYMBOLS,
    };
    if psdu.is_empty() || !fits {
        return Err(PhyError::WifiLength(psdu.len()));
    }

    let mut out = Vec::new();
    append_cyclic(&mut out, &short_training_period(), 0, SHORT_TRAINING_SAMPLES);
    append_cyclic(&mut out, &LEGACY.grid.waveform(&LEGACY.long_training), LONG_GUARD, 2 * FFT_SIZE);
    match format {
        Format::Legacy { rate_mbps } => append_signal(&mut out, &signal::write_signal(rate_mbps, psdu.len()), 0),
        Format::Ht { mcs, short_guard, aggregated } => {
            // Legacy stations are told of as many bytes as would last this long at 6 Mb/s.
            append_signal(&mut out, &signal::write_signal(6, 3 * data.ht_duration_symbols() - 3), 0);
            append_signal(&mut out, &signal::write_ht_signal(mcs, short_guard, aggregated, psdu.len()), 1);
            append_cyclic(&mut out, &short_training_period(), 0, SYMBOL_SAMPLES);
            append_cyclic(&mut out, &HT.grid.waveform(&HT.long_training), GUARD, FFT_SIZE);
        }
    }

    let mut field: Vec<u8> = [0; SERVICE_BITS].into_iter().chain(bits::of_bytes(psdu)).collect();
    field.resize(data.symbols() * data.mode.data_bits_per_symbol, 0);
    let seed = scrambler_seed % 127 + 1;
    bits::scramble(&mut field, &bits::scrambler_sequence(std::array::from_fn(|bit| seed >> bit & 1)));
    field[data.bits() - TAIL_BITS..data.bits()].fill(0);
    let grid = &data.numerology.grid;
    for spectrum in data.mode.modulate(grid, &field, Complex32::ONE, |symbol| data.pilots(symbol)) {
        append_cyclic(&mut out, &grid.waveform(&spectrum), data.guard, FFT_SIZE);
    }
    Ok(out)
}

/// SIGNAL is symbol 0. HT-SIG follows it, and is sent on the Q axis.
fn append_signal(out: &mut Vec<Complex32>, field: &[u8], first_symbol: usize) {
    let rotation = if first_symbol == 0 { Complex32::ONE } else { Complex32::I };
    let pilots = |symbol| legacy_pilots(first_symbol + symbol);
    for spectrum in LEGACY.signal_mode().modulate(&LEGACY.grid, field, rotation, pilots) {
        append_cyclic(out, &LEGACY.grid.waveform(&spectrum), GUARD, FFT_SIZE);
    }
}
