//! The types an array's elements can have.

use crate::input::Endian;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Signed,
    Unsigned,
    Float,
    /// Two floats, real first.
    Complex,
    /// Text in UTF-32, as NumPy holds it.
    Unicode,
    /// Text in UTF-8 or ASCII.
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub kind: Kind,
    pub bytes: usize,
    pub endian: Endian,
}

impl Element {
    pub fn new(kind: Kind, bytes: usize, endian: Endian) -> Option<Self> {
        let valid = match kind {
            Kind::Signed | Kind::Unsigned => matches!(bytes, 1 | 2 | 4 | 8),
            Kind::Float => matches!(bytes, 2 | 4 | 8 | 16),
            Kind::Complex => matches!(bytes, 8 | 16 | 32),
            Kind::Unicode | Kind::Bytes => true,
        };
        valid.then_some(Self { kind, bytes, endian })
    }

    pub fn is_number(self) -> bool {
        !matches!(self.kind, Kind::Unicode | Kind::Bytes)
    }

    /// How many real numbers one element holds.
    pub fn parts(self) -> usize {
        if self.kind == Kind::Complex { 2 } else { 1 }
    }

    /// Appends each real number in `bytes`, through `narrow`.
    pub fn decode<T>(self, bytes: &[u8], out: &mut Vec<T>, narrow: impl Fn(f64) -> T) {
        macro_rules! each {
            ($size:literal, $widen:expr) => {{
                let items = bytes.as_chunks::<$size>().0.iter();
                match self.endian {
                    Endian::Little => out.extend(items.map(|&item| narrow($widen(item) as f64))),
                    Endian::Big => out.extend(items.map(|item| narrow($widen(Endian::Big.ordered(item, 0)) as f64))),
                }
            }};
        }
        match (self.kind, self.bytes / self.parts()) {
            (Kind::Signed, 1) => each!(1, i8::from_le_bytes),
            (Kind::Signed, 2) => each!(2, i16::from_le_bytes),
            (Kind::Signed, 4) => each!(4, i32::from_le_bytes),
            (Kind::Signed, _) => each!(8, i64::from_le_bytes),
            (Kind::Unsigned, 1) => each!(1, u8::from_le_bytes),
            (Kind::Unsigned, 2) => each!(2, u16::from_le_bytes),
            (Kind::Unsigned, 4) => each!(4, u32::from_le_bytes),
            (Kind::Unsigned, _) => each!(8, u64::from_le_bytes),
            (Kind::Float | Kind::Complex, 2) => each!(2, |item| half::f16::from_le_bytes(item).to_f32()),
            (Kind::Float | Kind::Complex, 4) => each!(4, f32::from_le_bytes),
            (Kind::Float | Kind::Complex, 8) => each!(8, f64::from_le_bytes),
            (Kind::Float | Kind::Complex, _) => each!(16, from_x87),
            (Kind::Unicode | Kind::Bytes, _) => {}
        }
    }

    pub fn numbers(self, bytes: &[u8]) -> Vec<f64> {
        let mut numbers = Vec::new();
        self.decode(bytes, &mut numbers, |number| number);
        numbers
    }

    /// One element as text. Whole numbers keep every digit.
    pub fn text(self, item: &[u8]) -> String {
        let text: String = match (self.kind, self.bytes) {
            (Kind::Unicode, _) => {
                let code_points = item.as_chunks::<4>().0.iter().map(|unit| self.endian.u32(unit, 0));
                code_points.map(|point| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
            }
            (Kind::Bytes, _) => String::from_utf8_lossy(item).into_owned(),
            (Kind::Signed, 8) => (self.endian.u64(item, 0) as i64).to_string(),
            (Kind::Unsigned, 8) => self.endian.u64(item, 0).to_string(),
            _ => self.numbers(item)[0].to_string(),
        };
        text.trim_end_matches('\0').to_owned()
    }
}

/// NumPy's `longdouble` on x86: a 64-bit significand, then sign and exponent, then padding.
fn from_x87(item: [u8; 16]) -> f64 {
    let (significand, top) = (Endian::Little.u64(&item, 0), Endian::Little.u16(&item, 8));
    let magnitude = match i32::from(top & 0x7FFF) {
        0x7FFF if significand << 1 != 0 => f64::NAN,
        exponent => significand as f64 / 2f64.powi(63) * 2f64.powi(exponent - 16383),
    };
    if top >> 15 == 0 { magnitude } else { -magnitude }
}
