//! Plain CSV with one frame in each row.

mod cell;
mod columns;
mod headerless;
pub(crate) mod write;

use std::sync::Arc;

use tlpha_csi::{ASSUMED_FRAME_RATE_HZ, Complex32, Frame, Layout};

use self::columns::{Columns, Value};
use crate::{
    FormatError,
    capture::Reader,
    clock::stated_time_s,
    context::{AMPLITUDES_ONLY, Context},
    input::Input,
    limits::{MAX_ID_BYTES, MAX_LINE_BYTES},
};

/// How many lines of titles and comments may come before the table.
const MAX_TITLE_LINES: usize = 100;
/// How much of a table without a header is looked at to tell its columns.
const PREVIEW_BYTES: usize = 1 << 20;
const MAX_COLUMNS: usize = 2 * Layout::MAX_VALUES + 64;

/// Splits one line at a time, so that a stray quote spoils only its own row.
pub(crate) struct Splitter {
    separator: u8,
    parser: csv_core::Reader,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Splitter {
    /// For lines like `line`. A comma may be a decimal one, so other separators go first.
    pub fn like(line: &[u8]) -> Self {
        let count = |wanted: &u8| line.iter().filter(|byte| *byte == wanted).count();
        let separator = b"\t;|".iter().copied().find(|byte| count(byte) > count(&b',') / 4);
        let separator = separator.unwrap_or(if line.contains(&b',') { b',' } else { b' ' });
        let parser = csv_core::ReaderBuilder::new().delimiter(separator).build();
        Self { separator, parser, text: Vec::new(), ends: Vec::new() }
    }

    pub fn split(&mut self, line: &[u8]) -> Result<Vec<&str>, FormatError> {
        FormatError::check_limit("the length of a line", line.len() as u64, MAX_LINE_BYTES as u64)?;
        self.text.resize(line.len() + 1, 0);
        self.ends.resize((line.len() + 2).min(MAX_COLUMNS + 2), 0);
        self.parser.reset();
        let (_, _, bytes, count) = self.parser.read_record(line, &mut self.text, &mut self.ends);
        FormatError::check_limit("the number of columns", count as u64 + 1, MAX_COLUMNS as u64)?;
        self.ends[count] = bytes;
        let starts = std::iter::once(&0).chain(&self.ends);
        let cells = starts.zip(&self.ends[..=count]).map(|(&start, &end)| str::from_utf8(&self.text[start..end]));
        // Bytes that are not UTF-8 spoil their own cell only.
        let cells = cells.map(|cell| cell.unwrap_or("\u{FFFD}").trim());
        Ok(cells.filter(|cell| self.separator != b' ' || !(cell.is_empty() || *cell == "#")).collect())
    }

    fn decimal_comma(&self) -> bool {
        self.separator != b','
    }
}

pub(crate) struct TableReader {
    input: Input,
    splitter: Splitter,
    rows: Rows,
    /// Read, but not yet given. A table with no header starts with one.
    ready: Option<Frame>,
}

struct Rows {
    columns: Columns,
    layout: Arc<Layout>,
    decimal_comma: bool,
    taken: u64,
}

impl TableReader {
    pub fn new(mut input: Input, context: &mut Context) -> Result<Self, FormatError> {
        // The number of cells in the line above, if that looked like a header.
        let mut unread_header = None;
        for _ in 0..MAX_TITLE_LINES {
            let Some(line) = input.line()? else { break };
            let mut splitter = Splitter::like(line);
            let decimal_comma = splitter.decimal_comma();
            let cells: Vec<String> = splitter.split(line)?.into_iter().map(String::from).collect();
            let cells: Vec<&str> = cells.iter().map(String::as_str).collect();
            let numbers = cells.iter().filter(|text| !text.is_empty() && cell::complex(text, decimal_comma).is_some());
            let is_header = 2 * numbers.count() < cells.len() || columns::is_numbering(&cells);
            let columns = match is_header {
                true => Columns::from_header(&cells, &mut context.report)?,
                false => headerless::columns(&cells, input.peek(PREVIEW_BYTES)?, &mut splitter, &mut context.report)?,
            };
            let Some(columns) = columns else {
                let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
                if filled > 0 {
                    context.report.skip("line above the table");
                    unread_header = (is_header && 2 * filled > cells.len()).then_some(cells.len());
                }
                continue;
            };
            if !is_header && unread_header == Some(cells.len()) {
                return Err(columns::ambiguous(
                    "its header names no run of values, such as sc0, sc1 or re0, im0; each row must be one frame"
                        .into(),
                ));
            }
            if columns.time.is_none() {
                context.report.note_assumed_rate();
            }
            let layout = context.layout(&columns.subcarriers, None, columns.rx, columns.tx)?;
            let mut rows = Rows { columns, layout, decimal_comma, taken: 0 };
            let ready = if is_header { None } else { rows.frame(&cells, context)? };
            return Ok(Self { input, splitter, rows, ready });
        }
        Err(FormatError::NotCsi(
            "it is text, but neither an ESP32 log nor a table with one frame in each row and one subcarrier in each column"
                .into(),
        ))
    }
}

impl Rows {
    fn values(&self, cells: &[&str]) -> Option<Vec<Complex32>> {
        let real = |place: usize| cell::real(cells[place], self.decimal_comma).map(|number| number as f32);
        let value = |value: &Value| match *value {
            Value::Whole(place) => cell::complex(cells[place], self.decimal_comma).map(|(value, _)| value),
            Value::Cartesian(re, im) => Some(Complex32::new(real(re)?, real(im)?)),
            Value::Polar(amplitude, phase) => Some(Complex32::from_polar(real(amplitude)?, real(phase)?)),
        };
        self.columns.values.iter().map(value).collect()
    }

