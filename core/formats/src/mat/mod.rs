//! MATLAB's `.mat` files.

mod cells;
mod hdf5;
mod matrix;
mod v5;

use crate::{FormatError, array::region::Region, capture::Reader, context::Context, input::Endian};

const HEADER_BYTES: usize = 128;

pub(crate) enum Version {
    /// What MATLAB calls `-v6` and `-v7`.
    Five(Endian),
    SevenThree,
}

impl Version {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head.get(124..HEADER_BYTES).filter(|_| head[..4].is_ascii())? {
            b"\x00\x01IM" => Some(Self::Five(Endian::Little)),
            b"\x01\x00MI" => Some(Self::Five(Endian::Big)),
            b"\x00\x02IM" => Some(Self::SevenThree),
            _ => None,
        }
    }
}

pub(crate) fn open(file: Region, version: Version, context: &mut Context) -> Result<Box<dyn Reader>, FormatError> {
    match version {
        Version::Five(endian) => v5::open(&file, endian, context),
        Version::SevenThree => hdf5::open(&file, context),
    }
}
