//! What the engine is told, and what it says back.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Batch, OutOfRange, Settings, check_range};
use crate::DeviceId;

/// Where TL-PHA's life cycle stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// Algorithm 1. F_PHY = 0: there is no model, and only the upper layer lets a frame through.
    #[default]
    UpperLayer,
    /// Algorithms 2, 5 and 6.
    OfflineTraining,
    /// Algorithm 3, while it collects δ frames of each new device.
    Migration,
    /// Algorithm 3, once the set of devices has changed.
    FineTuning,
    /// Algorithm 4. F_PHY = 1.
    Online,
}

/// Which frames of a device to learn from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Window {
    /// The paper's δ.
    pub frames: u32,
    /// The frames are spaced out to cover at least this long. A few frames from one burst show only one moment.
    pub spread_s: f64,
}

impl Window {
    /// The least that the TL-PHA paper allows.
    pub const FEWEST_FRAMES: u32 = 3;

    pub fn check(&self) -> Result<(), OutOfRange> {
        check_range("the number of frames to enrol from", self.frames, Self::FEWEST_FRAMES.into(), 10_000.0)?;
        check_range("the time to spread them over, in seconds", self.spread_s, 0.0, 86_400.0)
    }
}

impl Default for Window {
    fn default() -> Self {
        Self { frames: 200, spread_s: 0.0 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    /// Takes these settings, and learns the enrolled devices anew with them.
    Configure(Settings),
    /// Learns devices from their next frames. Where those carry tags, only verified ones count;
    /// where they do not, whoever sends this vouches for them.
    Enroll {
        ids: Vec<DeviceId>,
        window: Window,
    },
    /// Learns from the frames collected so far.
    LearnNow,
    /// Stops the training. Its frames are kept for `LearnNow`.
    Cancel,
    Remove(DeviceId),
    /// Answers a "moved or relayed" alert: keep the new profiles, or go back to the old ones.
    SettleMove {
        keep: bool,
    },
    /// An outside authenticator answers for this id's frames for a while, as a verified tag would.
    Vouch {
        id: DeviceId,
        seconds: f64,
    },
    Review {
        alert: u64,
        review: Review,
    },
    /// Forgets every device.
    Reset,
    LoadModel(ByteBuf),
    SaveModel,
    Trained(Outcome),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// Run this beside the engine, in place of any earlier job, and answer with `Command::Trained`.
    Train(Job),
    StopTraining,
    Model(ByteBuf),
    Recording(ByteBuf),
    /// One has started, ended or been reviewed.
    Alert(Box<Alert>),
    Warning(String),
    Error(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub number: u64,
    /// The model file to start from.
    pub model: ByteBuf,
    pub frames: Batch,
    /// Devices that keep their other layouts.
    pub extended: Vec<DeviceId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub job: u64,
    /// The new model file, or why there is none.
    pub model: Result<ByteBuf, String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// From 0 to 1.
    pub done: f32,
    /// Only networks have one.
    pub fit: Option<Fit>,
}

impl Progress {
    pub fn seconds_left(&self, elapsed_s: f32) -> f32 {
        elapsed_s * (1.0 - self.done) / self.done.max(f32::EPSILON)
    }
}

/// How well a network fits its training frames, as means over the epoch so far.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    /// Counted from 1, with the share of the current one.
    pub epoch: f32,
    pub loss: f32,
    pub accuracy: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeviceState {
    Heard,
    Collecting { have: u32, want: u32 },
    Learning,
    Enrolled,
}

/// The operator's word on an alert.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Review {
    Confirmed,
    Dismissed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AlertKind {
    /// Many frames under this id were refused.
    Spoofing,
    /// Frames with good tags came by a new channel, and the profile was learned anew from them.
    MovedOrRelayed,
    /// The profile has followed the channel far from what was enrolled.
    Drifted,
}

/// One incident.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub number: u64,
    pub id: DeviceId,
    pub kind: AlertKind,
    /// By the judging side's clock. The other times are the source's.
    pub raised_unix_s: f64,
    pub start_s: f64,
    /// Of the latest frame that belongs to it.
    pub end_s: f64,
    pub open: bool,
    pub frames: u64,
    pub review: Option<Review>,
    pub expected: Response,
    pub observed: Response,
}

/// Amplitudes in dB about the chain's mean, `[chain][subcarrier]`, thinned for drawing.
pub type Response = Vec<Vec<f32>>;
