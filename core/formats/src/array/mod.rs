//! Frames out of n-dimensional arrays, whatever container holds them.

pub(crate) mod axes;
pub(crate) mod element;
mod frames;
pub(crate) mod region;
mod variables;

pub(crate) use self::variables::{Variables, choose, open_variables};
use self::{
    axes::Axes,
    element::{Element, Kind},
    region::{Cursor, Packing, Region},
};
use crate::{
    FormatError,
    capture::Reader,
    context::Context,
    limits::{INFLATION_FREE_BYTES, MAX_ARRAY_BYTES, MAX_ID_BYTES, MAX_INFLATION},
};

/// Elements that lie one after another in a region.
#[derive(Clone)]
pub(crate) struct Plane {
    pub region: Region,
    pub offset: u64,
    pub element: Element,
}

#[derive(Clone)]
pub(crate) struct Array {
    pub shape: Vec<u64>,
    /// The first axis varies fastest, as in Fortran and MATLAB.
    pub column_major: bool,
    pub values: Plane,
    /// MATLAB keeps imaginary parts apart.
    pub imaginary: Option<Plane>,
}

impl Array {
    pub fn count(&self) -> u64 {
        self.shape.iter().fold(1, |count, &length| count.saturating_mul(length))
    }

    fn is_complex(&self) -> bool {
        self.imaginary.is_some() || self.values.element.kind == Kind::Complex
    }

    /// The axes of an array that can be CSI: the user's, or else those `declared` by its file, or else inferred.
    fn axes(&self, declared: Option<Axes>, context: &mut Context) -> Result<Axes, FormatError> {
        let Plane { region, element, .. } = &self.values;
        if !element.is_number() {
            return Err(FormatError::NotCsi("the array holds text, not numbers".into()));
        }
        check_inflation(self.count().saturating_mul(element.bytes as u64), region)?;
        let axes = match context.options.axes.clone().or(declared) {
            Some(axes) => axes,
            None => Axes::infer(&self.shape, self.is_complex(), &mut context.report)?,
        };
        axes.check(&self.shape, self.is_complex())?;
        Ok(axes)
    }

    /// Reads a list with one entry for each frame or subcarrier.
    fn column(&self, name: &str, length: u64, text_allowed: bool) -> Result<Column, FormatError> {
        let Plane { region, offset, element } = &self.values;
        if self.count() != length || self.shape.iter().filter(|&&length| length > 1).count() > 1 {
            let shape = &self.shape;
            return Err(FormatError::Damaged(format!("`{name}` has shape {shape:?}, but `csi` calls for [{length}]")));
        }
        if self.is_complex() || !(text_allowed || element.is_number()) {
            return Err(FormatError::Unsupported(format!("`{name}` must hold real numbers")));
        }
        let width = if element.kind == Kind::Unicode { element.bytes / 4 } else { element.bytes };
        FormatError::check_limit("the length of an id", width as u64, MAX_ID_BYTES as u64)?;
        let mut cursor = region.cursor();
        cursor.move_to(*offset)?;
        Ok(Column { cursor, element: *element, item: vec![0; element.bytes] })
    }
}

/// Refuses a region that claims to unpack to more than CSI ever does.
pub(crate) fn check_inflation(unpacked_bytes: u64, region: &Region) -> Result<(), FormatError> {
    FormatError::check_limit("the array's size in bytes", unpacked_bytes, MAX_ARRAY_BYTES)?;
    if region.packing != Packing::Stored && unpacked_bytes > INFLATION_FREE_BYTES {
        let inflation = unpacked_bytes / region.stored_bytes.max(1);
        FormatError::check_limit("the factor by which the array inflates", inflation, MAX_INFLATION)?;
    }
    Ok(())
}

struct Column {
    cursor: Cursor,
    element: Element,
    item: Vec<u8>,
}

impl Column {
    fn next_item(&mut self) -> Result<&[u8], FormatError> {
        std::io::Read::read_exact(&mut self.cursor, &mut self.item)?;
        Ok(&self.item)
    }

    fn next_number(&mut self) -> Result<f64, FormatError> {
        let element = self.element;
        Ok(element.numbers(self.next_item()?)[0])
    }
}

#[derive(Default)]
struct Companions {
    id: Option<Array>,
    time: Option<Array>,
    subcarrier: Option<Array>,
    /// The array has the name that Nexmon's MATLAB reader gives it.
    nexmon: bool,
}

/// Reads an array that stands alone.
pub(crate) fn open_array(csi: &Array, context: &mut Context) -> Result<Box<dyn Reader>, FormatError> {
    let axes = csi.axes(None, context)?;
    Ok(Box::new(frames::ArrayReader::new(csi, &axes, &Companions::default(), context)?))
}
