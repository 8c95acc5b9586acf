//! Notices a device whose tags verify but whose channel has changed, and keeps the way back.
//!
//! A tag proves the bytes and not the channel: a burst can be jammed and relayed. So learning such a
//! device anew always comes with an alert, and can be undone.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use tlpha_auth::Model;
use tlpha_csi::{DeviceId, Frame, UpperLayer, protocol::Judgement};

/// The δ for learning a device anew.
const FRAMES_TO_RELEARN: usize = 100;
/// An accepted frame cancels this many refused ones, so only a device refused most of the time gets there.
const CANCELLED_BY_ACCEPT: usize = 2;

#[derive(Default)]
pub struct Moves {
    refused: BTreeMap<DeviceId, VecDeque<Frame>>,
    /// The operator took a move of these back. Only an enrolment teaches them again.
    distrusted: BTreeSet<DeviceId>,
    before: Option<Before>,
}

/// How things stood before the first move that is not settled yet.
pub struct Before {
    pub model: Vec<u8>,
    /// Of the devices that moved.
    pub lessons: BTreeMap<DeviceId, Option<Vec<Frame>>>,
    pub enrolled_since: BTreeSet<DeviceId>,
}

impl Moves {
    /// Returns the frames to learn the device from, once there are enough.
    pub fn observe(&mut self, frame: &Frame, judgement: &Judgement) -> Option<Vec<Frame>> {
        let trusted = matches!(frame.upper, UpperLayer::Verified | UpperLayer::Vouched);
        if !trusted || self.distrusted.contains(&frame.id) {
            return None;
        }
        if judgement.is_accepted() {
            let refused = self.refused.get_mut(&frame.id)?;
            refused.drain(..CANCELLED_BY_ACCEPT.min(refused.len()));
            return None;
        }
        let refused = self.refused.entry(frame.id.clone()).or_default();
        refused.retain(|earlier| earlier.layout == frame.layout);
        refused.extend(frame.is_usable().then(|| frame.clone()));
        if refused.len() < FRAMES_TO_RELEARN {
            return None;
        }
        if tlpha_profile::agree(refused.make_contiguous()) {
            return self.refused.remove(&frame.id).map(Vec::from);
        }
        refused.drain(..FRAMES_TO_RELEARN / 2);
        None
    }

    pub fn note_move(&mut self, id: &DeviceId, old_lesson: Option<Vec<Frame>>, model: &Model) {
        let start = || Before { model: model.to_bytes(), lessons: BTreeMap::new(), enrolled_since: BTreeSet::new() };
        self.before.get_or_insert_with(start).lessons.entry(id.clone()).or_insert(old_lesson);
    }

    pub fn note_enrolment(&mut self, id: &DeviceId) {
        self.distrusted.remove(id);
        self.refused.remove(id);
        if let Some(before) = &mut self.before {
            before.lessons.remove(id);
            before.enrolled_since.insert(id.clone());
        }
    }

    pub fn is_unsettled(&self) -> bool {
        self.before.as_ref().is_some_and(|before| !before.lessons.is_empty())
    }

    /// Returns what to go back to, unless the moves are kept.
    pub fn settle(&mut self, keep: bool) -> Option<Before> {
        let before = self.before.take().filter(|_| !keep)?;
        self.distrusted.extend(before.lessons.keys().cloned());
        Some(before)
    }
}
