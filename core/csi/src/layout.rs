//! Which subcarriers and antennas a frame's values belong to.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The shape of a frame. Profiles and networks are kept per layout.
///
/// Two layouts are equal when their subcarriers and antennas are. The spacing is left out of that,
/// because the exchange format does not carry it and a converted file must match its source.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "UncheckedLayout")]
pub struct Layout {
    subcarriers: Vec<i16>,
    spacing_hz: Option<f64>,
    rx: usize,
    tx: usize,
}

#[derive(Deserialize)]
struct UncheckedLayout {
    subcarriers: Vec<i16>,
    spacing_hz: Option<f64>,
    rx: usize,
    tx: usize,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LayoutError {
    #[error("a frame needs at least one subcarrier and one antenna")]
    Empty,
    #[error("subcarrier indices must be ascending, without repeats")]
    NotAscending,
    #[error("subcarrier indices must lie within ±{}", Layout::MAX_INDEX)]
    IndexRange,
    #[error("{0} x {1} antennas is over the limit of {max} antenna pairs", max = Layout::MAX_CHAINS)]
    TooManyAntennas(usize, usize),
    #[error("{0} values in one frame is over the limit of {max}", max = Layout::MAX_VALUES)]
    TooManyValues(usize),
}

impl Layout {
    /// Twice the reach of 802.11be at 320 MHz.
    pub const MAX_INDEX: i16 = 4096;
    pub const MAX_CHAINS: usize = 256;
    pub const MAX_VALUES: usize = 65_536;

    /// `subcarriers` are the signed indices of the valid subcarriers, ascending.
    pub fn new(subcarriers: Vec<i16>, spacing_hz: Option<f64>, rx: usize, tx: usize) -> Result<Self, LayoutError> {
        let chains = rx.saturating_mul(tx);
        if subcarriers.is_empty() || chains == 0 {
            return Err(LayoutError::Empty);
        }
        if !subcarriers.is_sorted_by(|a, b| a < b) {
            return Err(LayoutError::NotAscending);
        }
        if subcarriers.iter().any(|index| !(-Self::MAX_INDEX..=Self::MAX_INDEX).contains(index)) {
            return Err(LayoutError::IndexRange);
        }
        if chains > Self::MAX_CHAINS {
            return Err(LayoutError::TooManyAntennas(rx, tx));
        }
        if chains * subcarriers.len() > Self::MAX_VALUES {
            return Err(LayoutError::TooManyValues(chains * subcarriers.len()));
        }
        Ok(Self { subcarriers, spacing_hz, rx, tx })
    }

    /// `count` neighbouring subcarriers around the carrier: -count/2 upwards.
    pub fn centred(count: usize, spacing_hz: Option<f64>, rx: usize, tx: usize) -> Result<Self, LayoutError> {
        let count = i16::try_from(count).map_err(|_| LayoutError::IndexRange)?;
        Self::new((0..count).map(|position| position - count / 2).collect(), spacing_hz, rx, tx)
    }

    pub fn subcarriers(&self) -> &[i16] {
        &self.subcarriers
    }

    /// The distance between index k and k + 1, where the source tells it.
    pub fn spacing_hz(&self) -> Option<f64> {
        self.spacing_hz
    }

    pub fn rx(&self) -> usize {
        self.rx
    }

    pub fn tx(&self) -> usize {
        self.tx
    }

    /// A chain is one pair of a transmit and a receive antenna.
    pub fn chains(&self) -> usize {
        self.rx * self.tx
    }

    pub fn values_per_frame(&self) -> usize {
        self.chains() * self.subcarriers.len()
    }

    fn identity(&self) -> (usize, usize, &[i16]) {
        (self.rx, self.tx, &self.subcarriers)
    }
}

impl TryFrom<UncheckedLayout> for Layout {
    type Error = LayoutError;

    fn try_from(layout: UncheckedLayout) -> Result<Self, LayoutError> {
        Self::new(layout.subcarriers, layout.spacing_hz, layout.rx, layout.tx)
    }
}

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Layout {}

impl Ord for Layout {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for Layout {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, first) = (self.subcarriers.len(), self.subcarriers[0]);
        let last = self.subcarriers[count - 1];
        write!(out, "{count} subcarriers ({first} to {last}) x {} rx x {} tx", self.rx, self.tx)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_shapes_no_radio_has() {
        assert_eq!(Layout::new(vec![], None, 1, 1), Err(LayoutError::Empty));
        assert_eq!(Layout::new(vec![2, 2], None, 1, 1), Err(LayoutError::NotAscending));
        assert_eq!(Layout::new(vec![i16::MIN], None, 1, 1), Err(LayoutError::IndexRange));
        assert_eq!(Layout::centred(8, None, usize::MAX, 2), Err(LayoutError::TooManyAntennas(usize::MAX, 2)));
        assert_eq!(Layout::centred(4096, None, 8, 8), Err(LayoutError::TooManyValues(262_144)));
    }

    #[test]
    fn spacing_is_no_part_of_identity() {
        assert_eq!(Layout::centred(4, Some(312_500.0), 2, 1), Layout::new(vec![-2, -1, 0, 1], None, 2, 1));
        assert_ne!(Layout::centred(4, None, 2, 1), Layout::centred(4, None, 1, 2));
    }
}
