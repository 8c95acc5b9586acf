//! SigMF's 14 complex datatypes. Integers are scaled to a full scale of 1, and unsigned ones are centred.

use std::{fmt, str::FromStr};

use tlpha_csi::Complex32;

use crate::IqError;

/// How one sample is stored. Parse it from its SigMF name.
#[derive(Clone, Copy)]
pub struct Datatype {
    name: &'static str,
    sample_bytes: usize,
    /// Appends the first sample of every `stride` bytes.
    decode: fn(bytes: &[u8], stride: usize, out: &mut Vec<Complex32>),
    /// Overwrites the first sample of every `stride` bytes.
    encode: fn(samples: &[Complex32], stride: usize, out: &mut [u8]),
}

macro_rules! datatype {
    ($name:literal, $number:ty, $from_bytes:ident, $to_bytes:ident, $zero:expr, $full_scale:expr) => {{
        const WIDTH: usize = size_of::<$number>();
        Datatype {
            name: $name,
            sample_bytes: 2 * WIDTH,
            decode: |bytes, stride, out| {
                let value = |bytes| ((<$number>::$from_bytes(bytes) as f64 - $zero) / $full_scale) as f32;
                out.extend(bytes.chunks(stride).map(|sample| {
                    let parts = sample[..2 * WIDTH].as_chunks::<WIDTH>().0;
                    Complex32::new(value(parts[0]), value(parts[1]))
                }));
            },
            encode: |samples, stride, out| {
                // The cast saturates, and truncates towards zero.
                let rounding = if $full_scale > 1.0 { 0.5_f64 } else { 0.0 };
                for (sample, out) in samples.iter().zip(out.chunks_mut(stride)) {
                    for (part, out) in [sample.re, sample.im].into_iter().zip(out.as_chunks_mut::<WIDTH>().0) {
                        let scaled = f64::from(part) * $full_scale + $zero;
                        *out = ((scaled + rounding.copysign(scaled)) as $number).$to_bytes();
                    }
                }
            },
        }
    }};
}

const HALF_16: f64 = 32_768.0;
const HALF_32: f64 = 2_147_483_648.0;

impl Datatype {
    pub const CF32_LE: Self = datatype!("cf32_le", f32, from_le_bytes, to_le_bytes, 0.0, 1.0);
    /// What a USRP sends over its link, so it records a USRP without loss in half the space.
    pub const CI16_LE: Self = datatype!("ci16_le", i16, from_le_bytes, to_le_bytes, 0.0, HALF_16);
    pub const ALL: [Self; 14] = [
        Self::CF32_LE,
        Self::CI16_LE,
        datatype!("cf32_be", f32, from_be_bytes, to_be_bytes, 0.0, 1.0),
        datatype!("cf64_le", f64, from_le_bytes, to_le_bytes, 0.0, 1.0),
        datatype!("cf64_be", f64, from_be_bytes, to_be_bytes, 0.0, 1.0),
        datatype!("ci32_le", i32, from_le_bytes, to_le_bytes, 0.0, HALF_32),
        datatype!("ci32_be", i32, from_be_bytes, to_be_bytes, 0.0, HALF_32),
        datatype!("cu32_le", u32, from_le_bytes, to_le_bytes, HALF_32, HALF_32),
        datatype!("cu32_be", u32, from_be_bytes, to_be_bytes, HALF_32, HALF_32),
        datatype!("ci16_be", i16, from_be_bytes, to_be_bytes, 0.0, HALF_16),
        datatype!("cu16_le", u16, from_le_bytes, to_le_bytes, HALF_16, HALF_16),
        datatype!("cu16_be", u16, from_be_bytes, to_be_bytes, HALF_16, HALF_16),
        datatype!("ci8", i8, from_le_bytes, to_le_bytes, 0.0, 128.0),
        datatype!("cu8", u8, from_le_bytes, to_le_bytes, 128.0, 128.0),
    ];

    pub(crate) fn sample_bytes(&self) -> usize {
        self.sample_bytes
    }

    /// Replaces each channel's samples with those interleaved in `bytes`, which holds whole samples of all channels.
    pub(crate) fn decode(&self, bytes: &[u8], channels: &mut [Vec<Complex32>]) {
        let stride = self.sample_bytes * channels.len();
        for (channel, samples) in channels.iter_mut().enumerate() {
            samples.clear();
            (self.decode)(bytes.get(channel * self.sample_bytes..).unwrap_or_default(), stride, samples);
        }
    }

    /// Replaces `bytes` with the channels, interleaved.
    pub(crate) fn encode(&self, channels: &[&[Complex32]], bytes: &mut Vec<u8>) {
        let stride = self.sample_bytes * channels.len();
        bytes.resize(stride * channels[0].len(), 0);
        for (channel, samples) in channels.iter().enumerate() {
            (self.encode)(samples, stride, bytes.get_mut(channel * self.sample_bytes..).unwrap_or_default());
        }
    }
}

impl FromStr for Datatype {
    type Err = IqError;

    fn from_str(name: &str) -> Result<Self, IqError> {
        Self::ALL.into_iter().find(|datatype| datatype.name == name).ok_or_else(|| IqError::Datatype(name.into()))
    }
}

impl PartialEq for Datatype {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Datatype {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name)
    }
}

impl fmt::Debug for Datatype {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
