//! What is said of a frame's claim.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::DeviceId;

/// Only `Accept` lets a frame through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Accept,
    Reject,
    Unsure,
    Unenrolled,
}

impl Verdict {
    pub const ALL: [Self; 4] = [Self::Accept, Self::Reject, Self::Unsure, Self::Unenrolled];

    pub fn name(self) -> &'static str {
        ["accept", "reject", "unsure", "unenrolled"][self as usize]
    }
}

/// Why a frame got its verdict. Each reason implies one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    Matches,
    /// F_PHY is 0 for this device, and its tag verified.
    TagVerified,
    Mismatch,
    LooksLike(DeviceId),
    TagFailed,
    MayHaveMoved,
    UnknownLayout,
    UnusableValues,
    BeingEnrolled,
    NotEnrolled,
}

impl Reason {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Matches | Self::TagVerified => Verdict::Accept,
            Self::Mismatch | Self::LooksLike(_) | Self::TagFailed => Verdict::Reject,
            Self::MayHaveMoved | Self::UnknownLayout | Self::UnusableValues => Verdict::Unsure,
            Self::BeingEnrolled | Self::NotEnrolled => Verdict::Unenrolled,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Matches => "the channel matches",
            Self::TagVerified => "the upper layer's tag verified",
            Self::Mismatch => "the channel does not match",
            Self::LooksLike(other) => return write!(out, "the channel looks like that of {other}"),
            Self::TagFailed => "wrong tag or old counter",
            Self::MayHaveMoved => "the channel does not match but the device may have moved",
            Self::UnknownLayout => "the device was not enrolled in this layout",
            Self::UnusableValues => "the values are zero or not finite",
            Self::BeingEnrolled => "the device is being enrolled",
            Self::NotEnrolled => "the id is not enrolled",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub reason: Reason,
    /// Higher is more suspect. Accepted frames score zero or less.
    pub score: f32,
    /// Whether it counts towards an alert. That is every refusal, unless the method knows better.
    pub suspect: bool,
}

impl Judgement {
    /// Methods score within ± this, and a verdict that no method gave sits at the end.
    pub const EXTREME_SCORE: f32 = 1000.0;

    /// Accepts at zero or less, and otherwise gives `refusal`. A score that is not a number never accepts.
    pub fn from_score(score: f32, refusal: Reason) -> Self {
        if !score.is_finite() {
            return Self::unscored(Reason::UnusableValues);
        }
        let reason = if score <= 0.0 { Reason::Matches } else { refusal };
        Self { reason, score: score.clamp(-Self::EXTREME_SCORE, Self::EXTREME_SCORE), suspect: score > 0.0 }
    }

    pub fn unscored(reason: Reason) -> Self {
        let score = if reason.verdict() == Verdict::Accept { -Self::EXTREME_SCORE } else { Self::EXTREME_SCORE };
        Self { reason, score, suspect: score > 0.0 }
    }

    pub fn verdict(&self) -> Verdict {
        self.reason.verdict()
    }

    pub fn is_accepted(&self) -> bool {
        self.verdict() == Verdict::Accept
    }
}
