//! What a capture holds, gathered frame by frame in bounded memory.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use tlpha_csi::{DeviceId, Frame, Layout};

use crate::limits::{MAX_DEVICES, MAX_LAYOUTS};

/// A longer silence counts as a gap.
pub const GAP_S: f64 = 1.0;

/// The pace of a run of frames.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub frames: u64,
    /// The sum of the forward steps in time.
    pub duration_s: f64,
    pub gaps: u64,
    pub longest_step_s: f64,
    /// Steps back in time, each a gap of unknown length.
    pub restarts: u64,
    forward_steps: u64,
    last_time_s: Option<f64>,
}

impl Timing {
    fn add(&mut self, time_s: f64) {
        self.frames += 1;
        if !time_s.is_finite() {
            return;
        }
        match self.last_time_s.replace(time_s).map(|last_time_s| time_s - last_time_s) {
            Some(step_s) if step_s >= 0.0 && (self.duration_s + step_s).is_finite() => {
                self.forward_steps += 1;
                self.duration_s += step_s;
                self.gaps += u64::from(step_s > GAP_S);
                self.longest_step_s = self.longest_step_s.max(step_s);
            }
            Some(_) => self.restarts += 1,
            None => {}
        }
    }

    /// The mean rate, gaps included. There is none if time never advances.
    pub fn rate_hz(&self) -> Option<f64> {
        (self.duration_s > 0.0).then(|| self.forward_steps as f64 / self.duration_s)
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} frames", self.frames)?;
        match self.rate_hz() {
            Some(rate_hz) => write!(out, " in {:.2} s, {rate_hz:.2} a second", self.duration_s)?,
            None if self.frames > 1 => write!(out, ", whose times never advance")?,
            None => {}
        }
        if self.gaps > 0 {
            write!(out, "; gaps over {GAP_S} s: {}, the longest {:.2} s", self.gaps, self.longest_step_s)?;
        }
        if self.restarts > 0 {
            write!(out, "; steps back in time: {}", self.restarts)?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceSummary {
    pub timing: Timing,
    /// Frames by position in [`Summary::layouts`].
    pub frames_by_layout: BTreeMap<usize, u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayoutSummary {
    pub layout: Arc<Layout>,
    pub frames: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub timing: Timing,
    /// Frames with NaN, infinite or only zero values.
    pub unusable_frames: u64,
    pub devices: BTreeMap<DeviceId, DeviceSummary>,
    /// In order of first appearance.
    pub layouts: Vec<LayoutSummary>,
    /// Frames whose device or layout came after the lists were full.
    pub unlisted_frames: u64,
}

impl Summary {
    pub fn add(&mut self, frame: &Frame) {
        self.timing.add(frame.time_s);
        self.unusable_frames += u64::from(!frame.is_usable());
        let place = self.layouts.iter().position(|known| known.layout == frame.layout).unwrap_or(self.layouts.len());
        if place == MAX_LAYOUTS {
            self.unlisted_frames += 1;
            return;
        }
        if place == self.layouts.len() {
            self.layouts.push(LayoutSummary { layout: frame.layout.clone(), frames: 0 });
        }
        self.layouts[place].frames += 1;
        if self.devices.len() == MAX_DEVICES && !self.devices.contains_key(&frame.id) {
            self.unlisted_frames += 1;
            return;
        }
        let device = self.devices.entry(frame.id.clone()).or_default();
        device.timing.add(frame.time_s);
        *device.frames_by_layout.entry(place).or_default() += 1;
    }
}

/// Several lines for a terminal. Ids are untrusted, so control characters in them are escaped.
impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.timing)?;
        if self.unusable_frames > 0 {
            writeln!(out, "unusable frames (NaN, infinite or all zero): {}", self.unusable_frames)?;
        }
        writeln!(out, "layouts: {}", self.layouts.len())?;
        for LayoutSummary { layout, frames } in &self.layouts {
            writeln!(out, "  {layout}: {frames} frames")?;
        }
        writeln!(out, "devices: {}", self.devices.len())?;
        for (id, device) in &self.devices {
            writeln!(out, "  {}: {}", id.as_str().escape_debug(), device.timing)?;
        }
        if self.unlisted_frames > 0 {
            writeln!(out, "frames of further devices or layouts: {}", self.unlisted_frames)?;
        }
        Ok(())
    }
}
