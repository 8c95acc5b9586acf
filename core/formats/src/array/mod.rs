//! Frames out of n-dimensional arrays, whatever container holds them.

pub(crate) mod axes;
pub(crate) mod element;
mod frames;
pub(crate) mod region;

use std::collections::BTreeMap;

use self::{
    axes::{Axes, Axis},
    element::{Element, Kind},
    region::{Cursor, Packing, Region},
};
use crate::{
    FormatError,
    capture::Reader,
    context::Context,
    error::list,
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

    fn check_size(&self) -> Result<(), FormatError> {
        let Plane { region, element, .. } = &self.values;
        check_inflation(self.count().saturating_mul(element.bytes as u64), region)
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

/// A container's arrays by name. An array that cannot be read matters only if it is wanted.
pub(crate) type Variables = BTreeMap<String, Result<Array, FormatError>>;

/// The name of the array that holds the CSI.
pub(crate) fn choose(variables: &Variables, context: &Context) -> Result<String, FormatError> {
    let names = list(&variables.keys().collect::<Vec<_>>());
    if let Some(wanted) = &context.options.variable {
        let missing = || FormatError::BadOption(format!("there is no variable {wanted:?}; the file has: {names}"));
        return variables.contains_key(wanted).then(|| wanted.clone()).ok_or_else(missing);
    }
    if let Some(name) = variables.keys().rfind(|name| name.eq_ignore_ascii_case("csi")) {
        return Ok(name.clone());
    }
    let readable = variables.iter().filter_map(|(name, array)| Some((name, array.as_ref().ok()?)));
    let matrices = readable.filter(|(_, array)| {
        let long_axes = array.shape.iter().filter(|&&length| length > 1).count();
        array.values.element.is_number() && (long_axes > 1 || (long_axes == 1 && array.is_complex()))
    });
    let (complex, real): (Vec<_>, Vec<_>) = matrices.partition(|(_, array)| array.is_complex());
    let mut choices: Vec<String> =
        (if complex.is_empty() { real } else { complex }).into_iter().map(|(name, _)| name.clone()).collect();
    match choices.len() {
        // Let a lone unreadable array say what is wrong with it.
        0 if variables.len() == 1 && variables.values().all(Result::is_err) => Ok(names),
        0 => Err(FormatError::NotCsi(format!("it has no numeric array of two or more axes among: {names}"))),
        1 => Ok(choices.remove(0)),
        _ => Err(FormatError::AmbiguousVariable { choices }),
    }
}

/// Reads the CSI among `variables`, with the exchange format's `id`, `time` and `subcarrier` where they exist.
///
/// With `exchange_order`, an array named `csi` has the exchange format's axes.
pub(crate) fn open_variables(
    mut variables: Variables,
    exchange_order: bool,
    context: &mut Context,
) -> Result<Box<dyn Reader>, FormatError> {
    let name = choose(&variables, context)?;
    let csi = variables.remove(&name).expect("the name was chosen among the variables")?;
    let mut companion = |name: &str| variables.remove(name).transpose();
    let companions = Companions {
        id: companion("id")?,
        time: companion("time")?,
        subcarrier: companion("subcarrier")?,
        nexmon: name == "csi_buff",
    };
    let shape = &csi.shape;
    let exchange = Axes::exchange(shape.len());
    // Other people's arrays are named `csi` too, and a few antennas before many subcarriers gives them away.
    let foreign = companions.subcarrier.is_none()
        && exchange.length(Axis::Subcarrier, shape) <= 4
        && shape.iter().skip(2).any(|&length| length >= 30);
    let declared = exchange_order && name == "csi" && (2..=4).contains(&shape.len()) && !foreign;
    let declared = declared || (companions.nexmon && shape.len() == 2);
    open_array(csi, declared.then_some(exchange), companions, context)
}

#[derive(Default)]
pub(crate) struct Companions {
    id: Option<Array>,
    time: Option<Array>,
    subcarrier: Option<Array>,
    /// The array has the name that Nexmon's MATLAB reader gives it.
    nexmon: bool,
}

pub(crate) fn open_array(
    csi: Array,
    declared: Option<Axes>,
    companions: Companions,
    context: &mut Context,
) -> Result<Box<dyn Reader>, FormatError> {
    if !csi.values.element.is_number() {
        return Err(FormatError::NotCsi("the array holds text, not numbers".into()));
    }
    csi.check_size()?;
    let axes = match context.options.axes.clone().or(declared) {
        Some(axes) => axes,
        None => Axes::infer(&csi.shape, csi.is_complex(), &mut context.report)?,
    };
    axes.check(&csi.shape, csi.is_complex())?;
    Ok(Box::new(frames::ArrayReader::new(&csi, &axes, &companions, context)?))
}
