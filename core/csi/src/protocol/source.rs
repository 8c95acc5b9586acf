//! Where frames come from, and how the page steers that.

use serde::{Deserialize, Serialize};

use super::{Attack, FloorPlan, Position, Sender};
use crate::DeviceId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceStatus {
    pub name: String,
    pub kind: SourceKind,
    /// Why no frames come, and what to check.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SourceKind {
    Simulated(Staging),
    Replayed(Staging),
    Live(LiveStatus),
}

impl SourceStatus {
    pub fn staging(&self) -> Option<&Staging> {
        match &self.kind {
            SourceKind::Simulated(staging) | SourceKind::Replayed(staging) => Some(staging),
            SourceKind::Live(_) => None,
        }
    }
}

/// The state of a source whose time and attackers are the user's to set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Staging {
    pub speed: f64,
    pub paused: bool,
    pub pause_at_s: Option<f64>,
    pub time_s: f64,
    /// How often a replay has started over.
    pub repeats: u32,
    pub devices: Vec<DeviceId>,
    pub attacks: Vec<Attack>,
    pub floor_plan: Option<FloorPlan>,
}

/// The health of a source that hears real devices.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LiveStatus {
    pub readings: Vec<Reading>,
    /// Only a radio that can be tuned has one.
    pub tuning: Option<Tuning>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub name: String,
    /// With its unit.
    pub value: String,
    /// Whether it tells of a fault.
    pub bad: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    pub frequency_hz: f64,
    pub gain_db: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SourceCommand {
    Pause(bool),
    /// Pauses once, when the source's time gets there.
    PauseAt(Option<f64>),
    Speed(f64),
    AddDevice,
    Attack(Attack),
    StopAttack(DeviceId),
    Move(Sender, Position),
    Tune(Tuning),
}
