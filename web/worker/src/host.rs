//! Feeds a session from a simulation, files or an agent, and sends the page its picture.
//! With a watching agent it only passes commands one way and pictures the other.

use std::cell::RefCell;

use tlpha_core::{
    live::Session,
    protocol::{
        Command, Event, FromAgent, FromWorker, Judge, Link, MODEL_PIECE_BYTES, Settings, SourceCommand, SourceKind,
        SourceStatus, ToAgent, ToWorker, decode,
    },
    stage::Stage,
};
use wasm_bindgen::prelude::*;

use crate::{
    agent::Agent,
    files,
    keeper::Keeper,
    scope::{now_s, post, scope},
};

const TICK_MS: i32 = 10;
/// Judging stops after this long in one tick, so that commands and pictures get their turn.
const JUDGING_S: f64 = 0.04;
const SNAPSHOT_INTERVAL_S: f64 = 0.1;

thread_local! {
    static HOST: RefCell<Host> = RefCell::new(Host::start());
}

pub fn with(act: impl FnOnce(&mut Host)) {
    HOST.with_borrow_mut(act);
}

enum Feed {
    None,
    Stage(Stage),
    Agent(Agent),
}

pub struct Host {
    session: Session,
    feed: Feed,
    keeper: Keeper,
    last_tick_s: f64,
    snapshot_due_s: f64,
    /// Frames were left waiting at the end of the last tick.
    behind: bool,
    agent_judges: bool,
    /// The model on its way to the agent is the page's own.
    handing_over: bool,
}

impl Host {
    fn start() -> Self {
        let tick = Closure::<dyn Fn()>::new(|| with(Self::tick)).into_js_value();
        let timer = scope().set_interval_with_callback_and_timeout_and_arguments_0(tick.unchecked_ref(), TICK_MS);
        timer.expect("a worker has timers");
        Self {
            session: Session::new(Settings::default()),
            feed: Feed::None,
            keeper: Keeper::default(),
            last_tick_s: now_s(),
            snapshot_due_s: 0.0,
            behind: false,
            agent_judges: false,
            handing_over: false,
        }
    }

    pub fn handle(&mut self, message: ToWorker) {
        match message {
            ToWorker::Simulate { name, scenario } => {
                self.play(Stage::simulation(&name, &scenario).map_err(|error| error.to_string()), false);
            }
            ToWorker::Replay { settings, keep_model } => self.play(files::replay(&settings, keep_model), keep_model),
            ToWorker::Connect { url, token } => self.switch_to(Feed::Agent(Agent::new(url, token)), false),
            ToWorker::Record(on) => self.session.record(on),
            ToWorker::Restore(model) => self.session.begin(model),
            ToWorker::Steer { source, command } => self.steer(source, command),
            ToWorker::HandOver => self.send_model(&self.session.engine().model().to_bytes(), true),
            ToWorker::Engine(Command::LoadModel(model)) if self.agent_judges => self.send_model(&model, false),
            ToWorker::Engine(command) if self.agent_judges && !matches!(command, Command::Trained(_)) => {
                self.tell_agent([ToAgent::Engine(command)]);
            }
            ToWorker::Engine(command) => self.session.handle(command),
            ToWorker::Look(look) if self.agent_judges => self.tell_agent([ToAgent::Look(look)]),
            ToWorker::Look(look) => self.session.look(look),
            ToWorker::Train(_) | ToWorker::Data(_) | ToWorker::Lab(_) => unreachable!("other workers do these"),
        }
        self.snapshot_due_s = 0.0;
    }

    pub fn hear_agent(&mut self, bytes: &[u8]) {
        let Feed::Agent(agent) = &mut self.feed else { return };
        match decode(bytes) {
            Ok(FromAgent::Hello { version }) => {
                agent.greeted(version);
                self.session.restart();
            }
            Ok(FromAgent::Frames(batch)) => self.session.receive(batch.0),
            Ok(FromAgent::Sources(sources)) => {
                self.agent_judges = false;
                self.set_sources(sources);
            }
            Ok(FromAgent::Dropped(frames)) => self.session.count_dropped(frames),
            Ok(FromAgent::Error(message)) => {
                self.handing_over = false;
                complain(message);
            }
            Ok(FromAgent::Judging(mut snapshot)) => {
                self.agent_judges = true;
                self.keeper.meet(&snapshot.sources, self.session.engine());
                snapshot.judge = Judge::Agent { page_has_model: !self.session.engine().model().is_empty() };
                post(&FromWorker::Snapshot(snapshot));
            }
            Ok(FromAgent::Progress { progress, seconds_left }) => {
                post(&FromWorker::Progress { progress, seconds_left })
            }
            Ok(FromAgent::Engine(event)) => post(&FromWorker::Engine(event)),
            // A model has one owner.
            Ok(FromAgent::ModelTaken) if std::mem::take(&mut self.handing_over) => self.session.handle(Command::Reset),
            Ok(FromAgent::ModelTaken) => {}
            Err(error) => agent.give_up(error.to_string()),
        }
    }

