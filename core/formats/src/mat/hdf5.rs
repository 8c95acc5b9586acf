//! MAT-files of version 7.3, which are HDF5. Numeric arrays at the top level are read.

use std::io::{self, Read, Seek, SeekFrom};

use hdf5_pure::{DType, Dataset, File, ReadSeekSource};

use crate::{
    FormatError,
    array::{
        self, Array, Plane, Variables, check_inflation,
        element::{Element, Kind},
        region::{Packing, Region},
    },
    capture::Reader,
    context::Context,
    input::Endian,
    limits::{MAX_ARRAYS, MAX_HDF5_BYTES},
};

fn unreadable(error: impl std::fmt::Display) -> FormatError {
    FormatError::Unsupported(format!(
        "this MAT v7.3 file cannot be read ({error}); save it again with save(..., '-v7')"
    ))
}

pub(super) fn open(region: &Region, context: &mut Context) -> Result<Box<dyn Reader>, FormatError> {
    let file = File::from_source(ReadSeekSource::new(region.stored()).map_err(unreadable)?).map_err(unreadable)?;
    let names = file.root().datasets().map_err(unreadable)?;
    FormatError::check_limit("the number of variables", names.len() as u64, MAX_ARRAYS as u64)?;
    let variable = |name: String| {
        let array = file.dataset(&name).map_err(unreadable).and_then(|dataset| array(dataset, region));
        (name, array)
    };
    let variables: Variables = names.into_iter().map(variable).collect();
    if variables.is_empty() {
        return Err(unreadable("it has no array outside a struct"));
    }
    array::open_variables(variables, false, context)
}

fn array(dataset: Dataset, file: &Region) -> Result<Array, FormatError> {
    let kind = match dataset.dtype().map_err(unreadable)? {
        DType::F32 | DType::F64 => Some(Kind::Float),
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => Some(Kind::Signed),
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => Some(Kind::Unsigned),
        DType::Compound(parts) => match &parts[..] {
            [(real, DType::F32), (_, DType::F32)] | [(real, DType::F64), (_, DType::F64)] if real == "real" => {
                Some(Kind::Complex)
            }
            _ => None,
        },
        _ => None,
    };
    let element_bytes = dataset.element_size().map_err(unreadable)?;
    let element = kind.and_then(|kind| Element::new(kind, element_bytes as usize, Endian::Little));
    let element = element.ok_or_else(|| unreadable("only numeric arrays are read from this version"))?;
    // HDF5 lists the slowest axis first, and MATLAB the fastest.
    let mut shape = dataset.shape().map_err(unreadable)?;
    shape.reverse();
    let size = |shape: &[u64]| shape.iter().fold(element_bytes, |bytes, &length| bytes.saturating_mul(length));
    let bytes = size(&shape);
    let largest = bytes.max(size(&dataset.chunk_shape().map_err(unreadable)?.unwrap_or_default()));
    FormatError::check_limit("the size in bytes of an array in a MAT v7.3 file", largest, MAX_HDF5_BYTES)?;
    check_inflation(largest, &file.part(0, file.stored_bytes, Packing::Deflate))?;
    let region = Region::whole(Loaded { dataset: Some(dataset), bytes, cursor: io::Cursor::default() })?;
    Ok(Array { shape, column_major: true, values: Plane { region, offset: 0, element }, imaginary: None })
}

/// A dataset's bytes, loaded when they are first read, so that unwanted variables cost nothing.
struct Loaded {
    dataset: Option<Dataset>,
    bytes: u64,
    cursor: io::Cursor<Vec<u8>>,
}

impl Read for Loaded {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if let Some(dataset) = self.dataset.take() {
            *self.cursor.get_mut() = dataset.read_raw().map_err(|error| io::Error::other(unreadable(error)))?;
        }
        self.cursor.read(out)
    }
}

impl Seek for Loaded {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.cursor.seek(if let SeekFrom::End(step) = to {
            SeekFrom::Start(self.bytes.saturating_add_signed(step))
        } else {
            to
        })
    }
}
