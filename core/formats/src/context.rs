//! What every reader shares: options, the report, and the layouts and ids seen so far.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use tlpha_csi::{ASSUMED_FRAME_RATE_HZ, DeviceId, Frame, Layout};

use crate::{FormatError, ReadOptions, limits::MAX_LAYOUTS};

pub(crate) const CUT_OFF: &str = "cut-off record";
pub(crate) const DAMAGED: &str = "stretch of damaged or unknown bytes";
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

    pub(crate) fn note_assumed_rate(&mut self) {
        self.note(&format!("the file has no times, so {ASSUMED_FRAME_RATE_HZ} frames a second is assumed"));
    }
}

pub(crate) struct Context {
    pub options: ReadOptions,
    pub report: Report,
    /// The id of frames that have none of their own.
    pub file_id: DeviceId,
    layouts: BTreeSet<Arc<Layout>>,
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
            layouts: BTreeSet::new(),
            last_layout: None,
            last_mac: None,
        }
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
            && (last.rx(), last.tx(), last.subcarriers()) == (rx, tx, subcarriers)
        {
            return Ok(last.clone());
        }
        let wanted = Layout::new(subcarriers.to_vec(), spacing_hz, rx, tx)?;
        let layout = match self.layouts.get(&wanted) {
            Some(known) => known.clone(),
            None => {
                FormatError::check_limit("the number of layouts", self.layouts.len() as u64 + 1, MAX_LAYOUTS as u64)?;
                let layout = Arc::new(wanted);
                self.layouts.insert(layout.clone());
                layout
            }
        };
        Ok(self.last_layout.insert(layout).clone())
    }

    pub fn mac_id(&mut self, mac: [u8; 6]) -> DeviceId {
        match &self.last_mac {
            Some((last, id)) if *last == mac => id.clone(),
            _ => self.last_mac.insert((mac, DeviceId::from_mac(mac))).1.clone(),
        }
    }

    /// An id given as text: a MAC address in its one spelling, the file's name for an empty one.
    pub fn text_id(&mut self, text: &str) -> DeviceId {
        match parse_mac(text.as_bytes()) {
            Some(mac) => self.mac_id(mac),
            None if text.is_empty() => self.file_id.clone(),
            None => text.into(),
        }
    }
}

/// Six hexadecimal pairs, between colons or hyphens.
pub(crate) fn parse_mac(text: &[u8]) -> Option<[u8; 6]> {
    let text: &[u8; 17] = text.try_into().ok()?;
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut mac = [0; 6];
    for (byte, group) in mac.iter_mut().zip(text.chunks(3)) {
        if !matches!(group.get(2), None | Some(b':' | b'-')) {
            return None;
        }
        *byte = (digit(group[0])? * 16 + digit(group[1])?) as u8;
    }
    Some(mac)
}

/// The layout that every one of `frames` has, for the formats that hold only one.
pub(crate) fn common_layout(frames: &[Frame]) -> Result<&Layout, FormatError> {
    let layout = &frames.first().ok_or(FormatError::Unwritable("there are none"))?.layout;
    if frames.iter().any(|frame| frame.layout != *layout || frame.values.len() != layout.values_per_frame()) {
        return Err(FormatError::Unwritable("one file holds frames of one layout"));
    }
    Ok(layout)
}
