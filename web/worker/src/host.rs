//! Feeds a session from a simulation, files or an agent, and sends the page its picture.

use std::{cell::RefCell, sync::Arc};

use tlpha_core::{
    live::Session,
    protocol::{
        Event, FromAgent, FromWorker, Link, Settings, SourceCommand, ToAgent, ToWorker, data::ReadSettings, decode,
    },
    stage::{Replay, Stage, Track},
};
use wasm_bindgen::prelude::*;
use web_sys::CloseEvent;

use crate::{
    agent::Agent,
    dropped::{self, Meter},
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
    last_tick_s: f64,
    snapshot_due_s: f64,
    /// Frames were left waiting at the end of the last tick.
    behind: bool,
}

impl Host {
    fn start() -> Self {
        let tick = Closure::<dyn Fn()>::new(|| with(Self::tick)).into_js_value();
        let timer = scope().set_interval_with_callback_and_timeout_and_arguments_0(tick.unchecked_ref(), TICK_MS);
        timer.expect("a worker has timers");
        let session = Session::new(Settings::default());
        Self { session, feed: Feed::None, last_tick_s: now_s(), snapshot_due_s: 0.0, behind: false }
    }

    pub fn handle(&mut self, message: ToWorker) {
        match message {
            ToWorker::Simulate { name, scenario } => {
                self.play(Stage::simulation(&name, &scenario).map_err(|error| error.to_string()), false);
            }
            ToWorker::Replay { settings, keep_model } => self.play(replay(&settings, keep_model), keep_model),
            ToWorker::Record(on) => self.session.record(on),
            ToWorker::Connect { url, token } => {
                self.session.start_over(false);
                self.feed = Feed::Agent(Agent::new(url, token));
            }
            ToWorker::Engine(command) => self.session.handle(command),
            ToWorker::Steer { source, command } => self.steer(source, command),
            ToWorker::Focus(id) => self.session.focus(id),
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
            Ok(FromAgent::Sources(sources)) => self.session.set_sources(sources),
            Ok(FromAgent::Dropped(frames)) => self.session.count_dropped(frames),
            Ok(FromAgent::Error(message)) => complain(message),
            Err(error) => agent.give_up(error.to_string()),
        }
    }

    pub fn lose_agent(&mut self, event: &CloseEvent) {
        if let Feed::Agent(agent) = &mut self.feed {
            agent.closed(event);
        }
    }

    fn play(&mut self, stage: Result<Stage, String>, keep_model: bool) {
        match stage {
            Ok(stage) => {
                post(&FromWorker::Link(Link::None));
                self.session.start_over(keep_model);
                self.feed = Feed::Stage(stage);
            }
            Err(cause) => complain(cause),
        }
    }

    fn steer(&mut self, source: usize, command: SourceCommand) {
        match &mut self.feed {
            Feed::Stage(stage) => stage.steer(command).unwrap_or_else(|error| complain(error.to_string())),
            Feed::Agent(agent) if agent.send(&ToAgent::Steer { source, command }) => {}
            _ => complain("the agent is not connected".into()),
        }
    }

    fn tick(&mut self) {
        let start_s = now_s();
        let elapsed_s = start_s - std::mem::replace(&mut self.last_tick_s, start_s);
        let picture_due = start_s >= self.snapshot_due_s;
        match &mut self.feed {
            Feed::Stage(stage) => {
                if picture_due {
                    self.session.set_sources(vec![stage.status()]);
                }
                // A stage can wait for a slow computer, so it loses no frames.
                if !self.behind {
                    self.session.receive(stage.advance(elapsed_s));
                }
            }
            Feed::Agent(agent) => agent.tick(),
            Feed::None => {}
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
        if picture_due {
            self.snapshot_due_s = start_s + SNAPSHOT_INTERVAL_S;
            post(&FromWorker::Snapshot(Box::new(self.session.snapshot(now_s()))));
        }
    }
}

/// Plays the dropped files that can be read; the Data view has told of the others.
/// Judging goes through them once, and enrolling may need them again.
fn replay(settings: &ReadSettings, once: bool) -> Result<Stage, String> {
    let track = |(position, name): (usize, String)| {
        let (settings, meter): (_, Meter) = (settings.clone(), Arc::new(|_| {}));
        Track::new(&name, Box::new(move || dropped::open(position, &settings, &meter)), None).ok()
    };
    let tracks: Vec<Track> = dropped::captures().into_iter().filter_map(track).collect();
    match tracks.len() {
        0 => Err("none of the files can be read".into()),
        count => Ok(Stage::replay(&format!("your files ({count})"), Replay::new(tracks, !once))),
    }
}

fn complain(message: String) {
    post(&FromWorker::Engine(Event::Error(message)));
}
