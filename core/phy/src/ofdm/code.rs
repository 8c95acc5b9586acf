//! The rate-1/2 convolutional code of 802.11 (generators 133 and 171 octal), and its Viterbi decoder.

use fearless_simd::{Level, dispatch, i16x32, prelude::*};

/// The zeros that bring the encoder back to state 0.
pub const TAIL_BITS: usize = 6;
/// The largest soft value for which the path metrics fit 16 bits between renormalisations.
pub const SOFT_LIMIT: i16 = 255;
const STEPS_PER_RENORMALISATION: usize = 16;
/// With the newest bit lowest.
const GENERATORS: [u8; 2] = [0b110_1101, 0b100_1111];

fn output(register: u8, generator: u8) -> u8 {
    (register & generator).count_ones() as u8 & 1
}

pub fn encode(bits: &[u8]) -> Vec<u8> {
    let registers = bits.iter().scan(0, |register, bit| {
        *register = *register << 1 | bit;
        Some(*register)
    });
    registers.flat_map(|register| GENERATORS.map(|generator| output(register, generator))).collect()
}

/// The likeliest bits that start and end in state 0. `soft` has two values per bit: positive for 1, zero for unknown.
pub fn decode(soft: &[i16]) -> Vec<u8> {
    decode_at(Level::new(), soft)
}

fn decode_at(level: Level, soft: &[i16]) -> Vec<u8> {
    let pairs = soft.as_chunks().0;
    let mut decisions = vec![0; pairs.len()];
    dispatch!(level, simd => add_compare_select(simd, pairs, &mut decisions));

    let mut bits = vec![0; pairs.len()];
    let mut state = 0;
    for (bit, decision) in bits.iter_mut().zip(decisions).rev() {
        *bit = state as u8 & 1;
        let butterfly = state >> 1;
        state = butterfly | (decision >> (butterfly | (state & 1) << 5) & 1) << 5;
    }
    bits
}

/// States j and j + 32 lead to 2j and 2j + 1. Bit j of a decision says that state 2j came from j + 32, and
/// bit j + 32 says the same of state 2j + 1.
#[inline(always)]
fn add_compare_select<S: Simd>(simd: S, pairs: &[[i16; 2]], decisions: &mut [u64]) {
    let signs = |generator| -> [i16; 32] { std::array::from_fn(|j| 2 * i16::from(output(2 * j as u8, generator)) - 1) };
    let first_signs = i16x32::from_slice(simd, &signs(GENERATORS[0]));
    let second_signs = i16x32::from_slice(simd, &signs(GENERATORS[1]));
    let mut high = i16x32::splat(simd, -24 * SOFT_LIMIT);
    let mut low = high;
    low.as_mut_slice()[0] = 0;

    let runs = pairs.chunks(STEPS_PER_RENORMALISATION).zip(decisions.chunks_mut(STEPS_PER_RENORMALISATION));
    for (pairs, decisions) in runs {
        for (&[first, second], decision) in pairs.iter().zip(decisions) {
            // Both generators tap the oldest and the newest bit, so a butterfly's four branches differ only in sign.
            let branch = first_signs * first + second_signs * second;
            let (even_low, even_high, odd_low, odd_high) = (low + branch, high - branch, low - branch, high + branch);
            *decision = even_high.simd_gt(even_low).to_bitmask() | odd_high.simd_gt(odd_low).to_bitmask() << 32;
            (low, high) = even_low.max(even_high).interleave(odd_low.max(odd_high));
        }
        let reference = i16x32::splat(simd, low.to_array()[0]);
        (low, high) = (low - reference, high - reference);
    }
}

#[cfg(test)]
mod tests {
    use tlpha_csi::random;

    use super::*;
    use crate::ofdm::bits;

    fn agreement(bits: &[u8], soft: &[i16]) -> i32 {
        encode(bits).iter().zip(soft).map(|(&bit, &soft)| (2 * i32::from(bit) - 1) * i32::from(soft)).sum()
    }

    #[test]
    fn finds_the_same_best_path_as_trying_every_message() {
        let mut generator = random::generator(1, 0);
        for _ in 0..40 {
            let soft: Vec<i16> = (0..32).map(|_| random::index(&mut generator, 511) as i16 - SOFT_LIMIT).collect();
            let messages = (0..1 << 10).map(|message| bits::of_number(message, 10 + TAIL_BITS).collect::<Vec<_>>());
            let best = messages.map(|message| agreement(&message, &soft)).max();
            assert_eq!(Some(agreement(&decode(&soft), &soft)), best);
        }
    }

    #[test]
    fn long_saturated_input_with_errors_decodes_at_every_simd_level() {
        let mut generator = random::generator(2, 0);
        let mut message: Vec<u8> = (0..20_000).map(|_| random::index(&mut generator, 2) as u8).collect();
        message.extend([0; TAIL_BITS]);
        let mut soft: Vec<i16> = encode(&message).iter().map(|&bit| (2 * i16::from(bit) - 1) * SOFT_LIMIT).collect();
        soft.iter_mut().step_by(17).for_each(|value| *value = -*value);
        for level in [Level::new(), Level::baseline()] {
            assert_eq!(decode_at(level, &soft), message);
        }
    }
}
