//! What each axis of a bare array means, and when that can be told from the shape alone.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use tlpha_csi::Layout;

use crate::{FormatError, Report};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Axis {
    Frame,
    Subcarrier,
    Rx,
    Tx,
    /// Real, then imaginary: an axis of length 2 in a real array.
    Part,
}

const NAMES: [(Axis, &str); 5] = [
    (Axis::Frame, "frame"),
    (Axis::Subcarrier, "subcarrier"),
    (Axis::Rx, "rx"),
    (Axis::Tx, "tx"),
    (Axis::Part, "part"),
];

/// The subcarrier counts of common radios.
const USUAL_COUNTS: [u64; 22] =
    [30, 48, 51, 52, 53, 56, 57, 64, 108, 114, 117, 128, 234, 242, 245, 256, 484, 512, 996, 1024, 1992, 2048];
/// Without being told, a longer axis is not taken for antennas.
const USUAL_MAX_ANTENNAS: u64 = 16;

/// One meaning for each axis, in the order of the shape. As text: `frame,subcarrier,rx,tx`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Axes(pub Vec<Axis>);

impl fmt::Display for Axes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.0.iter().map(|&axis| NAMES[axis as usize].1).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for Axes {
    type Err = FormatError;

    fn from_str(text: &str) -> Result<Self, FormatError> {
        let axis = |word: &str| {
            let name = word.trim().to_ascii_lowercase();
            let known = NAMES.iter().find(|(_, known)| *known == name.trim_end_matches('s'));
            known.map(|&(axis, _)| axis).ok_or_else(|| {
                FormatError::BadOption(format!("{word:?} is not an axis; use frame, subcarrier, rx, tx or part"))
            })
        };
        text.split(',').map(axis).collect::<Result<_, _>>().map(Self)
    }
}

impl Axes {
    /// The exchange format's order, for an array of this rank.
    pub(crate) fn exchange(rank: usize) -> Self {
        Self(NAMES.iter().take(rank.min(4)).map(|&(axis, _)| axis).collect())
    }

    pub(crate) fn position(&self, axis: Axis) -> Option<usize> {
        self.0.iter().position(|&known| known == axis)
    }

    /// An absent axis has length 1.
    pub(crate) fn length(&self, axis: Axis, shape: &[u64]) -> u64 {
        self.position(axis).map_or(1, |position| shape[position])
    }

    pub(crate) fn check(&self, shape: &[u64], complex: bool) -> Result<(), FormatError> {
        let problem = if self.0.len() != shape.len() {
            "give one name for each axis"
        } else if self.0.iter().enumerate().any(|(position, &axis)| self.position(axis) != Some(position)) {
            "an axis is named twice"
        } else if self.position(Axis::Subcarrier).is_none() {
            "one axis must be subcarrier"
        } else if self.position(Axis::Part).is_some_and(|position| complex || shape[position] != 2) {
            "part must be an axis of length 2 in a real array"
        } else {
            return Ok(());
        };
        Err(FormatError::BadOption(format!("the axes {self} do not fit an array of shape {shape:?}: {problem}")))
    }

    /// Every reading of `shape` that gives a radio's frames, those nearest the exchange format first.
    pub(crate) fn plausible(shape: &[u64], complex: bool) -> Vec<Self> {
        if !(2..=NAMES.len()).contains(&shape.len()) {
            return Vec::new();
        }
        let mut readings = vec![Vec::new()];
        for &length in shape {
            let fits = |axis: &Axis| match axis {
                Axis::Frame => true,
                Axis::Subcarrier => (5..=2 * Layout::MAX_INDEX as u64).contains(&length),
                Axis::Rx | Axis::Tx => (1..=USUAL_MAX_ANTENNAS).contains(&length),
                Axis::Part => length == 2 && !complex,
            };
            let extended = |start: &Vec<Axis>| -> Vec<Vec<Axis>> {
                let unused = NAMES.iter().map(|&(axis, _)| axis).filter(|axis| !start.contains(axis));
                unused.filter(fits).map(|axis| [start.as_slice(), &[axis]].concat()).collect()
            };
            readings = readings.iter().flat_map(extended).collect();
        }
        let complete = |axes: &Self| {
            let has = |axis| axes.position(axis).is_some();
            has(Axis::Frame) && has(Axis::Subcarrier) && (has(Axis::Rx) || !has(Axis::Tx))
        };
        readings.into_iter().map(Self).filter(complete).collect()
    }

