//! What each column of a table holds, from its header.

use std::collections::{BTreeMap, BTreeSet};

use tlpha_csi::Layout;

use crate::{
    FormatError, Report,
    context::NO_INDICES,
    error::{MOST_NAMES_NOTED, list},
};

/// A narrower table of plain numbers is not taken for CSI.
pub(super) const FEWEST_PLAIN_COLUMNS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Whole,
    Real,
    Imaginary,
    Amplitude,
    Phase,
}

/// The columns that make one value.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Whole(usize),
    Cartesian(usize, usize),
    /// Amplitude, and phase in radians.
    Polar(usize, usize),
}

#[derive(Default)]
pub(super) struct Columns {
    pub count: usize,
    pub id: Option<usize>,
    /// No header names the id's column.
    pub id_is_guessed: bool,
    /// The column, and its unit in seconds.
    pub time: Option<(usize, f64)>,
    pub rssi: Option<usize>,
    pub sequence: Option<usize>,
    /// In a frame's order.
    pub values: Vec<Value>,
    pub subcarriers: Vec<i16>,
    pub rx: usize,
    pub tx: usize,
}

/// A name such as `re_sc-28_rx0_tx1`, `amp12`, `csi_0_12` or `7`.
struct ValueName {
    part: Part,
    /// Its other words, which all value columns must share.
    family: String,
    tx: Option<i32>,
    rx: Option<i32>,
    /// Those that belong to no antenna. There is at least one.
    numbers: Vec<i32>,
}

impl ValueName {
    fn parse(name: &str) -> Option<Self> {
        let (mut part, mut family, mut tx, mut rx, mut numbers) = (Part::Whole, String::new(), None, None, Vec::new());
        let (mut rest, mut word) = (name, "");
        while let Some(first) = rest.chars().next() {
            let run = |belongs: fn(char) -> bool| rest.find(|character| !belongs(character)).unwrap_or(rest.len());
            let length = if first.is_alphabetic() {
                word = &rest[..run(char::is_alphabetic)];
                match word {
                    "re" | "real" | "i" | "r" => part = Part::Real,
                    "im" | "imag" | "imaginary" | "q" => part = Part::Imaginary,
                    "amp" | "amplitude" | "mag" | "magnitude" | "abs" => part = Part::Amplitude,
                    "phase" | "angle" | "arg" | "pha" => part = Part::Phase,
                    other => family += other,
                }
                word.len()
            } else if first.is_ascii_digit() {
                let length = run(|character| character.is_ascii_digit());
                let sign = if name[..name.len() - rest.len()].ends_with('-') { -1 } else { 1 };
                let number = sign * rest[..length].parse::<i32>().ok()?;
                match std::mem::take(&mut word) {
                    "rx" | "ant" | "antenna" if rx.is_none() => rx = Some(number),
                    "tx" | "stream" if tx.is_none() => tx = Some(number),
                    _ => numbers.push(number),
                }
                length
            } else {
                first.len_utf8()
            };
            rest = &rest[length..];
        }
        (!numbers.is_empty()).then_some(Self { part, family, tx, rx, numbers })
    }
}

/// Whether a row of numbers is only the columns' numbers, as pandas writes them.
pub(super) fn is_numbering(cells: &[&str]) -> bool {
    let numbered = cells.iter().filter(|cell| cell.parse::<f64>().is_ok());
    let numbers: Option<Vec<i32>> = numbered.map(|cell| cell.parse().ok()).collect();
    numbers.is_some_and(|numbers| {
        let steps_by = |most: i64| numbers.is_sorted_by(|&a, &b| (1..=most).contains(&(i64::from(b) - i64::from(a))));
        numbers.len() >= FEWEST_PLAIN_COLUMNS && (numbers[0] <= 1 && steps_by(1) || numbers[0] < 0 && steps_by(4))
    })
}

/// The number that orders each name among its antenna's subcarriers, and whether those are the subcarriers' indices.
fn subcarrier_numbers(names: &[(ValueName, usize)], report: &mut Report) -> (Vec<i32>, bool) {
    if names.iter().any(|(name, _)| name.numbers.len() > 1) {
        report.note("the values' names hold several numbers, so their order is kept; mark antennas as in sc3_rx0_tx0");
        let mut seen = BTreeMap::new();
        let numbers = names.iter().zip(0..).map(|((name, _), place)| *seen.entry(&name.numbers).or_insert(place));
        return (numbers.collect(), false);
    }
    let mut numbers: Vec<i32> = names.iter().map(|(name, _)| name.numbers[0]).collect();
    // In `sc-1, sc-2`, with nothing but falling numbers, the dash is no minus sign.
    if numbers.iter().all(|&number| number <= 0) && numbers.first() > numbers.last() {
        numbers.iter_mut().for_each(|number| *number = -*number);
    }
    // Numbers from 0 or 1 upwards count columns; signed ones, and those of our own export, are indices.
    let are_indices = numbers.iter().any(|&number| number < 0) || names[0].0.family == "scrxtx";
    (numbers, are_indices)
}

pub(super) fn ambiguous(problem: String) -> FormatError {
    FormatError::Unsupported(format!("the table's columns are unclear: {problem}"))
}

