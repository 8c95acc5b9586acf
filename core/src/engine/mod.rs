//! TL-PHA's Algorithms 1 to 6 as one state machine: commands and frames in, verdicts and events out.
//!
//! ```text
//! UpperLayer --δ frames each--> OfflineTraining --> Online --enrol--> Migration --δ frames--> FineTuning
//!                                                   ^    \--remove---------------------------^    |
//!                                                   \---------------------------------------------/
//! ```
//!
//! The engine never trains. It hands out a job, goes on judging with the model it has, and swaps the result in.

mod alerts;
mod collection;
mod job;
mod moves;
mod plans;

use std::collections::{BTreeMap, BTreeSet};

pub use alerts::ALERTS_KEPT;
pub use job::run_job;
use tlpha_auth::{AuthError, Model};
use tlpha_csi::{
    DeviceId, Frame, UpperLayer,
    protocol::{
        Alert, Command, DeviceState, Event, Judgement, MalformedMessage, OutOfRange, Phase, Reason, Settings, Window,
        check_range, decode, encode,
    },
};

use self::{
    alerts::Alerts,
    collection::Collection,
    moves::Moves,
    plans::{Plan, Run},
};

#[derive(Debug, thiserror::Error)]
enum EngineError {
    #[error(transparent)]
    Setting(#[from] OutOfRange),
    #[error(transparent)]
    Auth(#[from] AuthError),
    #[error("training failed: {0}")]
    Training(String),
    #[error("a saved model lacks the frames to learn {0} anew; start over to change the settings")]
    NoFrames(DeviceId),
    #[error("going back would lose {0}, which was enrolled since; enrol the moved device again instead")]
    NoWayBack(DeviceId),
    #[error("answer the \"moved or relayed\" alert first")]
    Unsettled,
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

impl State {
    fn run(&self) -> Option<&Run> {
        if let Self::OfflineTraining(run) | Self::FineTuning(run) = self { Some(run) } else { None }
    }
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
        let suspended = self.moves.is_suspended(&frame.id) && frame.upper != UpperLayer::Failed;
        let judgement = if suspended { Judgement::unscored(Reason::MayHaveMoved) } else { self.model.judge(frame) };
        if self.model.is_enrolled(&frame.id) {
            self.alerts.observe(frame, &judgement, &self.model);
            self.follow_move(frame, &judgement);
        }
        if let State::OfflineTraining(run) | State::FineTuning(run) = &mut self.state {
            run.overhear(frame);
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

    /// Tells the time, about once a second. It dates alerts, and ends vouching and the wait for silent ids.
    pub fn set_clock(&mut self, unix_s: f64) {
        let elapsed_s = self.alerts.set_clock(unix_s);
        self.moves.pass_time(elapsed_s);
        self.collecting.values_mut().for_each(|collection| collection.pass_time(elapsed_s));
        if !self.collecting.is_empty() {
            self.advance();
        }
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
        if let Some(collection) = self.collecting.get(id) {
            collection.state()
        } else if self.plans().any(|plan| plan.ids.contains(id) || plan.extended.contains(id)) {
            DeviceState::Learning
        } else if self.model.is_enrolled(id) {
            DeviceState::Enrolled
        } else {
            DeviceState::Heard
        }
    }

    /// One that came with a saved model, and so keeps the settings from being changed.
    pub fn device_without_frames(&self) -> Option<DeviceId> {
        self.model.layouts().flat_map(|(_, devices)| devices).find(|id| !self.lessons.contains_key(id)).cloned()
    }

    /// Those enrolled, and those on their way.
    pub fn devices(&self) -> BTreeSet<DeviceId> {
        self.model.devices().into_iter().chain(self.collecting.keys().chain(self.lessons.keys()).cloned()).collect()
    }

    fn carry_out(&mut self, command: Command) -> Result<(), EngineError> {
        match command {
            Command::Configure(settings) => self.configure(settings)?,
            Command::Enroll { ids, window } => self.enroll(ids, window)?,
            Command::LearnNow => {
                self.held = false;
                self.plan_collected(Collection::is_enough);
            }
            Command::Cancel => self.held |= self.recall_job(),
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

    fn swap_in(&mut self, model: Model) {
        self.model = model;
        self.revision += 1;
    }

    fn configure(&mut self, settings: Settings) -> Result<(), EngineError> {
        settings.check()?;
        if self.moves.is_unsettled() {
            return Err(EngineError::Unsettled);
        }
        if let Some(id) = self.device_without_frames() {
            return Err(EngineError::NoFrames(id));
        }
        self.recall_job();
        (self.settings, self.held) = (settings, false);
        if self.lessons.is_empty() {
            self.swap_in(Model::new(settings));
        } else {
            self.plan(Plan { from_scratch: true, ..Plan::of(self.lessons.keys().cloned()) });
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
            self.moves.note_removal(id);
            self.next_plan.get_or_insert_default().leave_out(id);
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
