//! The tagged elements of a version 5 MAT-file, read in order without loading what is not wanted.

use crate::{
    FormatError,
    array::{
        Array, Plane, check_inflation,
        element::{Element, Kind},
        region::{Cursor, Region},
    },
    input::Endian,
};

pub(super) const MATRIX: u32 = 14;
pub(super) const COMPRESSED: u32 = 15;
const UTF_8: u32 = 16;
const MAX_NAMES_BYTES: u64 = 1 << 16;

pub(super) fn damaged() -> FormatError {
    FormatError::Damaged("a MATLAB variable is cut off or malformed".into())
}

#[derive(Clone, Copy)]
pub(super) struct Tag {
    pub kind: u32,
    pub start: u64,
    pub bytes: u64,
    /// Where the next element starts.
    pub end: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Cell,
    Struct,
    Text,
    Numeric,
    Other,
}

/// The header of a matrix. Its contents lie from `contents` to `end`.
#[derive(Clone)]
pub(super) struct Matrix {
    pub class: Class,
    pub complex: bool,
    pub shape: Vec<u64>,
    pub name: String,
    /// A struct's field names.
    pub fields: Vec<String>,
    pub contents: u64,
    pub end: u64,
}

impl Matrix {
    pub fn count(&self) -> u64 {
        self.shape.iter().fold(1, |count, &length| count.saturating_mul(length))
    }
}

pub(super) struct Elements {
    region: Region,
    cursor: Cursor,
    endian: Endian,
    bytes: Vec<u8>,
}

impl Elements {
    pub fn new(region: Region, endian: Endian) -> Self {
        Self { cursor: region.cursor(), region, endian, bytes: Vec::new() }
    }

    fn read(&mut self, start: u64, count: u64) -> Result<&[u8], FormatError> {
        // Going back would inflate the variable anew, and only a malformed one calls for it.
        if start < self.cursor.position() {
            return Err(damaged());
        }
        self.cursor.move_to(start)?;
        self.cursor.read_up_to(count as usize, &mut self.bytes)?;
        if self.bytes.len() as u64 == count { Ok(&self.bytes) } else { Err(damaged()) }
    }

    pub fn tag(&mut self, at: u64) -> Result<Tag, FormatError> {
        let endian = self.endian;
        check_inflation(at, &self.region)?;
        let first = endian.u32(self.read(at, 4)?, 0);
        // Up to four bytes share their tag's eight.
        if first >> 16 != 0 {
            return Ok(Tag { kind: first & 0xFFFF, start: at + 4, bytes: (first >> 16).min(4).into(), end: at + 8 });
        }
        let bytes = u64::from(endian.u32(self.read(at + 4, 4)?, 0));
        let padded = if first == COMPRESSED { bytes } else { bytes.next_multiple_of(8) };
        Ok(Tag { kind: first, start: at + 8, bytes, end: at + 8 + padded })
    }

    fn element(&self, tag: Tag) -> Result<Element, FormatError> {
        let (kind, bytes) = match tag.kind {
            1 => (Kind::Signed, 1),
            2 | 16 => (Kind::Unsigned, 1),
            3 => (Kind::Signed, 2),
            4 | 17 => (Kind::Unsigned, 2),
            5 => (Kind::Signed, 4),
            6 | 18 => (Kind::Unsigned, 4),
            7 => (Kind::Float, 4),
            9 => (Kind::Float, 8),
            12 => (Kind::Signed, 8),
            13 => (Kind::Unsigned, 8),
            _ => return Err(damaged()),
        };
        Ok(Element { kind, bytes, endian: self.endian })
    }

    /// The numbers of the element at `at`, of which there may be `most`, and where it ends.
    pub fn numbers(&mut self, at: u64, most: u64) -> Result<(Vec<f64>, u64), FormatError> {
        let tag = self.tag(at)?;
        let element = self.element(tag)?;
        if tag.bytes / element.bytes as u64 > most {
            return Err(damaged());
        }
        Ok((element.numbers(self.read(tag.start, tag.bytes)?), tag.end))
    }

    /// The code points of the character data at `at`, of which there may be `most`.
    pub fn characters(&mut self, at: u64, most: u64) -> Result<Vec<u32>, FormatError> {
        let tag = self.tag(at)?;
        if tag.bytes > 4 * most {
            return Err(damaged());
        }
        let element = self.element(tag)?;
        let bytes = self.read(tag.start, tag.bytes)?;
        let mut points = Vec::new();
        match tag.kind {
            UTF_8 => points.extend(String::from_utf8_lossy(bytes).chars().map(u32::from)),
            _ => element.decode(bytes, &mut points, |point| point as u32),
        }
        if points.len() as u64 > most { Err(damaged()) } else { Ok(points) }
    }

    fn names(&mut self, at: u64, width: usize) -> Result<(Vec<String>, u64), FormatError> {
        let tag = self.tag(at)?;
        FormatError::check_limit("the length of a variable's names", tag.bytes, MAX_NAMES_BYTES)?;
        let names = self.read(tag.start, tag.bytes)?.chunks(width.max(1));
        Ok((names.map(|name| String::from_utf8_lossy(name).trim_end_matches('\0').to_owned()).collect(), tag.end))
    }

    pub fn matrix(&mut self, at: u64) -> Result<Matrix, FormatError> {
        let Tag { kind: MATRIX, start, bytes, end } = self.tag(at)? else { return Err(damaged()) };
        let (name, fields) = Default::default();
        let mut matrix =
            Matrix { class: Class::Other, complex: false, shape: vec![0], name, fields, contents: end, end };
        if bytes == 0 {
            return Ok(matrix);
        }
        let (flags, next) = self.numbers(start, 2)?;
        let flags = *flags.first().ok_or_else(damaged)? as u32;
        matrix.complex = flags & 0x800 != 0;
        matrix.class = match flags & 0xFF {
            1 => Class::Cell,
            2 => Class::Struct,
            4 => Class::Text,
            6..=15 => Class::Numeric,
            // Objects, such as strings and tables, have their name where others have their shape.
            17 => {
                matrix.name = self.names(next, usize::MAX)?.0.concat();
                return Ok(matrix);
            }
            _ => Class::Other,
        };
        let (shape, next) = self.numbers(next, 32)?;
        matrix.shape = shape.into_iter().map(|length| length as u64).collect();
        let (name, next) = self.names(next, usize::MAX)?;
        (matrix.name, matrix.contents) = (name.concat(), next);
        if matrix.class == Class::Struct {
            let (width, next) = self.numbers(next, 1)?;
            (matrix.fields, matrix.contents) = self.names(next, *width.first().ok_or_else(damaged)? as usize)?;
        }
        Ok(matrix)
    }

    /// Finds where a numeric matrix's parts lie, without loading them.
    pub fn array(&mut self, matrix: &Matrix) -> Result<Array, FormatError> {
        let mut plane = |at: u64| {
            let tag = self.tag(at)?;
            let element = self.element(tag)?;
            let whole = tag.bytes == matrix.count().saturating_mul(element.bytes as u64);
            whole
                .then(|| (Plane { region: self.region.clone(), offset: tag.start, element }, tag.end))
                .ok_or_else(damaged)
        };
        let (values, next) = plane(matrix.contents)?;
        let imaginary = if matrix.complex { Some(plane(next)?.0) } else { None };
        Ok(Array { shape: matrix.shape.clone(), column_major: true, values, imaginary })
    }
}