impl Columns {
    /// Gives nothing if the row names no CSI values, as a title does not.
    pub fn from_header(cells: &[&str], report: &mut Report) -> Result<Option<Self>, FormatError> {
        let mut columns = Self { count: cells.len(), ..Self::default() };
        let (mut families, mut unused) = (BTreeMap::<String, Vec<_>>::new(), Vec::new());
        let mut ids = Vec::new();
        for (place, cell) in cells.iter().enumerate() {
            let name = cell.trim_start_matches(['#', ' ']).to_lowercase();
            let letters: String = name.chars().filter(|character| character.is_alphanumeric()).collect();
            let unit = ["timestamp", "time"].iter().find_map(|word| letters.strip_prefix(word));
            match (letters.as_str(), unit) {
                ("id" | "deviceid", _) => ids.push((1, place)),
                ("mac" | "macaddress" | "srcmac" | "sourcemac", _) => ids.push((0, place)),
                ("device" | "sender" | "source" | "label" | "class" | "name", _) => ids.push((2, place)),
                ("t" | "seconds", _) | (_, Some("" | "s" | "sec")) => _ = columns.time.get_or_insert((place, 1.0)),
                (_, Some("ms")) => columns.time = Some((place, 1e-3)),
                (_, Some("us" | "µs")) => columns.time = Some((place, 1e-6)),
                (_, Some("ns")) => columns.time = Some((place, 1e-9)),
                ("rssi" | "rssidbm", _) => columns.rssi = Some(place),
                ("sequence" | "seq", _) => columns.sequence = Some(place),
                ("" | "frame" | "index" | "unnamed0", _) => {}
                _ => match ValueName::parse(&name) {
                    Some(value) => families.entry(value.family.clone()).or_default().push((value, place)),
                    None => unused.push(place),
                },
            }
        }
        ids.sort_unstable();
        columns.id = ids.first().map(|&(_, place)| place);
        unused.extend(ids.iter().skip(1).map(|&(_, place)| place));
        let mut families: Vec<_> = families.into_values().collect();
        families.sort_by_key(Vec::len);
        let wide_enough =
            |names: &Vec<(ValueName, usize)>| names.len() >= FEWEST_PLAIN_COLUMNS || names[0].0.part != Part::Whole;
        let Some(names) = families.pop().filter(wide_enough) else { return Ok(None) };
        if let Some(rival) = families.last().filter(|rival| 2 * rival.len() >= names.len()) {
            let (first, second) = (cells[names[0].1], cells[rival[0].1]);
            return Err(ambiguous(format!(
                "both {first:?} and {second:?} start a run of values; name them as re_0, im_0"
            )));
        }
        unused.extend(families.iter().flatten().map(|&(_, place)| place));
        if !unused.is_empty() {
            let names: Vec<_> =
                unused.iter().take(MOST_NAMES_NOTED).map(|&place| format!("{:?}", cells[place])).collect();
            report.note(&format!("these columns are not used: {}", list(&names)));
        }
        columns.place_values(&names, cells, report)?;
        Ok(Some(columns))
    }

    fn place_values(
        &mut self,
        names: &[(ValueName, usize)],
        cells: &[&str],
        report: &mut Report,
    ) -> Result<(), FormatError> {
        let (numbers, are_indices) = subcarrier_numbers(names, report);
        let mut grid = BTreeMap::<_, BTreeMap<Part, usize>>::new();
        for ((name, place), number) in names.iter().zip(numbers) {
            if grid.entry((name.tx, name.rx, number)).or_default().insert(name.part, *place).is_some() {
                return Err(ambiguous(format!("{:?} stands twice", cells[*place])));
            }
        }
        let numbers: BTreeSet<i32> = grid.keys().map(|key| key.2).collect();
        self.tx = grid.keys().map(|key| key.0).collect::<BTreeSet<_>>().len();
        self.rx = grid.keys().map(|key| key.1).collect::<BTreeSet<_>>().len();
        if grid.len() as u64 != numbers.len() as u64 * self.rx as u64 * self.tx as u64 {
            return Err(ambiguous("not every antenna has the same subcarriers".into()));
        }
        for parts in grid.into_values() {
            let parts: Vec<_> = parts.into_iter().collect();
            self.values.push(match parts[..] {
                [(Part::Whole | Part::Amplitude, place)] => Value::Whole(place),
                [(Part::Real, re), (Part::Imaginary, im), ..] => Value::Cartesian(re, im),
                [(Part::Amplitude, amplitude), (Part::Phase, phase)] => Value::Polar(amplitude, phase),
                _ => return Err(ambiguous(format!("{:?} lacks its other part", cells[parts[0].1]))),
            });
        }
        if are_indices {
            self.subcarriers = numbers.into_iter().map(|number| number.try_into().unwrap_or(i16::MAX)).collect();
            return Ok(());
        }
        self.centre(numbers.len(), report)
    }

    pub fn centre(&mut self, count: usize, report: &mut Report) -> Result<(), FormatError> {
        report.note(NO_INDICES);
        self.subcarriers = Layout::centred(count, None, 1, 1)?.subcarriers().to_vec();
        Ok(())
    }
}
