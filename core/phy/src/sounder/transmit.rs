//! A claim and its credential to a burst's samples.

use tlpha_csi::{Complex32, DeviceId};

use super::burst::{
    self, FFT_SIZE, GUARD, MAX_ID_BYTES, MAX_TRANSMIT_ANTENNAS, Message, TABLES, burst_samples, sounding_symbols,
    symbol_start,
};
use crate::{
    PhyError,
    ofdm::{
        detect::{SHORT_TRAINING_SAMPLES, short_training_period},
        grid::append_cyclic,
        synchronise::{LEAD_SAMPLES, LONG_GUARD},
    },
    upper::Credential,
};

/// All antennas send the training and the message, each cyclically later by this much than the one before.
/// They then cannot cancel across the whole band, and the code turns the rest into diversity.
const CYCLIC_DELAY_SAMPLES: usize = 2;

/// One burst: [`burst_samples`] samples for each antenna.
pub fn transmit(id: &DeviceId, credential: &Credential, antennas: usize) -> Result<Vec<Vec<Complex32>>, PhyError> {
    if !(1..=MAX_TRANSMIT_ANTENNAS).contains(&antennas) {
        return Err(PhyError::TransmitAntennas(antennas));
    }
    if !(1..=MAX_ID_BYTES).contains(&id.as_str().len()) {
        return Err(PhyError::IdLength(id.as_str().len()));
    }
    let grid = &TABLES.grid;
    let message = Message { antennas, id: id.clone(), credential: *credential };
    let spectra = TABLES.mode.modulate(grid, &message.to_bits(), Complex32::ONE, burst::pilots);
    let training = grid.waveform(&TABLES.training);
    let mut fields =
        vec![(short_training_period(), 0, SHORT_TRAINING_SAMPLES), (training.clone(), LONG_GUARD, 2 * FFT_SIZE)];
    fields.extend(spectra.iter().map(|spectrum| (grid.waveform(spectrum), GUARD, FFT_SIZE)));

    let from_antenna = |antenna: usize| {
        let mut out = Vec::with_capacity(burst_samples(antennas));
        for (waveform, guard, length) in &fields {
            let mut share: Vec<_> = waveform.iter().map(|sample| sample / (antennas as f32).sqrt()).collect();
            share.rotate_right(antenna * CYCLIC_DELAY_SAMPLES);
            append_cyclic(&mut out, &share, *guard, *length);
        }
        for symbol in sounding_symbols(antenna, antennas) {
            out.resize(LEAD_SAMPLES + symbol_start(symbol), Complex32::ZERO);
            append_cyclic(&mut out, &training, GUARD, FFT_SIZE);
        }
        out.resize(burst_samples(antennas), Complex32::ZERO);
        out
    };
    Ok((0..antennas).map(from_antenna).collect())
}
