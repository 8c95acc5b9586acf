//! Algorithm 1's record of one device's trusted frames.

use std::{collections::BTreeMap, sync::Arc};

use tlpha_csi::{
    Frame, Layout, UpperLayer,
    protocol::{DeviceState, Window},
};

/// A device that keeps changing its layout cannot fill memory with more windows than this.
pub const MOST_LAYOUTS: usize = 8;
/// Real time without a trusted frame, after which the others are learned without this device.
const PATIENCE_S: f64 = 30.0;

pub struct Collection {
    window: Window,
    layouts: BTreeMap<Arc<Layout>, Vec<Frame>>,
    /// The device has shown that it sends tags, so a frame without one is somebody else's.
    tagged: bool,
    silent_s: f64,
}

impl Collection {
    pub fn new(window: Window) -> Self {
        Self { window, layouts: BTreeMap::new(), tagged: false, silent_s: 0.0 }
    }

    /// Keeps the frame if it is trusted and due. Returns whether that completed the collection.
    pub fn offer(&mut self, frame: &Frame) -> bool {
        if frame.upper == UpperLayer::Verified && !self.tagged {
            self.tagged = true;
            self.layouts.clear();
        }
        let trusted = match frame.upper {
            UpperLayer::Verified | UpperLayer::Vouched => true,
            UpperLayer::Absent => !self.tagged,
            UpperLayer::Failed => false,
        };
        let has_room = self.layouts.len() < MOST_LAYOUTS || self.layouts.contains_key(&frame.layout);
        if !trusted || !has_room || self.is_complete() || !frame.is_usable() {
            return false;
        }
        self.silent_s = 0.0;
        let spacing_s = self.window.spread_s / f64::from(self.window.frames - 1);
        let frames = self.layouts.entry(frame.layout.clone()).or_default();
        // A backward step is a gap of unknown length, and so counts as long enough.
        if frames.last().is_none_or(|last| !(0.0..spacing_s).contains(&(frame.time_s - last.time_s))) {
            frames.push(frame.clone());
        }
        self.is_complete()
    }

    /// In the commonest layout.
    fn count(&self) -> u32 {
        self.layouts.values().map(|frames| frames.len() as u32).max().unwrap_or(0)
    }

    pub fn is_complete(&self) -> bool {
        self.count() >= self.window.frames
    }

    pub fn pass_time(&mut self, elapsed_s: f64) {
        self.silent_s += elapsed_s;
    }

    pub fn is_stalled(&self) -> bool {
        self.silent_s > PATIENCE_S
    }

    pub fn is_enough(&self) -> bool {
        self.count() >= Window::FEWEST_FRAMES
    }

    pub fn state(&self) -> DeviceState {
        DeviceState::Collecting { have: self.count(), want: self.window.frames }
    }

    pub fn into_frames(self) -> Vec<Frame> {
        self.layouts.into_values().flatten().collect()
    }
}
