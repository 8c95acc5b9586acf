use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Axes, FormatError};

/// What a file cannot say about itself. The defaults suit nearly every file.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    /// The meaning of each axis of a bare array.
    pub axes: Option<Axes>,
    /// The array to read from a `.mat` or `.npz` file.
    pub variable: Option<String>,
    /// A bare array's subcarriers run 0..N/2-1, -N/2..-1 instead of upwards.
    pub fft_order: bool,
    /// For Nexmon firmware whose packets do not name their chip.
    pub nexmon_chip: Option<NexmonChip>,
    /// Give every frame the file's name as its id, whatever sender it names.
    pub label_by_file_name: bool,
    /// Keep null and junk bins, in stored order and numbered from 0, with one frame per Nexmon packet.
    /// This is for comparing with other readers, never for authentication.
    pub raw: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum NexmonChip {
    Bcm4339,
    Bcm43455c0,
    Bcm4358,
    Bcm4366c0,
}

impl FromStr for NexmonChip {
    type Err = FormatError;

    fn from_str(name: &str) -> Result<Self, FormatError> {
        match name.trim().to_ascii_lowercase().trim_start_matches("bcm") {
            "4339" => Ok(Self::Bcm4339),
            "43455c0" => Ok(Self::Bcm43455c0),
            "4358" => Ok(Self::Bcm4358),
            "4366c0" => Ok(Self::Bcm4366c0),
            _ => Err(FormatError::BadOption(format!("{name:?} is not one of 4339, 43455c0, 4358 and 4366c0"))),
        }
    }
}
