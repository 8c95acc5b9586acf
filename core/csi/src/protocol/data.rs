//! The Data view's messages. The files themselves go to a worker as browser objects, ahead of these.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::Waterfall;
use crate::DeviceId;

/// What a file cannot say about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReadSettings {
    pub label_by_file: bool,
    pub fft_order: bool,
    pub axes: Option<String>,
    pub variable: Option<String>,
    /// For Nexmon firmware that does not name its chip.
    pub nexmon_chip: Option<String>,
    pub raw_iq: Option<RawIq>,
    pub receiver: IqReceiver,
}

/// What to look for in IQ samples.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum IqReceiver {
    /// Wi-Fi, and the sounder at the recording's rate.
    #[default]
    Any,
    Wifi,
    Sounder {
        sample_rate_hz: f64,
        /// As the command line names it.
        estimator: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RawIq {
    /// As SigMF names it.
    pub datatype: String,
    pub sample_rate_hz: f64,
    pub channels: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DataRequest {
    Open(ReadSettings),
    /// `column` is a position in the device's waterfall.
    Show {
        id: DeviceId,
        column: usize,
    },
    /// `layout` is a position in [`Overview::layouts`].
    Export {
        layout: usize,
        csv: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DataReply {
    /// The share of the bytes read so far.
    Progress(f32),
    Overview(Overview),
    Detail(Detail),
    File {
        name: String,
        bytes: ByteBuf,
    },
    Error(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub files: Vec<FileReport>,
    /// With their numbers of frames.
    pub layouts: Vec<(String, u64)>,
    /// The busiest, each with its frames, rate and gaps in words.
    pub devices: Vec<(DeviceId, String)>,
    pub more_devices: usize,
    pub unusable_frames: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileReport {
    pub name: String,
    pub format: String,
    pub frames: u64,
    pub skipped: Vec<(String, u64)>,
    pub notes: Vec<String>,
    /// Why reading stopped early. The frames before it count.
    pub error: Option<String>,
    /// Settings to choose from, by name, where the file is ambiguous.
    pub choices: Vec<(String, ReadSettings)>,
}

/// One line for each of the first chains.
pub type Lines = Vec<Vec<(f64, f64)>>;

/// One device over the whole capture, and one of its frames.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    /// Every `stride`th frame.
    pub waterfall: Waterfall,
    pub stride: u64,
    pub time_s: f64,
    pub amplitude_db: Lines,
    /// After alignment, since a raw frame's phase is mostly the radio's.
    pub phase_rad: Lines,
    pub delay_profile_db: Lines,
    /// Delays are in ns where the subcarrier spacing is known, and else in units of 1/bandwidth.
    pub delay_in_ns: bool,
}
