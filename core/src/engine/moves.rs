//! Notices a device whose tags verify but whose channel has changed, and keeps the way back.
//!
//! A tag proves the bytes and not the channel: a burst can be jammed and relayed. So learning such a
//! device anew always comes with an alert, and can be undone.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use tlpha_auth::Model;
use tlpha_csi::{
    DeviceId, Frame, UpperLayer,
    protocol::{AlertKind, ByteBuf, DeviceState, Judgement},
};

use super::{Engine, EngineError, Plan};

/// The δ for learning a device anew.
const FRAMES_TO_RELEARN: usize = 100;
/// An accepted frame cancels this many refused ones, so only a device refused most of the time gets there.
const CANCELLED_BY_ACCEPT: usize = 2;

/// What is serialised outlasts a restart, so its shape is part of the agent's stored state.
#[derive(Default, Serialize, Deserialize)]
pub struct Moves {
    #[serde(skip)]
    refused: BTreeMap<DeviceId, VecDeque<Frame>>,
    /// The seconds for which somebody still answers for a device's untagged frames.
    #[serde(skip)]
    vouched: BTreeMap<DeviceId, f64>,
    /// The operator took a move of these back. Only an enrolment teaches them again.
    distrusted: BTreeSet<DeviceId>,
    before: Option<Before>,
}

/// How things stood before the first move that is not settled yet.
#[derive(Default, Serialize, Deserialize)]
pub struct Before {
    pub model: ByteBuf,
    pub moved: BTreeSet<DeviceId>,
    /// What those were learned from before.
    #[serde(skip)]
    pub lessons: BTreeMap<DeviceId, Vec<Frame>>,
    pub enrolled_since: BTreeSet<DeviceId>,
}

impl Moves {
    /// Returns the frames to learn the device from, once there are enough.
    pub fn observe(&mut self, frame: &Frame, judgement: &Judgement) -> Option<Vec<Frame>> {
        let trusted = match frame.upper {
            UpperLayer::Verified | UpperLayer::Vouched => true,
            UpperLayer::Absent => self.vouched.contains_key(&frame.id),
            UpperLayer::Failed => false,
        };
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
        let before = self.before.get_or_insert_with(|| Before { model: model.to_bytes().into(), ..Before::default() });
        if before.moved.insert(id.clone()) {
            before.lessons.extend(old_lesson.map(|frames| (id.clone(), frames)));
        }
    }

    pub fn vouch(&mut self, id: DeviceId, seconds: f64) {
        self.vouched.insert(id, seconds);
    }

    pub fn pass_time(&mut self, elapsed_s: f64) {
        self.vouched.values_mut().for_each(|left_s| *left_s -= elapsed_s);
        self.vouched.retain(|_, left_s| *left_s > 0.0);
    }

    pub fn note_enrolment(&mut self, id: &DeviceId) {
        self.distrusted.remove(id);
        self.refused.remove(id);
        if let Some(before) = &mut self.before {
            before.moved.remove(id);
            before.enrolled_since.insert(id.clone());
        }
    }

    pub fn is_unsettled(&self) -> bool {
        self.before.as_ref().is_some_and(|before| !before.moved.is_empty())
    }

    /// The devices that going back would have to learn again.
    pub fn enrolled_since(&self) -> impl Iterator<Item = &DeviceId> {
        self.before.iter().flat_map(|before| &before.enrolled_since)
    }

    /// Returns what to go back to, unless the moves are kept.
    pub fn settle(&mut self, keep: bool) -> Option<Before> {
        let before = self.before.take().filter(|_| !keep)?;
        self.distrusted.extend(before.moved.iter().cloned());
        Some(before)
    }
}

impl Engine {
    /// Learns a device anew once enough of its verified frames are refused yet agree with one another.
    pub(super) fn follow_move(&mut self, frame: &Frame, judgement: &Judgement) {
        if let Some(frames) = self.moves.observe(frame, judgement)
            && self.device_state(&frame.id) == DeviceState::Enrolled
        {
            self.alerts.raise(AlertKind::MovedOrRelayed, &frames, &self.model);
            let old_lesson = self.plan_lesson(frame.id.clone(), frames);
            self.moves.note_move(&frame.id, old_lesson, &self.model);
            self.advance();
        }
    }

    pub(super) fn settle_move(&mut self, keep: bool) -> Result<(), EngineError> {
        let lost = |id: &&DeviceId| !keep && self.model.is_enrolled(id) && !self.lessons.contains_key(*id);
        if let Some(id) = self.moves.enrolled_since().find(lost) {
            return Err(EngineError::NoWayBack(id.clone()));
        }
        self.revision += 1;
        let Some(mut before) = self.moves.settle(keep) else { return Ok(()) };
        self.recall_job();
        let (mut model, current) = (Model::from_bytes(&before.model)?, self.devices());
        model.devices().difference(&current).for_each(|id| model.remove(id));
        for id in before.moved.intersection(&current) {
            self.next_plan.get_or_insert_default().ids.remove(id);
            self.lessons.remove(id);
            self.lessons.extend(before.lessons.remove_entry(id));
        }
        let ids = before.enrolled_since.into_iter().filter(|id| self.lessons.contains_key(id)).collect();
        self.plan(Plan { ids, from_scratch: false });
        self.swap_in(model);
        Ok(())
    }
}
