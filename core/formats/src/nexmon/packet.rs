//! One Nexmon datagram: an 18-byte header, then one word per FFT bin for one core and stream.

use std::sync::LazyLock;

use tlpha_csi::Complex32;

use crate::{
    NexmonChip, ReadOptions,
    feitcsi::from_i16_pair,
    input::{Endian::Little, field},
    tones::{Selection, TonePlan, fft_order},
};

const HEADER_BYTES: usize = 18;
const MAGIC: [u8; 2] = [0x11, 0x11];
pub(super) const NOT_NEXMON: &str = "packet that is not Nexmon's";

pub(crate) struct Bins {
    pub kept: Selection,
    all: Selection,
}

impl Bins {
    pub fn for_count(count: usize) -> Option<&'static Self> {
        // No header tells HT20 from legacy, so 20 MHz keeps what both fill. Newer firmware writes status
        // over bins 28 to 30 there, and over bins 0 to 2 at greater widths.
        static WIDTHS: LazyLock<[Bins; 4]> = LazyLock::new(|| {
            [(32, TonePlan::LEGACY), (64, TonePlan::HT40), (128, TonePlan::VHT80), (256, TonePlan::VHT160)].map(
                |(half, plan)| Bins {
                    kept: Selection::new(fft_order(-half, half - 1), |index, bin| {
                        plan.is_filled(index) && (half == 32 || bin > 2)
                    }),
                    all: Selection::raw(2 * half as usize),
                },
            )
        });
        WIDTHS.iter().find(|bins| bins.all.positions.len() == count)
    }
}

/// What the datagrams of one received packet have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Origin {
    pub mac: [u8; 6],
    pub sequence_control: u16,
    chanspec: u16,
    bins: usize,
}

pub(super) struct Packet {
    pub origin: Origin,
    /// The core in bits 0 to 2, the stream in bits 3 to 5.
    pub chain: u8,
    pub chip: NexmonChip,
    pub rssi_dbm: Option<f32>,
    pub subcarriers: &'static [i16],
    pub values: Vec<Complex32>,
}

impl Packet {
    /// Fails with the reason for skipping the datagram.
    pub fn decode(datagram: &[u8], options: &ReadOptions) -> Result<Self, &'static str> {
        if datagram.len() < HEADER_BYTES || !datagram.starts_with(&MAGIC) {
            return Err(NOT_NEXMON);
        }
        let words = datagram[HEADER_BYTES..].as_chunks::<4>().0;
        let chanspec = Little.u16(datagram, 14);
        let count = match chanspec >> 11 & 7 {
            width @ 2..=5 => 16 << width,
            _ => words.len(),
        };
        let bins = Bins::for_count(count).filter(|_| count <= words.len()).ok_or("Nexmon packet of a wrong length")?;
        let chip = options.nexmon_chip.or(match Little.u16(datagram, 16) {
            0x0001 => Some(NexmonChip::Bcm4339),
            0x0065 | 0xA6DC => Some(NexmonChip::Bcm43455c0),
            0x0003 | 0xDEAD => Some(NexmonChip::Bcm4358),
            0x006A | 0xE834 => Some(NexmonChip::Bcm4366c0),
            _ => None,
        });
        let chip = chip.ok_or("packet from an unknown Nexmon chip; give the chip as an option")?;
        // Where newer firmware has signal strength and frame control, older firmware repeats the magic.
        let old_header = datagram[2..4] == MAGIC;
        let selection = if options.raw { &bins.all } else { &bins.kept };
        let kept = selection.positions.iter().map(|&bin| words[bin]);
        let values = match chip {
            NexmonChip::Bcm4358 => unpack_floats::<9, 5>(&words[..count], kept),
            NexmonChip::Bcm4366c0 => unpack_floats::<12, 6>(&words[..count], kept),
            // Older firmware sends the imaginary part first.
            _ if old_header && !options.raw => kept.map(|[a, b, c, d]| from_i16_pair([c, d, a, b])).collect(),
            _ => kept.map(from_i16_pair).collect(),
        };
        Ok(Self {
            origin: Origin {
                mac: field(datagram, 4),
                sequence_control: Little.u16(datagram, 10),
                chanspec,
                bins: count,
            },
            // Some firmware swaps the two bytes of this field.
            chain: (datagram[12] | datagram[13]) & 0x3F,
            chip,
            rssi_dbm: (datagram[2] as i8).is_negative().then(|| f32::from(datagram[2] as i8)),
            subcarriers: &selection.indices,
            values,
        })
    }
}

/// A word is a signed exponent, then imaginary and real parts as magnitude and sign.
///
/// As in Nexmon's own reader, the packet is scaled so that its largest part has 11 bits, and then truncated.
fn unpack_floats<const PART_BITS: u32, const EXPONENT_BITS: u32>(
    all: &[[u8; 4]],
    kept: impl Iterator<Item = [u8; 4]>,
) -> Vec<Complex32> {
    let exponent = |word: u32| (word << (32 - EXPONENT_BITS)) as i32 >> (32 - EXPONENT_BITS);
    let magnitude = |part: u32| part & ((1 << (PART_BITS - 1)) - 1);
    let top_bit = |word: u32| {
        let either = magnitude(word >> EXPONENT_BITS) | magnitude(word >> (EXPONENT_BITS + PART_BITS));
        // A float's exponent is the place of the highest bit, and far below any real one for zero.
        exponent(word) + ((either as i32 as f32).to_bits() >> 23) as i32 - 127
    };
    let top = all.iter().map(|&word| top_bit(u32::from_le_bytes(word))).fold(-(1 << (EXPONENT_BITS - 1)), i32::max);
    let unpack = |word: u32| {
        let scale = f32::from_bits(((127 + 10 + exponent(word) - top) as u32) << 23);
        let part = |part: u32| {
            let size = (magnitude(part) as i32 as f32 * scale) as i32;
            (if part >> (PART_BITS - 1) & 1 == 0 { size } else { -size }) as f32
        };
        Complex32::new(part(word >> (EXPONENT_BITS + PART_BITS)), part(word >> EXPONENT_BITS))
    };
    kept.map(u32::from_le_bytes).map(unpack).collect()
}