    fn frame(&mut self, cells: &[&str], context: &mut Context) -> Result<Option<Frame>, FormatError> {
        let Columns { count, id, time, rssi, sequence, .. } = self.columns;
        if cells.iter().all(|cell| cell.is_empty()) {
            return Ok(None);
        }
        if cells.len() < count || cells[count..].iter().any(|cell| !cell.is_empty()) {
            context.report.skip("row with too few or too many cells");
            return Ok(None);
        }
        let has_value = |value: &Value| {
            let (Value::Whole(place) | Value::Cartesian(place, _) | Value::Polar(place, _)) = *value;
            !cells[place].is_empty()
        };
        let has_time =
            time.is_some_and(|(place, _)| cell::real(cells[place], self.decimal_comma).is_some_and(f64::is_finite));
        // A frame of NaN may be written as empty cells, but then it has a time or an id.
        if !self.columns.values.iter().any(has_value) && !has_time && id.is_none_or(|place| cells[place].is_empty()) {
            context.report.skip("row without values");
            return Ok(None);
        }
        let Some(values) = self.values(cells) else {
            context.report.skip("row with a value that is not a plain number");
            return Ok(None);
        };
        let row = self.taken + 1;
        if row == 1 && values.iter().all(|value| value.im == 0.0) && matches!(self.columns.values[0], Value::Whole(_)) {
            context.report.note(AMPLITUDES_ONLY);
        }
        let time_s = match time {
            Some((place, unit_s)) => {
                let text = cells[place];
                let seconds =
                    cell::real(text, self.decimal_comma).map(|time| stated_time_s(time * unit_s, &mut context.report));
                seconds.or_else(|| cell::date_time_s(text)).ok_or_else(|| {
                    let fix = "write seconds, or a date and time as 2024-05-01 12:00:00.25";
                    FormatError::Unsupported(format!("the time of frame {row}, {text:?}, cannot be read; {fix}"))
                })?
            }
            None => self.taken as f64 / ASSUMED_FRAME_RATE_HZ,
        };
        let id = id.map_or("", |place| write::original_text(cells[place]));
        FormatError::check_limit("the length of an id", id.len() as u64, MAX_ID_BYTES as u64)?;
        if id == "\u{FFFD}" {
            return Err(FormatError::Unsupported(format!(
                "the id of frame {row} is not UTF-8; save the file as CSV UTF-8"
            )));
        }
        if self.columns.id_is_guessed && cell::complex(id, self.decimal_comma).is_some() {
            let problem =
                format!("a column is text in frame 1, but {id:?} in frame {row}; correct it, or add a header");
            return Err(FormatError::Unsupported(problem));
        }
        self.taken += 1;
        let number =
            |place: Option<usize>| cell::real(cells[place?], self.decimal_comma).filter(|number| number.is_finite());
        let frame = Frame::new(time_s, context.text_id(id), self.layout.clone(), values);
        let sequence =
            sequence.and_then(|place| cells[place].parse().ok()).or_else(|| number(sequence).map(|count| count as u64));
        Ok(Some(Frame { rssi_dbm: number(rssi).map(|dbm| dbm as f32), sequence, ..frame }))
    }
}

impl Reader for TableReader {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError> {
        while self.ready.is_none() {
            let Some(line) = self.input.line()? else { break };
            self.ready = self.rows.frame(&self.splitter.split(line)?, context)?;
        }
        Ok(self.ready.take())
    }
}
