//! Bits as they go on air: one per byte, least significant first. Scrambling and checksums.

pub const SCRAMBLER_PERIOD: usize = 127;
pub const CHECKSUM_BYTES: usize = 4;

pub fn of_number(number: usize, count: usize) -> impl Iterator<Item = u8> {
    (0..count).map(move |bit| (number >> bit) as u8 & 1)
}

pub fn to_number(bits: &[u8]) -> usize {
    bits.iter().rev().fold(0, |number, &bit| number << 1 | usize::from(bit))
}

pub fn of_bytes(bytes: &[u8]) -> impl Iterator<Item = u8> {
    bytes.iter().flat_map(|&byte| of_number(byte.into(), 8))
}

pub fn to_bytes(bits: &[u8]) -> Vec<u8> {
    // The product moves the low bit of each of eight bytes into the top byte.
    let gather = |bits: &[u8; 8]| (u64::from_le_bytes(*bits).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    bits.as_chunks().0.iter().map(gather).collect()
}

/// One period of x⁷ + x⁴ + 1, continued from its first seven bits.
pub const fn scrambler_sequence(first: [u8; 7]) -> [u8; SCRAMBLER_PERIOD] {
    let mut sequence = [0; SCRAMBLER_PERIOD];
    let mut position = 0;
    while position < SCRAMBLER_PERIOD {
        sequence[position] =
            if position < 7 { first[position] } else { sequence[position - 7] ^ sequence[position - 4] };
        position += 1;
    }
    sequence
}

/// What the scrambler gives from a state of all ones.
pub const PSEUDO_RANDOM: [u8; SCRAMBLER_PERIOD] = scrambler_sequence([0, 0, 0, 0, 1, 1, 1]);

/// Scrambling twice restores the bits.
pub fn scramble(bits: &mut [u8], sequence: &[u8; SCRAMBLER_PERIOD]) {
    for period in bits.chunks_mut(SCRAMBLER_PERIOD) {
        period.iter_mut().zip(sequence).for_each(|(bit, mask)| *bit ^= mask);
    }
}

/// The CRC of HT-SIG and of A-MPDU delimiters, in the order sent.
pub fn crc8(bits: impl IntoIterator<Item = u8>) -> u8 {
    let register = bits.into_iter().fold(0xff_u8, |register, bit| (register << 1) ^ (((register >> 7) ^ bit) * 0x07));
    (!register).reverse_bits()
}

/// `body`, then its CRC-32.
pub fn with_checksum(body: &[u8]) -> Vec<u8> {
    [body, &crc32fast::hash(body).to_le_bytes()].concat()
}

/// What precedes a correct CRC-32.
pub fn checked_body(bytes: &[u8]) -> Option<&[u8]> {
    let (body, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>()?;
    (!body.is_empty() && crc32fast::hash(body).to_le_bytes() == *checksum).then_some(body)
}
