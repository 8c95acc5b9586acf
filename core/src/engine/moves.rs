//! Notices a device whose tags verify but whose channel has changed, and keeps the way back.
//!
//! A tag proves the bytes and not the channel: a burst can be jammed and relayed. So learning such a
//! device anew always comes with an alert, and can be undone.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use tlpha_auth::Model;
use tlpha_csi::{
    DeviceId, Frame, Layout, UpperLayer,
    protocol::{AlertKind, ByteBuf, DeviceState, Judgement, Reason},
};

use super::{Engine, EngineError, collection::MOST_LAYOUTS, plans::Plan};

/// The δ for learning a device anew.
const FRAMES_TO_RELEARN: usize = 100;
/// An accepted frame cancels this many refused ones, so only a device refused most of the time gets there.
const CANCELLED_BY_ACCEPT: usize = 2;

/// What is serialised outlasts a restart, so its shape is part of the agent's stored state.
#[derive(Default, Serialize, Deserialize)]
pub struct Moves {
    #[serde(skip)]
    refused: BTreeMap<DeviceId, BTreeMap<Arc<Layout>, VecDeque<Frame>>>,
    /// The seconds for which somebody still answers for a device's untagged frames.
    #[serde(skip)]
    vouched: BTreeMap<DeviceId, f64>,
    /// The operator took a move of these back. Only an enrolment teaches them again.
    distrusted: BTreeSet<DeviceId>,
    before: Option<Before>,
}

/// How things stood before the first move that is not settled yet.
#[derive(Default, Serialize, Deserialize)]
struct Before {
    model: ByteBuf,
    moved: BTreeSet<DeviceId>,
    /// What those were learned from before.
    #[serde(skip)]
    lessons: BTreeMap<DeviceId, Vec<Frame>>,
    enrolled_since: BTreeSet<DeviceId>,
    /// The old model is learning those again. It is swapped in only with them, so a crash loses none.
    #[serde(skip)]
    going_back: bool,
}

impl Moves {
    pub fn vouch(&mut self, id: DeviceId, seconds: f64) {
        self.vouched.insert(id, seconds);
    }

    pub fn pass_time(&mut self, elapsed_s: f64) {
        self.vouched.values_mut().for_each(|left_s| *left_s -= elapsed_s);
        self.vouched.retain(|_, left_s| *left_s > 0.0);
    }

    pub fn is_unsettled(&self) -> bool {
        self.before.is_some()
    }

    /// Whether the device's current profile has been disowned, and the old one is not back yet.
    pub fn is_suspended(&self, id: &DeviceId) -> bool {
        self.before.as_ref().is_some_and(|before| before.going_back && before.moved.contains(id))
    }

    pub fn note_enrolment(&mut self, id: &DeviceId) {
        self.note_removal(id);
        self.before.iter_mut().for_each(|before| _ = before.enrolled_since.insert(id.clone()));
    }

    pub fn note_removal(&mut self, id: &DeviceId) {
        self.distrusted.remove(id);
        self.refused.remove(id);
        self.before.iter_mut().for_each(|before| _ = before.moved.remove(id));
        self.before.take_if(|before| before.moved.is_empty());
    }

    pub fn note_trained(&mut self) {
        self.before.take_if(|before| before.going_back);
    }

