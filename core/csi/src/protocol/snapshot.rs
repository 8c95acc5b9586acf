//! Everything the Live view draws, ready to draw.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Alert, DeviceState, Phase, Reason, Response, Settings, SourceStatus};
use crate::DeviceId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub judge: Judge,
    pub phase: Phase,
    pub settings: Settings,
    pub devices: Vec<DeviceView>,
    /// Beyond those listed.
    pub more_devices: usize,
    pub waterfall: Option<Waterfall>,
    /// Newest first.
    pub alerts: Vec<Alert>,
    pub move_unsettled: bool,
    /// Whether the engine has every device's frames, as a change of settings needs.
    pub can_relearn: bool,
    pub sources: Vec<SourceStatus>,
    pub frames_per_second: f32,
    /// Frames that never reached the engine, because something could not keep up.
    pub dropped: u64,
    /// While a recording is made.
    pub frames_recorded: Option<u64>,
}

/// What the user wants to see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Look {
    /// This device's waterfall.
    At(DeviceId),
    /// The ids that hold this text.
    For(String),
}

/// The side that holds the model and gives the verdicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Judge {
    #[default]
    Page,
    Agent {
        page_has_model: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeviceView {
    pub id: DeviceId,
    pub state: DeviceState,
    pub heard: u64,
    /// Over the latest frames judged by their channel.
    pub accept_rate: Option<f32>,
    pub last_reason: Option<Reason>,
    pub tally: Tally,
    pub response: Response,
    /// The count of each verdict in each of the last [`TIMELINE_BUCKETS`], oldest first.
    pub timeline: Vec<[u32; 4]>,
}

pub const TIMELINE_BUCKETS: usize = 120;
pub const TIMELINE_BUCKET_S: f64 = 0.25;

/// Verdicts on an enrolled id since the last training, set against what the source staged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub own: u64,
    pub own_accepted: u64,
    pub spoofed: u64,
    pub spoofed_refused: u64,
}

/// One device's latest frames, as columns from old to new.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waterfall {
    pub id: DeviceId,
    pub layout: String,
    pub chains: usize,
    pub rows: usize,
    /// `[column][row]`, spanning [`WATERFALL_DB`].
    pub levels: ByteBuf,
    /// Each column's `Verdict`, as its position in `Verdict::ALL`.
    pub verdicts: ByteBuf,
}

pub const WATERFALL_COLUMNS: usize = 300;
pub const WATERFALL_DB: [f32; 2] = [-20.0, 8.0];
