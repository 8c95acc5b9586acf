//! NumPy's `.npy`: a header that is a Python dictionary, then the elements. Nothing is ever unpickled.

use std::io::{self, Write};

use crate::{
    FormatError,
    array::{
        self, Array, Plane,
        element::{Element, Kind},
        region::Region,
    },
    capture::Reader,
    context::Context,
    input::Endian,
};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses headers over 10,000 bytes.
const MAX_HEADER_BYTES: u64 = 1 << 16;

pub(crate) fn open(file: Region, context: &mut Context) -> Result<Box<dyn Reader>, FormatError> {
    array::open_array(&read_header(file)?, context)
}

pub(crate) fn read_header(region: Region) -> Result<Array, FormatError> {
    let damaged = || FormatError::Damaged("a NumPy array's header cannot be read".into());
    let (mut cursor, mut bytes) = (region.cursor(), Vec::new());
    cursor.read_up_to(12, &mut bytes)?;
    if bytes.len() < 12 || !bytes.starts_with(MAGIC) {
        return Err(damaged());
    }
    let (start, length) = match bytes[6] {
        1 => (10, u64::from(Endian::Little.u16(&bytes, 8))),
        _ => (12, u64::from(Endian::Little.u32(&bytes, 8))),
    };
    FormatError::check_limit("the size of the array's header", length, MAX_HEADER_BYTES)?;
    cursor.move_to(start)?;
    cursor.read_up_to(length as usize, &mut bytes)?;
    let header: String = String::from_utf8_lossy(&bytes).replace('"', "'").split_whitespace().collect();
    let entry = |key: &str| header.split_once(&format!("'{key}':")).map(|(_, rest)| rest).ok_or_else(damaged);

    let lengths = entry("shape")?.strip_prefix('(').and_then(|rest| rest.split_once(')')).ok_or_else(damaged)?.0;
    // Python 2 wrote an L after long integers.
    let shape = lengths.split_terminator(',').map(|length| length.trim_end_matches('L').parse().map_err(|_| damaged()));
    Ok(Array {
        shape: shape.collect::<Result<_, _>>()?,
        column_major: entry("fortran_order")?.starts_with("True"),
        values: Plane { region, offset: start + length, element: element(entry("descr")?)? },
        imaginary: None,
    })
}

/// `description` starts with a quoted type such as `'<c8'`.
fn element(description: &str) -> Result<Element, FormatError> {
    let name = description.strip_prefix('\'').and_then(|rest| rest.split('\'').next()).unwrap_or("a record type");
    let endian = if name.starts_with('>') { Endian::Big } else { Endian::Little };
    let (code, size) = name.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1).unwrap_or_default();
    let kind = match code {
        "i" => Some((Kind::Signed, 1)),
        "u" | "b" => Some((Kind::Unsigned, 1)),
        "f" => Some((Kind::Float, 1)),
        "c" => Some((Kind::Complex, 1)),
        "U" => Some((Kind::Unicode, 4)),
        "S" => Some((Kind::Bytes, 1)),
        "O" => {
            return Err(FormatError::Unsupported(
                "an array holds pickled Python objects, which are never loaded; \
                 save it with astype(complex), or astype(str) for ids"
                    .into(),
            ));
        }
        _ => None,
    };
    let known = kind.zip(size.parse::<u16>().ok());
    known.and_then(|((kind, unit_bytes), size)| Element::new(kind, unit_bytes * usize::from(size), endian)).ok_or_else(
        || {
            FormatError::Unsupported(format!(
                "an array's type, {name:.40}, is not an integer, float, complex or string"
            ))
        },
    )
}

pub(crate) fn write_header(output: &mut impl Write, description: &str, shape: &[usize]) -> io::Result<()> {
    let lengths: String = shape.iter().map(|length| format!("{length},")).collect();
    let header = format!("{{'descr': '{description}', 'fortran_order': False, 'shape': ({lengths}), }}");
    // The elements start at a multiple of 64 bytes.
    let width = (10 + header.len() + 1).next_multiple_of(64) - 11;
    output.write_all(&[MAGIC, &[1, 0], &(width as u16 + 1).to_le_bytes()].concat())?;
    writeln!(output, "{header:width$}")
}
