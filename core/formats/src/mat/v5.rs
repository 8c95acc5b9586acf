//! Lists the variables of a version 5 MAT-file, and opens the one with the CSI.

use std::{collections::BTreeMap, io};

use super::{
    HEADER_BYTES,
    cells::CellReader,
    matrix::{COMPRESSED, Class, Elements, Matrix, damaged},
};
use crate::{
    FormatError,
    array::{
        self, Array, Plane, Variables,
        element::{Element, Kind},
        region::{Packing, Region},
    },
    capture::Reader,
    context::Context,
    input::Endian,
    limits::{MAX_ARRAYS, MAX_ID_BYTES, MAX_MAT_ID_CHARACTERS},
};

pub(super) fn open(file: &Region, endian: Endian, context: &mut Context) -> Result<Box<dyn Reader>, FormatError> {
    let mut variables = Variables::new();
    // Cell and struct arrays, which may hold one frame in each element.
    let mut lists = BTreeMap::new();
    let mut top_level = Elements::new(file.clone(), endian);
    let (mut at, mut count) = (HEADER_BYTES as u64, 0);
    while at + 8 <= file.stored_bytes {
        let tag = top_level.tag(at)?;
        let region = match tag.kind {
            COMPRESSED => file.part(tag.start, tag.bytes, Packing::Zlib),
            _ => file.part(at, tag.end - at, Packing::Stored),
        };
        let mut elements = Elements::new(region.clone(), endian);
        let matrix = elements.matrix(0)?;
        count += matrix.fields.len().max(1);
        FormatError::check_limit("the number of variables", count as u64, MAX_ARRAYS as u64)?;
        if matrix.class == Class::Struct && matrix.count() == 1 {
            let mut next = matrix.contents;
            for name in &matrix.fields {
                let field = elements.matrix(next)?;
                variables.insert(format!("{}.{name}", matrix.name), variable(&mut elements, &field, name));
                next = field.end;
            }
        } else if !matrix.name.is_empty() {
            variables.insert(matrix.name.clone(), variable(&mut elements, &matrix, &matrix.name));
            if matches!(matrix.class, Class::Cell | Class::Struct) && !matrix.name.eq_ignore_ascii_case("id") {
                lists.insert(matrix.name.clone(), (region, matrix));
            }
        }
        at = tag.end;
    }
    if at > file.stored_bytes.next_multiple_of(8) {
        context.report.skip("cut-off variable");
    }
    let name = match array::choose(&variables, context) {
        Err(FormatError::NotCsi(_)) if lists.len() > 1 => {
            return Err(FormatError::AmbiguousVariable { choices: lists.into_keys().collect() });
        }
        Err(FormatError::NotCsi(_)) if lists.len() == 1 => lists.keys().cloned().collect(),
        chosen => chosen?,
    };
    match lists.remove(&name) {
        Some((region, matrix)) => Ok(Box::new(CellReader::new(Elements::new(region, endian), matrix))),
        None => array::open_variables(variables, false, context),
    }
}

fn variable(elements: &mut Elements, matrix: &Matrix, name: &str) -> Result<Array, FormatError> {
    match matrix.class {
        Class::Numeric => elements.array(matrix),
        Class::Text | Class::Cell if name.eq_ignore_ascii_case("id") => ids(elements, matrix),
        _ => Err(FormatError::Unsupported("the variable is not numeric; convert it with double() or char()".into())),
    }
}

/// The rows of a character matrix or the texts in a cell array, as a list of texts of equal width.
fn ids(elements: &mut Elements, matrix: &Matrix) -> Result<Array, FormatError> {
    let check_size = |characters| FormatError::check_limit("the length of all ids", characters, MAX_MAT_ID_CHARACTERS);
    check_size(matrix.count())?;
    let (count, width, points): (usize, usize, Vec<u32>) = if matrix.class == Class::Text {
        let columns = elements.characters(matrix.contents, matrix.count())?;
        let count = (*matrix.shape.first().ok_or_else(damaged)? as usize).max(1);
        let width = columns.len() / count;
        (count, width, (0..count * width).map(|place| columns[place % width * count + place / width]).collect())
    } else {
        let (mut texts, mut next, mut width) = (Vec::<Box<[u32]>>::new(), matrix.contents, 0);
        for _ in 0..matrix.count() {
            let cell = elements.matrix(next)?;
            if cell.class != Class::Text {
                return Err(FormatError::Unsupported("the cells of `id` must hold text".into()));
            }
            let text = elements.characters(cell.contents, MAX_ID_BYTES as u64)?;
            (next, width) = (cell.end, width.max(text.len()));
            check_size(matrix.count() * width.max(4) as u64)?;
            texts.push(text.into());
        }
        let padded = texts.iter().flat_map(|text| text.iter().copied().chain(std::iter::repeat(0)).take(width));
        (texts.len(), width, padded.collect())
    };
    let mut bytes: Vec<u8> = Vec::with_capacity(4 * points.len());
    for row in points.chunks(width.max(1)) {
        // MATLAB pads rows with spaces.
        let length = row.iter().rposition(|&point| point != u32::from(b' ')).map_or(0, |last| last + 1);
        bytes.extend(row[..length].iter().flat_map(|point| point.to_le_bytes()));
        bytes.resize(bytes.len() + 4 * (width - length), 0);
    }
    let element = Element { kind: Kind::Unicode, bytes: 4 * width, endian: Endian::Little };
    let values = Plane { region: Region::whole(io::Cursor::new(bytes))?, offset: 0, element };
    Ok(Array { shape: vec![count as u64], column_major: true, values, imaginary: None })
}
