//! What every live source measures: its pace, its silence and its time.

use std::{
    collections::VecDeque,
    fmt::Display,
    sync::LazyLock,
    time::{Duration, Instant},
};

use tlpha_core::protocol::Reading;

const RATE_WINDOW: Duration = Duration::from_secs(2);
/// After this long without a frame, a source says what to check.
const SILENCE: Duration = Duration::from_secs(3);

pub fn reading(name: &str, value: impl Display) -> Reading {
    Reading { name: name.into(), value: value.to_string(), bad: false }
}

/// A count that should stay at zero.
pub fn fault(name: &str, count: u64) -> Reading {
    Reading { bad: count > 0, ..reading(name, count) }
}

pub struct Meter {
    frames: u64,
    /// The count at each recent poll, oldest first.
    recent: VecDeque<(Instant, u64)>,
    last_frame: Instant,
}

impl Meter {
    pub fn new() -> Self {
        Self { frames: 0, recent: [(Instant::now(), 0)].into(), last_frame: Instant::now() }
    }

    /// Call it at every poll, with or without frames.
    pub fn count(&mut self, frames: usize) {
        let now = Instant::now();
        self.frames += frames as u64;
        if frames > 0 {
            self.last_frame = now;
        }
        self.recent.push_back((now, self.frames));
        while self.recent.get(1).is_some_and(|&(then, _)| now - then > RATE_WINDOW) {
            self.recent.pop_front();
        }
    }

    pub fn is_silent(&self) -> bool {
        self.last_frame.elapsed() > SILENCE
    }

    pub fn readings(&self) -> Vec<Reading> {
        let (then, frames_then) = self.recent[0];
        let rate_hz = (self.frames - frames_then) as f64 / then.elapsed().as_secs_f64().max(1e-3);
        vec![reading("Frames a second", format!("{rate_hz:.1}")), reading("Frames", self.frames)]
    }
}

/// The agent's own time, which all live sources share.
pub fn now_s() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_secs_f64()
}

/// Moves a stream's times onto the agent's clock and keeps their differences, so that sources can be recorded together.
#[derive(Default)]
pub struct StreamClock {
    offset_s: f64,
    last_s: Option<f64>,
}

impl StreamClock {
    /// A backward step means that the sender has restarted, and only the agent knows how long that took.
    pub fn place(&mut self, stream_s: f64) -> f64 {
        if !stream_s.is_finite() {
            return now_s();
        }
        if self.last_s.replace(stream_s).is_none_or(|last_s| stream_s < last_s) {
            self.offset_s = now_s() - stream_s;
        }
        stream_s + self.offset_s
    }
}
