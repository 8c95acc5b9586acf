//! What every reader shares: options, the report, and the layouts and ids seen so far.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use tlpha_csi::{ASSUMED_FRAME_RATE_HZ, Complex32, DeviceId, Frame, Layout};

use crate::{
    FormatError, ReadOptions,
    limits::MAX_LAYOUTS,
    mac::{self, Sender},
};

pub(crate) const CUT_OFF: &str = "cut-off record";
pub(crate) const DAMAGED: &str = "stretch of damaged or unknown bytes";
pub(crate) const NO_INDICES: &str =
    "the file has no subcarrier indices, so they are taken as neighbours around the carrier";
pub(crate) const AMPLITUDES_ONLY: &str = "the values are real, so they are taken as amplitudes with no phase";

/// What a reader left out or assumed, up to the last frame it gave.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// Records left out, counted by reason.
    pub skipped: BTreeMap<String, u64>,
    pub notes: Vec<String>,
}

impl Report {
    pub(crate) fn skip(&mut self, reason: &str) {
        self.skip_many(reason, 1);
    }

    pub(crate) fn skip_many(&mut self, reason: &str, count: u64) {
        match self.skipped.get_mut(reason) {
            Some(total) => *total += count,
            None => _ = self.skipped.insert(reason.to_owned(), count),
        }
    }

    pub(crate) fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.to_owned());
        }
    }

    /// The counts as one line, such as `cut-off record (1)`.
    pub fn skipped_text(&self) -> String {
        self.skipped.iter().map(|(reason, count)| format!("{reason} ({count})")).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn note_assumed_rate(&mut self) {
        self.note(&format!("the file has no times, so {ASSUMED_FRAME_RATE_HZ} frames a second is assumed"));
    }
}

pub(crate) struct Context {
    pub options: ReadOptions,
    pub report: Report,
    /// Take it through [`Self::file_id()`].
    pub file_id: DeviceId,
    pub gave_file_id: bool,
    /// Keyed by spacing too: VHT80 and HE20 have the same indices.
    layouts: BTreeMap<(Layout, Option<u64>), Arc<Layout>>,
    last_layout: Option<Arc<Layout>>,
    last_mac: Option<([u8; 6], DeviceId)>,
}

impl Context {
    pub fn new(file_name: &str, options: &ReadOptions) -> Self {
        let name = file_name.rsplit(['/', '\\']).next().unwrap_or_default();
        let stem = name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty()).unwrap_or(name);
        Self {
            options: options.clone(),
            report: Report::default(),
            file_id: stem.into(),
            gave_file_id: false,
            layouts: BTreeMap::new(),
            last_layout: None,
            last_mac: None,
        }
    }

    /// The id of a frame that has none of its own.
    pub fn file_id(&mut self) -> DeviceId {
        self.gave_file_id = true;
        self.file_id.clone()
    }

    /// The one shared layout with these subcarriers and antennas.
    pub fn layout(
        &mut self,
        subcarriers: &[i16],
        spacing_hz: Option<f64>,
        rx: usize,
        tx: usize,
    ) -> Result<Arc<Layout>, FormatError> {
        if let Some(last) = &self.last_layout
            && (last.rx(), last.tx(), last.spacing_hz(), last.subcarriers()) == (rx, tx, spacing_hz, subcarriers)
        {
            return Ok(last.clone());
        }
        let wanted = (Layout::new(subcarriers.to_vec(), spacing_hz, rx, tx)?, spacing_hz.map(f64::to_bits));
        let layout = match self.layouts.get(&wanted) {
            Some(known) => known.clone(),
            None => {
                FormatError::check_limit("the number of layouts", self.layouts.len() as u64 + 1, MAX_LAYOUTS as u64)?;
                let layout = Arc::new(wanted.0.clone());
                self.layouts.insert(wanted, layout.clone());
                layout
            }
        };
        Ok(self.last_layout.insert(layout).clone())
    }

    /// A frame claimed by `sender`, or else by the file.
    pub fn frame(&mut self, time_s: f64, sender: Option<Sender>, layout: Arc<Layout>, values: Vec<Complex32>) -> Frame {
        let id = match sender {
            Some(sender) => self.mac_id(sender.mac),
            None => self.file_id(),
        };
        let sequence = sender.and_then(|sender| sender.sequence).map(u64::from);
        Frame { sequence, ..Frame::new(time_s, id, layout, values) }
    }

    pub fn mac_id(&mut self, mac: [u8; 6]) -> DeviceId {
        match &self.last_mac {
            Some((last, id)) if *last == mac => id.clone(),
            _ => self.last_mac.insert((mac, DeviceId::from_mac(mac))).1.clone(),
        }
    }

    /// An id given as text: a MAC address in its one spelling, the file's name for an empty one.
    pub fn text_id(&mut self, text: &str) -> DeviceId {
        match mac::parse(text.as_bytes()) {
            Some(mac) => self.mac_id(mac),
            None if text.is_empty() => self.file_id(),
            None => text.into(),
        }
    }
}

/// The layout that every one of `frames` has, for the formats that hold only one.
pub(crate) fn common_layout(frames: &[Frame]) -> Result<&Layout, FormatError> {
    let layout = &frames.first().ok_or(FormatError::Unwritable("there are none"))?.layout;
    if frames.iter().any(|frame| frame.layout != *layout || frame.values.len() != layout.values_per_frame()) {
        return Err(FormatError::Unwritable("one file holds frames of one layout"));
    }
    Ok(layout)
}