    /// The one reading of `shape` that stands out, or an error that lists the choices.
    pub(crate) fn infer(shape: &[u64], complex: bool, report: &mut Report) -> Result<Self, FormatError> {
        let mut choices = Self::plausible(shape, complex);
        let usual = |axes: &Self| USUAL_COUNTS.contains(&axes.length(Axis::Subcarrier, shape));
        // Frames are taken to outnumber antennas, unless they come first.
        let odd = |axes: &Self| axes.0[0] != Axis::Frame && axes.length(Axis::Frame, shape) <= USUAL_MAX_ANTENNAS;
        // A lone antenna axis is taken for the receiver's, except in the exchange format's order.
        let transmit_only = |axes: &Self| {
            axes.length(Axis::Rx, shape) == 1 && axes.length(Axis::Tx, shape) > 1 && *axes != Self::exchange(4)
        };
        let doubt = |axes: &Self| (odd(axes), !usual(axes), transmit_only(axes));
        choices.sort_by_key(doubt);
        let Some(best) = choices.first().cloned() else {
            return Err(FormatError::NotCsi(format!(
                "an array of shape {shape:?} does not look like frames, subcarriers and antennas; if it is, give its axes"
            )));
        };
        // Readings that differ only in what they call an axis of length 1 give the same frames.
        let differs = |axes: &&Self| (0..shape.len()).any(|place| shape[place] > 1 && axes.0[place] != best.0[place]);
        let mut rivals = choices.iter().filter(differs);
        let settled = match shape.len() {
            2 if best.0[0] == Axis::Frame => rivals.all(|rival| doubt(rival) > doubt(&best) || !usual(rival)),
            2 => rivals.next().is_none(),
            rank if best == Self::exchange(rank) => rivals.all(|rival| rival.position(Axis::Part).is_none()),
            _ => rivals.all(|rival| doubt(rival) > doubt(&best)),
        };
        if !settled {
            return Err(FormatError::AmbiguousAxes { shape: shape.to_vec(), choices });
        }
        report.note(&format!("the array of shape {shape:?} is read as {best}"));
        Ok(best)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inferred(shape: &[u64], complex: bool) -> String {
        match Axes::infer(shape, complex, &mut Report::default()) {
            Ok(axes) => axes.to_string(),
            Err(FormatError::AmbiguousAxes { choices, .. }) => format!("ask {}", choices.len()),
            Err(_) => "refuse".into(),
        }
    }

    #[test]
    fn reads_clear_shapes_and_asks_about_the_rest() {
        for (shape, complex, expected) in [
            (&[100, 30, 3, 2][..], true, "frame,subcarrier,rx,tx"),
            (&[64, 30, 3], true, "frame,subcarrier,rx"),
            (&[1, 30, 3], true, "frame,subcarrier,rx"),
            (&[1000, 3, 30], true, "frame,rx,subcarrier"),
            (&[1000, 1, 3, 30], true, "frame,tx,rx,subcarrier"),
            (&[3, 30, 1000], true, "rx,subcarrier,frame"),
            (&[566, 256], true, "frame,subcarrier"),
            (&[500, 90], false, "frame,subcarrier"),
            (&[30, 20_000], true, "subcarrier,frame"),
            (&[30, 1000], true, "ask 2"),
            (&[30, 64], true, "ask 2"),
            (&[1000, 2, 3, 30], true, "ask 4"),
            (&[1000, 64, 2], false, "ask 4"),
            (&[52, 1], true, "subcarrier,frame"),
            (&[1000], true, "refuse"),
        ] {
            assert_eq!(inferred(shape, complex), expected, "{shape:?}");
        }
    }

    #[test]
    fn text_round_trips() {
        assert_eq!("Frames, rx,subcarrier".parse::<Axes>().unwrap().to_string(), "frame,rx,subcarrier");
        assert!("frame,antenna".parse::<Axes>().is_err());
    }
}
