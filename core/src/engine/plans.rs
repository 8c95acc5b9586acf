//! The engine's transitions: what is to be learned next, the job that is out, and taking its result.

use std::collections::{BTreeSet, VecDeque};

use tlpha_auth::Model;
use tlpha_csi::{
    DeviceId, Frame,
    protocol::{Arrival, Batch, Event, Job, Outcome},
};

use super::{Engine, EngineError, State, collection::Collection};

/// Frames heard during a training are kept up to this many values, for the new model to catch up on.
const BACKLOG_VALUES: usize = 2_000_000;

/// What a job is to learn. Nothing at all means only that a device has left.
#[derive(Default)]
pub struct Plan {
    /// Learned anew from their lessons.
    pub ids: BTreeSet<DeviceId>,
    /// These keep what is known of them, and gain the other layouts of their lessons.
    pub extended: BTreeSet<DeviceId>,
    pub from_scratch: bool,
}

impl Plan {
    pub fn of(ids: impl IntoIterator<Item = DeviceId>) -> Self {
        Self { ids: ids.into_iter().collect(), ..Self::default() }
    }

    pub fn devices(&self) -> impl Iterator<Item = &DeviceId> {
        self.ids.union(&self.extended)
    }

    pub fn leave_out(&mut self, id: &DeviceId) {
        self.ids.remove(id);
        self.extended.remove(id);
    }
}

/// A job that is out.
pub struct Run {
    job: u64,
    pub plan: Plan,
    backlog: VecDeque<Frame>,
}

impl Run {
    pub fn overhear(&mut self, frame: &Frame) {
        self.backlog.push_back(frame.clone());
        if self.backlog.len() * frame.values.len() > BACKLOG_VALUES {
            self.backlog.pop_front();
        }
    }
}

impl Engine {
    /// Every transition out of a waiting state.
    pub(super) fn advance(&mut self) {
        if self.state.run().is_some() {
            return;
        }
        // Devices are best learned together, but nobody waits for one that has fallen silent.
        if self.collecting.values().all(|collection| collection.is_complete() || collection.is_stalled()) {
            self.plan_collected(Collection::is_complete);
        }
        let has_model = !self.model.is_empty();
        self.next_plan.take_if(|plan| plan.ids.is_empty() && !has_model);
        self.state = match self.next_plan.take_if(|_| !self.held) {
            Some(plan) if plan.from_scratch || !has_model => State::OfflineTraining(self.hand_out(plan)),
            Some(plan) => State::FineTuning(self.hand_out(plan)),
            None if !has_model => State::UpperLayer,
            None if self.collecting.is_empty() && self.next_plan.is_none() => State::Online,
            None => State::Migration,
        };
    }

    /// The job that is out, and the one to come.
    pub(super) fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.state.run().map(|run| &run.plan).into_iter().chain(&self.next_plan)
    }

    pub(super) fn plan(&mut self, more: Plan) {
        let plan = self.next_plan.get_or_insert_default();
        plan.ids.extend(more.ids);
        plan.extended.extend(more.extended);
        plan.from_scratch |= more.from_scratch;
    }

    /// Plans the devices that are `ready`. The others go on collecting.
    pub(super) fn plan_collected(&mut self, ready: fn(&Collection) -> bool) {
        let collected: Vec<_> = self.collecting.extract_if(.., |_, collection| ready(collection)).collect();
        for (id, collection) in collected {
            self.held = false;
            self.moves.note_enrolment(&id);
            self.lessons.insert(id.clone(), collection.into_frames());
            self.plan(Plan::of([id]));
        }
    }

    /// Stops the job that is out, and puts its work back in line. Returns whether there was one.
    pub(super) fn recall_job(&mut self) -> bool {
        let Some(run) = self.take_run() else { return false };
        self.events.push(Event::StopTraining);
        self.plan(run.plan);
        true
    }

    pub(super) fn take_outcome(&mut self, outcome: Outcome) -> Result<(), EngineError> {
        let current = self.state.run().is_some_and(|run| run.job == outcome.job);
        let Some(run) = current.then(|| self.take_run()).flatten() else { return Ok(()) };
        self.events.extend(outcome.warnings.into_iter().map(Event::Warning));
        match outcome.model.map_err(EngineError::Training).and_then(|bytes| Ok(Model::from_bytes(&bytes)?)) {
            Ok(mut model) => {
                if model.settings().method.adapts() {
                    run.backlog.iter().for_each(|frame| _ = model.judge(frame));
                }
                run.plan.devices().for_each(|id| self.alerts.forget(id));
                self.moves.note_trained();
                self.swap_in(model);
                Ok(())
            }
            Err(error) => {
                self.plan(run.plan);
                self.held = true;
                Err(error)
            }
        }
    }

    fn hand_out(&mut self, plan: Plan) -> Run {
        let other_start = if plan.from_scratch { Some(Model::new(self.settings)) } else { self.model_to_go_back_to() };
        let start = other_start.as_ref().unwrap_or(&self.model);
        let extended: Vec<DeviceId> = plan.extended.difference(&plan.ids).cloned().collect();
        let is_new = |frame: &&Frame| plan.ids.contains(&frame.id) || !start.knows(&frame.id, &frame.layout);
        let frames = plan.devices().flat_map(|id| &self.lessons[id]).filter(is_new).cloned().map(Arrival::from);
        let job =
            Job { number: self.jobs + 1, model: start.to_bytes().into(), frames: Batch(frames.collect()), extended };
        self.jobs += 1;
        self.events.push(Event::Train(job));
        Run { job: self.jobs, plan, backlog: VecDeque::new() }
    }

    fn take_run(&mut self) -> Option<Run> {
        match std::mem::take(&mut self.state) {
            State::OfflineTraining(run) | State::FineTuning(run) => Some(run),
            _ => None,
        }
    }
}