    /// Returns the frames to learn the device from, once there are enough.
    fn observe(&mut self, frame: &Frame, judgement: &Judgement) -> Option<Vec<Frame>> {
        let trusted = match frame.upper {
            UpperLayer::Verified | UpperLayer::Vouched => true,
            UpperLayer::Absent => self.vouched.contains_key(&frame.id),
            UpperLayer::Failed => false,
        };
        let going_back = self.before.as_ref().is_some_and(|before| before.going_back);
        if !trusted || going_back || self.distrusted.contains(&frame.id) {
            return None;
        }
        if judgement.is_accepted() {
            let refused = self.refused.get_mut(&frame.id)?.get_mut(&frame.layout)?;
            refused.drain(..CANCELLED_BY_ACCEPT.min(refused.len()));
            return None;
        }
        let layouts = self.refused.entry(frame.id.clone()).or_default();
        if layouts.len() > MOST_LAYOUTS {
            layouts.clear();
        }
        let refused = layouts.entry(frame.layout.clone()).or_default();
        refused.extend(frame.is_usable().then(|| frame.clone()));
        if refused.len() < FRAMES_TO_RELEARN {
            return None;
        }
        if tlpha_profile::agree(refused.make_contiguous()) {
            return layouts.remove(&frame.layout).map(Vec::from);
        }
        refused.drain(..FRAMES_TO_RELEARN / 2);
        None
    }
}

impl Engine {
    /// Learns a device anew once enough of its verified frames are refused yet agree with one another.
    pub(super) fn follow_move(&mut self, frame: &Frame, judgement: &Judgement) {
        let (id, frames) = (&frame.id, self.moves.observe(frame, judgement));
        let Some(frames) = frames.filter(|_| self.device_state(id) == DeviceState::Enrolled) else { return };
        self.alerts.raise(AlertKind::MovedOrRelayed, &frames, &self.model);

        let enrolled_since = self.plans().flat_map(|plan| plan.ids.iter().cloned()).collect();
        let start = || Before { model: self.model.to_bytes().into(), enrolled_since, ..Before::default() };
        let before = self.moves.before.get_or_insert_with(start);
        if before.moved.insert(id.clone()) {
            before.lessons.extend(self.lessons.get(id).map(|lesson| (id.clone(), lesson.clone())));
        }
        // A new layout says nothing against the old ones. A changed channel does.
        if judgement.reason == Reason::UnknownLayout {
            self.lessons.entry(id.clone()).or_default().extend(frames);
            self.plan(Plan { extended: [id.clone()].into(), ..Plan::default() });
        } else {
            self.lessons.insert(id.clone(), frames);
            self.plan(Plan::of([id.clone()]));
        }
        self.advance();
    }

    pub(super) fn settle_move(&mut self, keep: bool) -> Result<(), EngineError> {
        self.revision += 1;
        let Some(before) = self.moves.before.as_mut().filter(|before| !before.going_back) else { return Ok(()) };
        if keep {
            self.moves.before = None;
            return Ok(());
        }
        before.enrolled_since.retain(|id| self.model.is_enrolled(id) || self.lessons.contains_key(id));
        let can_relearn = |id| if before.moved.contains(id) { &before.lessons } else { &self.lessons }.contains_key(id);
        if let Some(id) = before.enrolled_since.iter().find(|id| !can_relearn(id)) {
            return Err(EngineError::NoWayBack(id.clone()));
        }
        before.going_back = true;
        let (moved, again) = (before.moved.clone(), Plan::of(before.enrolled_since.clone()));
        self.lessons.retain(|id, _| !moved.contains(id));
        self.lessons.append(&mut before.lessons);

        self.recall_job();
        self.held = false;
        moved.iter().for_each(|id| self.next_plan.get_or_insert_default().leave_out(id));
        self.moves.distrusted.extend(moved);
        if let Some(model) = self.model_to_go_back_to().filter(|_| again.ids.is_empty()) {
            self.moves.before = None;
            self.swap_in(model);
        }
        self.plan(again);
        Ok(())
    }

    /// While going back: the old model, less the devices that have left or been enrolled anew since.
    pub(super) fn model_to_go_back_to(&self) -> Option<Model> {
        let before = self.moves.before.as_ref().filter(|before| before.going_back)?;
        let mut model = Model::from_bytes(&before.model).ok()?;
        for id in model.devices().iter().filter(|id| !self.model.is_enrolled(id) || before.enrolled_since.contains(id))
        {
            model.remove(id);
        }
        Some(model)
    }
}
