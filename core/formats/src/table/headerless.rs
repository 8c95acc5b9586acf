//! What each column of a table holds when no header says so, from its first rows.

use super::{
    Splitter, cell,
    columns::{Columns, FEWEST_PLAIN_COLUMNS, Value, ambiguous},
};
use crate::{FormatError, Report, clock::unix_time_s};

/// Noise falls somewhere within the fewest rows, and a slow clock ticks within the most.
const FEWEST_ROWS: usize = 20;
const MOST_ROWS: usize = 1000;
/// More rising columns than a counter, a time and a label are a slow channel without noise.
const MOST_RISING_COLUMNS: usize = 3;
/// A Unix time is at least this many times the row's median. Values can be as large, but then they all are.
const UNIX_TIME_OVER_MEDIAN: f64 = 1e4;
/// No subcarrier stays this many times above the upper quartile of its row, in most of this many rows.
const OUTSIZE_OVER_QUARTILE: f32 = 30.0;
const OUTSIZE_ROWS: usize = 100;

/// Gives nothing unless the row is numbers, with at most a date and an id. `later_text` is what follows it.
pub(super) fn columns(
    cells: &[&str],
    later_text: &[u8],
    splitter: &mut Splitter,
    report: &mut Report,
) -> Result<Option<Columns>, FormatError> {
    let decimal_comma = splitter.decimal_comma();
    let mut columns = Columns { count: cells.len(), rx: 1, tx: 1, ..Columns::default() };
    let mut places = Vec::new();
    for (place, text) in cells.iter().enumerate() {
        match cell::complex(text, decimal_comma) {
            Some(_) => places.push(place),
            None if columns.time.is_none() && cell::date_time_s(text).is_some() => columns.time = Some((place, 1.0)),
            None if columns.id.is_none() => columns.id = Some(place),
            None => return Ok(None),
        }
    }
    if places.iter().filter(|&&place| !cells[place].is_empty()).count() < FEWEST_PLAIN_COLUMNS {
        return Ok(None);
    }
    // A separator may end every row, and a spreadsheet may start with an empty column.
    let mut places = without_ends(&places, |place| cells[place].is_empty()).to_vec();

    // Taken for a subcarrier, a time or a counter would outweigh the channel and make all senders alike.
    let unix_times = unix_times(cells, &places, decimal_comma);
    places.retain(|place| unix_times.binary_search(place).is_err());
    if let Some(&place) = unix_times.first() {
        columns.time.get_or_insert((place, 1.0));
        report.note(&format!("column {} holds Unix times, so it is no subcarrier", place + 1));
    }
    for place in rising(cells, &places, later_text, splitter)? {
        places.retain(|&kept| kept != place);
        report.note(&format!(
            "column {} only ever rises, so it is left out; if it is the time or the id, name it in a header",
            place + 1
        ));
    }
    if let Some(place) = outsize(cells, &places, later_text, splitter)? {
        return Err(ambiguous(format!(
            "column {} is far larger than the others, and as a subcarrier it would make all senders alike; \
             delete it, or name the columns in a header",
            place + 1
        )));
    }
    columns.values = places.into_iter().map(Value::Whole).collect();
    let count = columns.values.len();
    report.note(&format!("the table has no header, so its {count} columns of numbers are taken as subcarriers"));
    if let Some(place) = columns.id {
        columns.id_is_guessed = true;
        report.note(&format!("column {} holds text, so it is taken as the id", place + 1));
    }
    columns.centre(count, report)?;
    Ok(Some(columns))
}

fn without_ends(places: &[usize], is_spare: impl Fn(usize) -> bool) -> &[usize] {
    let start = places.iter().position(|&place| !is_spare(place)).unwrap_or(places.len());
    let end = places.iter().rposition(|&place| !is_spare(place)).map_or(start, |last| last + 1);
    &places[start..end]
}

/// NaN for whatever is not a real number.
fn real_numbers(cells: &[&str], decimal_comma: bool) -> Vec<f64> {
    cells.iter().map(|text| cell::real(text, decimal_comma).unwrap_or(f64::NAN)).collect()
}

/// The `places` that hold a Unix time in this row.
fn unix_times(cells: &[&str], places: &[usize], decimal_comma: bool) -> Vec<usize> {
    let size = |&place: &usize| cell::complex(cells[place], decimal_comma).map_or(0.0, |(value, _)| value.norm());
    let mut sizes: Vec<f32> = places.iter().map(size).filter(|&size| size > 0.0).collect();
    sizes.sort_unstable_by(f32::total_cmp);
    let least = UNIX_TIME_OVER_MEDIAN * f64::from(sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0));
    let is_time = |&place: &usize| {
        cell::real(cells[place], decimal_comma).is_some_and(|number| number > least && unix_time_s(number).is_some())
    };
    places.iter().copied().filter(is_time).collect()
}

fn whole_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut lines = text.split(|byte| b"\r\n".contains(byte));
    // The text may end within a line.
    lines.next_back();
    lines.filter(|line| !line.is_empty())
}

/// The first of `places` that dwarfs the others in most of the first rows.
fn outsize(
    cells: &[&str],
    places: &[usize],
    later_text: &[u8],
    splitter: &mut Splitter,
) -> Result<Option<usize>, FormatError> {
    let (decimal_comma, mut counts, mut rows) = (splitter.decimal_comma(), vec![0; places.len()], 0);
    let mut count = |row: &[&str]| {
        let size = |&place: &usize| cell::complex(row.get(place)?, decimal_comma).map(|(value, _)| value.norm());
        let mut sizes: Vec<f32> = places.iter().filter_map(size).filter(|&size| size > 0.0).collect();
        sizes.sort_unstable_by(f32::total_cmp);
        if let Some(quartile) = sizes.get(3 * sizes.len().saturating_sub(1) / 4) {
            let is_outsize = |place| size(place).is_some_and(|size| size > OUTSIZE_OVER_QUARTILE * quartile);
            counts.iter_mut().zip(places).for_each(|(count, place)| *count += usize::from(is_outsize(place)));
            rows += 1;
        }
    };
    count(cells);
    for line in whole_lines(later_text).take(OUTSIZE_ROWS) {
        count(&splitter.split(line)?);
    }
    Ok(counts.iter().position(|count| 2 * count > rows).map(|at| places[at]))
}

/// The few `places` at either end whose numbers rise over the first rows and never fall.
fn rising(
    cells: &[&str],
    places: &[usize],
    later_text: &[u8],
    splitter: &mut Splitter,
) -> Result<Vec<usize>, FormatError> {
    let decimal_comma = splitter.decimal_comma();
    let first = real_numbers(cells, decimal_comma);
    let (mut rising, mut last, mut rows) = (places.to_vec(), first.clone(), 1);
    for line in whole_lines(later_text).take(MOST_ROWS) {
        let row = real_numbers(&splitter.split(line)?, decimal_comma);
        if row.len() == first.len() && rising.iter().any(|&place| !row[place].is_nan()) {
            rising.retain(|&place| row[place] >= last[place]);
            (last, rows) = (row, rows + 1);
        }
        if rising.is_empty() {
            break;
        }
    }
    rising.retain(|&place| last[place] > first[place]);
    if rows < FEWEST_ROWS || rising.len() > MOST_RISING_COLUMNS {
        return Ok(Vec::new());
    }
    let inner = without_ends(places, |place| rising.contains(&place));
    Ok(rising.into_iter().filter(|place| !inner.contains(place)).collect())
}