    pub fn lose_agent(&mut self, refusal: Option<String>) {
        if let Feed::Agent(agent) = &mut self.feed {
            agent.lost(refusal);
        }
    }

    fn play(&mut self, stage: Result<Stage, String>, keep_model: bool) {
        match stage {
            Ok(stage) => {
                post(&FromWorker::Link(Link::None));
                self.switch_to(Feed::Stage(stage), keep_model);
            }
            Err(cause) => complain(cause),
        }
    }

    fn switch_to(&mut self, feed: Feed, keep_model: bool) {
        if !keep_model {
            self.keeper = Keeper::default();
        }
        self.session.start_over(keep_model);
        (self.feed, self.agent_judges) = (feed, false);
    }

    fn set_sources(&mut self, sources: Vec<SourceStatus>) {
        // An agent simulates until a pipe proves to carry a capture, and simulated devices mean nothing after that.
        let simulated =
            |sources: &[SourceStatus]| matches!(sources, [SourceStatus { kind: SourceKind::Simulated(_), .. }]);
        if simulated(self.session.sources()) && !simulated(&sources) {
            self.keeper = Keeper::default();
            self.session.start_over(false);
        }
        self.keeper.meet(&sources, self.session.engine());
        self.session.set_sources(sources);
    }

    fn steer(&mut self, source: usize, command: SourceCommand) {
        match &mut self.feed {
            Feed::Stage(stage) => stage.steer(command).unwrap_or_else(|error| complain(error.to_string())),
            _ => self.tell_agent([ToAgent::Steer { source, command }]),
        }
    }

    fn tell_agent(&self, messages: impl IntoIterator<Item = ToAgent>) {
        let sent = matches!(&self.feed, Feed::Agent(agent) if agent.send(messages));
        if !sent {
            complain("the agent is not connected".into());
        }
    }

    fn send_model(&mut self, model: &[u8], own: bool) {
        self.handing_over = own;
        let piece = |bytes: &[u8], last| ToAgent::ModelPiece { bytes: bytes.to_vec().into(), last };
        self.tell_agent(model.chunks(MODEL_PIECE_BYTES).map(|bytes| piece(bytes, false)).chain([piece(&[], true)]));
    }

    fn tick(&mut self) {
        let start_s = now_s();
        let elapsed_s = start_s - std::mem::replace(&mut self.last_tick_s, start_s);
        let picture_due = start_s >= self.snapshot_due_s;
        if let Feed::Stage(stage) = &self.feed
            && picture_due
        {
            self.set_sources(vec![stage.status()]);
        }
        self.session.set_clock(js_sys::Date::now() / 1000.0);
        match &mut self.feed {
            // A stage can wait for a slow computer, so it loses no frames.
            Feed::Stage(stage) if !self.behind => self.session.receive(stage.advance(elapsed_s)),
            Feed::Agent(agent) => agent.tick(),
            _ => {}
        }
        self.behind = loop {
            let now_s = now_s();
            if !self.session.judge_next(now_s) {
                break false;
            } else if now_s - start_s > JUDGING_S {
                break true;
            }
        };
        self.session.take_events().into_iter().for_each(|event| post(&FromWorker::Engine(event)));
        self.keeper.tick(self.session.engine());
        if picture_due && !self.agent_judges {
            self.snapshot_due_s = start_s + SNAPSHOT_INTERVAL_S;
            post(&FromWorker::Snapshot(Box::new(self.session.snapshot(now_s()))));
        }
    }
}

fn complain(message: String) {
    post(&FromWorker::Engine(Event::Error(message)));
}
