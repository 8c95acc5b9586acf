//! Finds the CSI, and the lists that go with it, among a container's named arrays.

use std::collections::BTreeMap;

use super::{
    Array, Companions,
    axes::{Axes, Axis},
    frames::ArrayReader,
};
use crate::{
    FormatError,
    capture::Reader,
    context::Context,
    error::{MOST_NAMES_NOTED, list},
};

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
    let csi = take(&mut variables, &name)?.expect("the name was chosen among the variables");
    let (shape, nexmon) = (&csi.shape, name == "csi_buff");
    let exchange = Axes::exchange(shape.len());
    // Other people's arrays are named `csi` too, and a few antennas before many subcarriers gives them away.
    let foreign = !variables.contains_key("subcarrier")
        && exchange.length(Axis::Subcarrier, shape) <= 4
        && shape.iter().skip(2).any(|&length| length >= 30);
    let declared = exchange_order && name == "csi" && (2..=4).contains(&shape.len()) && !foreign;
    let declared = declared || (nexmon && shape.len() == 2);
    let axes = csi.axes(declared.then_some(exchange), context)?;

    let [frames, subcarriers] = [Axis::Frame, Axis::Subcarrier].map(|axis| axes.length(axis, shape));
    let in_struct = name.rfind('.').map_or("", |dot| &name[..=dot]);
    let mut companion = |name: &str, length: u64| {
        // The exchange format's own names must fit. Another spelling that does not fit means something else.
        let fits = |array: &Array| array.column(name, length, name == "id").is_ok();
        let sibling = variables.iter().find(|(known, array)| {
            known.eq_ignore_ascii_case(&format!("{in_struct}{name}")) && array.as_ref().is_ok_and(fits)
        });
        let sibling = sibling.filter(|_| !variables.contains_key(name)).map(|(known, _)| known.clone());
        take(&mut variables, sibling.as_deref().unwrap_or(name))
    };
    let companions = Companions {
        id: companion("id", frames)?,
        time: companion("time", frames)?,
        subcarrier: companion("subcarrier", subcarriers)?,
        nexmon,
    };
    if companions.id.is_none() && !variables.is_empty() {
        let unused: Vec<_> = variables.keys().take(MOST_NAMES_NOTED).map(|name| format!("{name:?}")).collect();
        context.report.note(&format!("no array is each frame's `id`, and these are not used: {}", list(&unused)));
    }
    Ok(Box::new(ArrayReader::new(&csi, &axes, &companions, context)?))
}

/// Removes a variable, and names it if it cannot be read.
fn take(variables: &mut Variables, name: &str) -> Result<Option<Array>, FormatError> {
    variables.remove(name).transpose().map_err(|error| match error {
        FormatError::Unsupported(cause) => FormatError::Unsupported(format!("{name:?}: {cause}")),
        other => other,
    })
}
