//! Between coded bits and subcarriers: puncturing, interleaving and Gray-coded QAM, as in 802.11, in both directions.

use tlpha_csi::Complex32;

use super::{code, equalise::Symbol, grid::Grid};

/// The soft value of a bit at the constellation's least distance, on a subcarrier of average gain.
const SOFT_UNIT: f32 = 32.0;
const MAX_SLOTS: usize = 128;
const MAX_BITS_PER_AXIS: usize = 3;

/// Which of the encoder's outputs are sent, as a repeating pattern.
pub type Puncturing = &'static [bool];
pub const RATE_1_2: Puncturing = &[true, true];
pub const RATE_2_3: Puncturing = &[true, true, true, false];
pub const RATE_3_4: Puncturing = &[true, true, true, false, false, true];
pub const RATE_5_6: Puncturing = &[true, true, true, false, false, true, true, false, false, true];

/// One coded bit of a symbol.
struct Place {
    /// In the encoder's output for the symbol.
    coded: u16,
    /// 2·slot for I, and one more for Q.
    axis: u8,
    /// 0 for the sign, then ever finer.
    level: u8,
}

pub struct Mode {
    places: Vec<Place>,
    bits_per_axis: usize,
    /// Half the distance between neighbouring points, at unit mean power.
    half_step: f32,
    pub data_bits_per_symbol: usize,
}

impl Mode {
    /// `columns` is the width of the block interleaver.
    pub fn new(grid: &Grid, bits_per_subcarrier: usize, puncturing: Puncturing, columns: usize) -> Self {
        let sent_bits = grid.data_slots.len() * bits_per_subcarrier;
        let bits_per_axis = bits_per_subcarrier.div_ceil(2);
        let kept = (0..).zip(puncturing.iter().cycle()).filter(|(_, kept)| **kept);
        let place = |(sent, (coded, _)): (usize, (u16, _))| {
            let spread = sent_bits / columns * (sent % columns) + sent / columns;
            let rotated = (spread + sent_bits - columns * spread / sent_bits) % bits_per_axis;
            let position = spread / bits_per_axis * bits_per_axis + rotated;
            let (slot, bit) = (grid.data_slots[position / bits_per_subcarrier], position % bits_per_subcarrier);
            Place { coded, axis: (2 * slot + bit / bits_per_axis) as u8, level: (bit % bits_per_axis) as u8 }
        };
        let mean_power = if bits_per_subcarrier == 1 { 1 } else { 2 * ((1 << bits_per_subcarrier) - 1) / 3 };
        Self {
            places: kept.take(sent_bits).enumerate().map(place).collect(),
            bits_per_axis,
            half_step: 1.0 / (mean_power as f32).sqrt(),
            data_bits_per_symbol: sent_bits * puncturing.len() / (2 * puncturing.iter().filter(|kept| **kept).count()),
        }
    }

    /// The spectra of the symbols that carry `bits`, times `rotation`, with `pilots(symbol)` added.
    pub fn modulate<const PILOTS: usize>(
        &self,
        grid: &Grid,
        bits: &[u8],
        rotation: Complex32,
        pilots: impl Fn(usize) -> [f32; PILOTS],
    ) -> Vec<Vec<Complex32>> {
        let spectrum = |(symbol, coded): (usize, &[u8])| {
            let mut signs = vec![[0.0; MAX_BITS_PER_AXIS]; 2 * grid.size];
            for place in &self.places {
                let bit = coded.get(usize::from(place.coded)).copied().unwrap_or(0);
                signs[usize::from(place.axis)][usize::from(place.level)] = 2.0 * f32::from(bit) - 1.0;
            }
            let amplitude = |signs: &[f32; MAX_BITS_PER_AXIS]| {
                let finest_first = signs[..self.bits_per_axis].iter().rev().zip([1.0, 2.0, 4.0]);
                finest_first.fold(0.0, |inner, (sign, step)| sign * (step - inner)) * self.half_step
            };
            let mut spectrum: Vec<_> = signs
                .chunks(2)
                .map(|axes| Complex32::new(amplitude(&axes[0]), amplitude(&axes[1])) * rotation)
                .collect();
            grid.pilot_slots.iter().zip(pilots(symbol)).for_each(|(&slot, pilot)| spectrum[slot] = pilot.into());
            spectrum
        };
        code::encode(bits).chunks(2 * self.data_bits_per_symbol).enumerate().map(spectrum).collect()
    }

    /// Appends the symbol's soft values in the encoder's order, with zeros where bits were punctured.
    pub fn demap(&self, symbol: &Symbol, soft: &mut Vec<i16>) {
        let mut levels = [[0; 2 * MAX_SLOTS]; MAX_BITS_PER_AXIS];
        let mut distances = [[0.0; 2]; MAX_SLOTS];
        let distances = &mut distances[..symbol.values.len()];
        let scale = SOFT_UNIT / self.half_step;
        distances.iter_mut().zip(symbol.values).for_each(|(axes, value)| *axes = [value.re * scale, value.im * scale]);
        for (level, out) in levels[..self.bits_per_axis].iter_mut().enumerate() {
            if level > 0 {
                // Each finer bit is the distance from the next boundary, once the axis is folded at the last one.
                let boundary = SOFT_UNIT * (1 << (self.bits_per_axis - level)) as f32;
                for (axes, gain) in distances.iter_mut().zip(symbol.gains) {
                    *axes = axes.map(|distance| boundary * gain - distance.abs());
                }
            }
            out.iter_mut().zip(distances.as_flattened()).for_each(|(out, &distance)| *out = quantise(distance));
        }
        let start = soft.len();
        soft.resize(start + 2 * self.data_bits_per_symbol, 0);
        let soft = &mut soft[start..];
        for place in &self.places {
            soft[usize::from(place.coded)] = levels[usize::from(place.level)][usize::from(place.axis)];
        }
    }
}

fn quantise(distance: f32) -> i16 {
    // Adding 1.5·2²³ leaves the rounded value in the low bits. Unlike a cast, that vectorises.
    let limit = f32::from(code::SOFT_LIMIT);
    (distance.clamp(-limit, limit) + 12_582_912.0).to_bits() as i16
}
