//! TL-PHA's Algorithms 1 to 6 as one state machine: commands and frames in, verdicts and events out.
//!
//! ```text
//! UpperLayer --δ frames each--> OfflineTraining --> Online --enrol--> Migration --δ frames--> FineTuning
//!                                                   ^    \--remove---------------------------^    |
//!                                                   \---------------------------------------------/
//! ```
//!
//! The engine never trains. It hands out a [`Job`], goes on judging with the model it has, and swaps the result in.

mod alerts;
mod collection;
mod job;
mod moves;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub use alerts::ALERTS_KEPT;
pub use job::run_job;
use tlpha_auth::{AuthError, Model};
use tlpha_csi::{
    DeviceId, Frame, UpperLayer,
    protocol::{
        Alert, Arrival, Batch, Command, DeviceState, Event, Job, Judgement, MalformedMessage, OutOfRange, Outcome,
        Phase, Reason, Settings, Window, check_range, decode, encode,
    },
};

use self::{alerts::Alerts, collection::Collection, moves::Moves};

/// Frames heard during a training are kept up to this many values, for the new model to catch up on.
const BACKLOG_VALUES: usize = 2_000_000;

#[derive(Debug, thiserror::Error)]
enum EngineError {
    #[error(transparent)]
    Setting(#[from] OutOfRange),
    #[error(transparent)]
    Auth(#[from] AuthError),
    #[error("training failed: {0}")]
    Training(String),
    #[error("{0} came from a model file, which lacks the frames to learn it anew; start over to change the settings")]
    NoFrames(DeviceId),
    #[error("going back would lose {0}, which was enrolled since; enrol the moved device again instead")]
    NoWayBack(DeviceId),
    #[error("{0} is not enrolled")]
    NotEnrolled(DeviceId),
    #[error("alert {0} is not among the latest {ALERTS_KEPT}")]
    NoSuchAlert(u64),
}

#[derive(Default)]
enum State {
    #[default]
    UpperLayer,
    OfflineTraining(Run),
    Migration,
    FineTuning(Run),
    Online,
}

/// A job that is out.
struct Run {
    job: u64,
    plan: Plan,
    backlog: VecDeque<Frame>,
}

/// What a job is to learn. No ids means only that a device has left.
#[derive(Default)]
struct Plan {
    ids: BTreeSet<DeviceId>,
    from_scratch: bool,
}

pub struct Engine {
    state: State,
    model: Model,
    /// Those of the next model. They are the model's own, except while `Configure` is carried out.
    settings: Settings,
    collecting: BTreeMap<DeviceId, Collection>,
    /// What each device was last learned from.
    lessons: BTreeMap<DeviceId, Vec<Frame>>,
    next_plan: Option<Plan>,
    /// The operator cancelled, so `next_plan` waits for their word.
    held: bool,
    jobs: u64,
    revision: u64,
    moves: Moves,
    alerts: Alerts,
    events: Vec<Event>,
}

impl Engine {
    pub fn new(settings: Settings) -> Self {
        Self {
            state: State::UpperLayer,
            model: Model::new(settings),
            settings,
            collecting: BTreeMap::new(),
            lessons: BTreeMap::new(),
            next_plan: None,
            held: false,
            jobs: 0,
            revision: 0,
            moves: Moves::default(),
            alerts: Alerts::default(),
            events: Vec::new(),
        }
    }

    /// Goes on where an earlier run stopped.
    pub fn resume(model: Model, memo: &[u8], past_alerts: Vec<Alert>) -> Result<Self, MalformedMessage> {
        let fresh = Self::new(model.settings());
        let mut engine = Self { model, moves: decode(memo)?, alerts: Alerts::resume(past_alerts), ..fresh };
        engine.advance();
        Ok(engine)
    }

    /// Algorithms 1 and 4.
    pub fn judge(&mut self, frame: &Frame) -> Judgement {
        let judgement = self.model.judge(frame);
        if self.model.is_enrolled(&frame.id) {
            self.alerts.observe(frame, &judgement, &self.model);
            self.follow_move(frame, &judgement);
        }
        if let State::OfflineTraining(run) | State::FineTuning(run) = &mut self.state {
            run.backlog.push_back(frame.clone());
            if run.backlog.len() * frame.values.len() > BACKLOG_VALUES {
                run.backlog.pop_front();
            }
        }
        if let Some(collection) = self.collecting.get_mut(&frame.id)
            && collection.offer(frame)
        {
            self.advance();
        }
        match (&judgement.reason, self.device_state(&frame.id)) {
            (Reason::NotEnrolled, DeviceState::Collecting { .. } | DeviceState::Learning) => {
                let verified = frame.upper == UpperLayer::Verified && frame.is_usable();
                Judgement::unscored(if verified { Reason::TagVerified } else { Reason::BeingEnrolled })
            }
            _ => judgement,
        }
    }

    pub fn handle(&mut self, command: Command) {
        if let Err(error) = self.carry_out(command) {
            self.events.push(Event::Error(error.to_string()));
        }
        self.advance();
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        let news = self.alerts.take_news().into_iter().map(|alert| Event::Alert(Box::new(alert)));
        self.events.drain(..).chain(news).collect()
    }

    /// Tells the time, about once a second. It dates alerts, and ends those of silent ids, and vouching.
    pub fn set_clock(&mut self, unix_s: f64) {
        let elapsed_s = self.alerts.set_clock(unix_s);
        self.moves.pass_time(elapsed_s);
    }

    /// What must outlast a restart beside the model and the alerts.
    pub fn memo(&self) -> Vec<u8> {
        encode(&self.moves)
    }

    /// As `Command::Reset`, and the alerts go too.
    pub fn forget_everything(&mut self) {
        self.handle(Command::Reset);
        self.alerts = Alerts::default();
    }

    /// A new stream begins, after a gap of unknown length.
    pub fn restart(&mut self) {
        self.model.restart();
    }

    pub fn phase(&self) -> Phase {
        match self.state {
            State::UpperLayer => Phase::UpperLayer,
            State::OfflineTraining(_) => Phase::OfflineTraining,
            State::Migration => Phase::Migration,
            State::FineTuning(_) => Phase::FineTuning,
            State::Online => Phase::Online,
        }
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Rises whenever the model or the memo changes, other than by adapting.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Newest first.
    pub fn alerts(&self) -> impl Iterator<Item = &Alert> {
        self.alerts.newest_first()
    }

    /// Whether there are old profiles to go back to.
    pub fn is_move_unsettled(&self) -> bool {
        self.moves.is_unsettled()
    }

    pub fn device_state(&self, id: &DeviceId) -> DeviceState {
        let running = match &self.state {
            State::OfflineTraining(run) | State::FineTuning(run) => Some(&run.plan),
            _ => None,
        };
        if let Some(collection) = self.collecting.get(id) {
            collection.state()
        } else if running.into_iter().chain(&self.next_plan).any(|plan| plan.ids.contains(id)) {
            DeviceState::Learning
        } else if self.model.is_enrolled(id) {
            DeviceState::Enrolled
        } else {
            DeviceState::Heard
        }
    }

    /// Those enrolled, and those on their way.
    pub fn devices(&self) -> BTreeSet<DeviceId> {
        self.model.devices().into_iter().chain(self.collecting.keys().chain(self.lessons.keys()).cloned()).collect()
    }

    fn carry_out(&mut self, command: Command) -> Result<(), EngineError> {
        match command {
            Command::Configure(settings) => self.configure(settings)?,
            Command::Enroll { ids, window } => self.enroll(ids, window)?,
            Command::LearnNow => self.plan_collected(),
            Command::Cancel => self.held = self.recall_job(),
            Command::Remove(id) => self.remove(&id),
            Command::SettleMove { keep } => self.settle_move(keep)?,
            Command::Vouch { id, .. } if !self.model.is_enrolled(&id) => return Err(EngineError::NotEnrolled(id)),
            Command::Vouch { id, seconds } => {
                check_range("the time to vouch for, in seconds", seconds, 0.0, 3600.0)?;
                self.moves.vouch(id, seconds);
            }
            Command::Review { alert, review } if self.alerts.review(alert, review) => {}
            Command::Review { alert, .. } => return Err(EngineError::NoSuchAlert(alert)),
            Command::Reset => self.start_over(Model::new(self.settings)),
            Command::LoadModel(bytes) => self.start_over(Model::from_bytes(&bytes)?),
            Command::SaveModel => self.events.push(Event::Model(self.model.to_bytes().into())),
            Command::Trained(outcome) => self.take_outcome(outcome)?,
        }
        Ok(())
    }

    /// Every transition out of a waiting state.
    fn advance(&mut self) {
        if matches!(self.state, State::OfflineTraining(_) | State::FineTuning(_)) {
            return;
        }
        if !self.collecting.is_empty() && self.collecting.values().all(Collection::is_complete) {
            self.plan_collected();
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

    fn hand_out(&mut self, plan: Plan) -> Run {
        self.jobs += 1;
        let model = if plan.from_scratch { Model::new(self.settings).to_bytes() } else { self.model.to_bytes() };
        let frames = Batch(plan.ids.iter().flat_map(|id| &self.lessons[id]).cloned().map(Arrival::from).collect());
        self.events.push(Event::Train(Job { number: self.jobs, model: model.into(), frames }));
        Run { job: self.jobs, plan, backlog: VecDeque::new() }
    }

    fn take_run(&mut self) -> Option<Run> {
        match std::mem::take(&mut self.state) {
            State::OfflineTraining(run) | State::FineTuning(run) => Some(run),
            _ => None,
        }
    }

    /// Stops the job that is out, if there is one, and puts its work back in line.
    fn recall_job(&mut self) -> bool {
        let Some(run) = self.take_run() else { return self.held };
        self.events.push(Event::StopTraining);
        self.plan(run.plan);
        true
    }

    fn plan(&mut self, more: Plan) {
        let plan = self.next_plan.get_or_insert_default();
        plan.ids.extend(more.ids);
        plan.from_scratch |= more.from_scratch;
    }

    fn plan_lesson(&mut self, id: DeviceId, frames: Vec<Frame>) -> Option<Vec<Frame>> {
        self.plan(Plan { ids: [id.clone()].into(), from_scratch: false });
        self.lessons.insert(id, frames)
    }

    /// Plans every device that has enough frames to learn from. The others go on collecting.
    fn plan_collected(&mut self) {
        self.held = false;
        let ready: Vec<_> = self.collecting.extract_if(.., |_, collection| collection.is_enough()).collect();
        for (id, collection) in ready {
            self.moves.note_enrolment(&id);
            self.plan_lesson(id, collection.into_frames());
        }
    }

    fn take_outcome(&mut self, outcome: Outcome) -> Result<(), EngineError> {
        let current =
            matches!(&self.state, State::OfflineTraining(run) | State::FineTuning(run) if run.job == outcome.job);
        let Some(run) = current.then(|| self.take_run()).flatten() else { return Ok(()) };
        self.events.extend(outcome.warnings.into_iter().map(Event::Warning));
        match outcome.model.map_err(EngineError::Training).and_then(|bytes| Ok(Model::from_bytes(&bytes)?)) {
            Ok(mut model) => {
                if model.settings().method.adapts() {
                    run.backlog.iter().for_each(|frame| _ = model.judge(frame));
                }
                run.plan.ids.iter().for_each(|id| self.alerts.forget(id));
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

    fn swap_in(&mut self, model: Model) {
        self.model = model;
        self.revision += 1;
    }

    fn configure(&mut self, settings: Settings) -> Result<(), EngineError> {
        settings.check()?;
        if let Some(id) = self.model.devices().into_iter().find(|id| !self.lessons.contains_key(id)) {
            return Err(EngineError::NoFrames(id));
        }
        self.recall_job();
        (self.settings, self.held, self.moves) = (settings, false, Moves::default());
        if self.lessons.is_empty() {
            self.swap_in(Model::new(settings));
        } else {
            self.plan(Plan { ids: self.lessons.keys().cloned().collect(), from_scratch: true });
        }
        Ok(())
    }

    fn enroll(&mut self, ids: Vec<DeviceId>, window: Window) -> Result<(), EngineError> {
        window.check()?;
        self.collecting.extend(ids.into_iter().map(|id| (id, Collection::new(window))));
        Ok(())
    }

    /// The device is out at once. The fine-tuning that follows only spares the others its class.
    fn remove(&mut self, id: &DeviceId) {
        self.collecting.remove(id);
        if self.lessons.remove(id).is_some() || self.model.is_enrolled(id) {
            self.recall_job();
            self.model.remove(id);
            self.revision += 1;
            self.alerts.forget(id);
            self.next_plan.get_or_insert_default().ids.remove(id);
        }
    }

    fn start_over(&mut self, model: Model) {
        self.recall_job();
        self.model.devices().iter().for_each(|id| self.alerts.forget(id));
        let (events, alerts) = (std::mem::take(&mut self.events), std::mem::take(&mut self.alerts));
        *self = Self { events, alerts, jobs: self.jobs, revision: self.revision, ..Self::new(model.settings()) };
        self.swap_in(model);
    }
}
