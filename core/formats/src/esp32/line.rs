//! One `CSI_DATA` line, in any dialect. Dialects differ in how many fields lie between the address and the values.

use base64::Engine;

use super::blocks::Block;
use crate::mac;

pub(super) const GARBLED: &str = "garbled or cut-off CSI line";
const MAX_FIELDS: usize = 32;

/// Places among the fields that follow the address. The first is always the signal strength.
#[derive(PartialEq)]
struct Dialect {
    fields: usize,
    timestamp: usize,
    length: usize,
}

const CLASSIC_FIELDS: usize = 19;
const BANDWIDTH: usize = 4;
const SECONDARY_CHANNEL: usize = 14;
const WIFI_6_NOISE_FLOOR: usize = 2;
const DIALECTS: [Dialect; 5] = [
    // esp-csi's examples, and its console_test before the gains were added.
    Dialect { fields: 21, timestamp: 15, length: 19 },
    // ESP32-CSI-Tool.
    Dialect { fields: 22, timestamp: 15, length: 21 },
    // esp-csi's console_test.
    Dialect { fields: 23, timestamp: 15, length: 21 },
    // esp-csi on the C5 and C6, with and without gains.
    Dialect { fields: 11, timestamp: 6, length: 9 },
    Dialect { fields: 9, timestamp: 4, length: 7 },
];

/// Whether these places after the address are a dialect's. `classic` has the bandwidth's and secondary channel's.
pub(super) fn is_dialect(fields: usize, timestamp: usize, length: usize, classic: Option<(usize, usize)>) -> bool {
    DIALECTS.contains(&Dialect { fields, timestamp, length })
        && classic == (fields >= CLASSIC_FIELDS).then_some((BANDWIDTH, SECONDARY_CHANNEL))
}

pub(super) struct Line {
    pub mac: [u8; 6],
    pub counter: Option<u64>,
    pub rssi_dbm: f32,
    pub timestamp_us: u32,
    pub block: Block,
}

fn unquoted(field: &[u8]) -> &[u8] {
    let field = field.trim_ascii();
    let field = field.strip_prefix(b"\"").unwrap_or(field);
    field.strip_suffix(b"\"").unwrap_or(field)
}

/// Allows the `.0` or exponent that a number gains on its way through pandas or a spreadsheet.
fn integer(field: &[u8]) -> Option<i64> {
    let text = str::from_utf8(unquoted(field)).ok()?;
    let respelled = || text.replace(',', ".").parse::<f64>().ok().filter(|number| number.fract() == 0.0);
    text.parse().ok().or_else(|| respelled().map(|number| number as i64))
}

/// Reads whole numbers between commas or spaces.
fn parse_list(text: &[u8], numbers: &mut Vec<i16>) -> Option<()> {
    let mut rest = text;
    while let [first, after @ ..] = rest {
        if matches!(first, b' ' | b',') {
            rest = after;
            continue;
        }
        let negative = *first == b'-';
        let digits = &rest[usize::from(negative)..];
        let (mut size, mut count) = (0, 0);
        while let Some(digit @ b'0'..=b'9') = digits.get(count).filter(|_| count < 5) {
            (size, count) = (10 * size + i32::from(digit - b'0'), count + 1);
        }
        if count == 0 || !matches!(digits.get(count), None | Some(b' ' | b',')) {
            return None;
        }
        numbers.push(i16::try_from(if negative { -size } else { size }).ok()?);
        rest = digits.get(count + 1..).unwrap_or_default();
    }
    Some(())
}

/// Splits `text` into its fields, and reads its values into `numbers`.
fn split<'a>(text: &'a [u8], numbers: &mut Vec<i16>) -> Option<Vec<&'a [u8]>> {
    // A spreadsheet may have saved the log with its own separator.
    let separator = *text.iter().take(4).find(|byte| b",;\t|".contains(byte))?;
    numbers.clear();
    let start = memchr::memchr(b'[', text);
    let mut fields = Vec::with_capacity(MAX_FIELDS);
    fields.extend(text[..start.unwrap_or(text.len())].split(|&byte| byte == separator).take(MAX_FIELDS + 1));
    let last = unquoted(fields.pop()?);
    match start {
        Some(start) => parse_list(&text[start + 1..][..memchr::memchr(b']', &text[start + 1..])?], numbers)?,
        None => {
            let bytes = base64::engine::general_purpose::STANDARD.decode(last).ok()?;
            numbers.extend(bytes.into_iter().map(|byte| i16::from(byte as i8)));
        }
    }
    Some(fields)
}

impl Line {
    /// `text` follows the `CSI_DATA` mark. Fills `numbers` with its values, or gives the reason for skipping it.
    pub fn parse(text: &[u8], numbers: &mut Vec<i16>) -> Result<Self, &'static str> {
        let fields = split(text, numbers).ok_or(GARBLED)?;
        let found = fields.iter().enumerate().find_map(|(place, field)| Some((place, mac::parse(unquoted(field))?)));
        let (place, mac) = found.ok_or(GARBLED)?;
        let status = &fields[place + 1..];
        let dialect = DIALECTS.iter().find(|dialect| dialect.fields == status.len()).ok_or(GARBLED)?;
        let number = |place: usize| integer(status[place]).ok_or(GARBLED);
        let (classic, length) = (dialect.fields >= CLASSIC_FIELDS, number(dialect.length)?);
        // ESP32-CSI-Tool gives the whole buffer's length even when it prints only the legacy field.
        if numbers.len() as i64 != length && !(classic && numbers.len() == 128 && length > 128) {
            return Err(GARBLED);
        }
        // A classic line that lost fields can have as many as a C5's, but not a noise floor in its place.
        if !classic && (0..=127).contains(&number(WIFI_6_NOISE_FLOOR)?) {
            return Err(GARBLED);
        }
        // Some firmware prints the counter as a signed number.
        let timestamp = number(dialect.timestamp)?;
        let timestamp_us = u32::try_from(timestamp).or(i32::try_from(timestamp).map(i32::cast_unsigned));
        let block = if !numbers.len().is_multiple_of(2) {
            None
        } else if classic {
            Block::classic(numbers.len() / 2, number(SECONDARY_CHANNEL)?, number(BANDWIDTH)? == 1)
        } else if length == 52 || (length == 106 && numbers.chunks(2).all(|pair| (0..16).contains(&pair[1]))) {
            return Err("CSI line in the C5's 12-bit mode, whose subcarriers are undocumented");
        } else {
            Block::wifi_6(numbers)
        };
        Ok(Self {
            mac,
            counter: fields.get(1).and_then(|field| integer(field)?.try_into().ok()),
            rssi_dbm: number(0)? as f32,
            timestamp_us: timestamp_us.map_err(|_| GARBLED)?,
            block: block.ok_or("CSI line with an unknown set of subcarriers")?,
        })
    }
}
