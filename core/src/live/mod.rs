//! What stands behind the Live view: an engine, the frames waiting for it, and the picture of both.

mod monitor;
mod recording;
pub(crate) mod response;

use std::collections::VecDeque;

use tlpha_csi::protocol::{
    Arrival, ByteBuf, Command, Event, Judgement, Look, Settings, Snapshot, SourceKind, SourceStatus, Window,
};

use self::{monitor::Monitor, recording::Recording};
use crate::engine::Engine;

/// Waiting frames beyond this many values are dropped, oldest first: 64 MB.
const QUEUE_VALUES: usize = 8_000_000;
const ALERTS_SHOWN: usize = 20;
/// A simulation larger than this is somebody's experiment, which should not start by itself.
const MOST_DEVICES_IN_DEMO: usize = 40;

pub struct Session {
    engine: Engine,
    monitor: Monitor,
    queue: VecDeque<Arrival>,
    queued_values: usize,
    dropped: u64,
    sources: Vec<SourceStatus>,
    /// Nobody has given the engine a command yet.
    untouched: bool,
    recording: Option<Recording>,
    events: Vec<Event>,
}

impl Session {
    pub fn new(settings: Settings) -> Self {
        Self::around(Engine::new(settings))
    }

    /// Makes ready for another source. The settings stay, and with `keep_model` so do the devices.
    pub fn start_over(&mut self, keep_model: bool) {
        self.record(false);
        self.engine.restart();
        if !keep_model {
            self.engine.forget_everything();
        }
        let engine = std::mem::replace(&mut self.engine, Engine::new(Settings::default()));
        *self = Self { events: std::mem::take(&mut self.events), ..Self::around(engine) };
    }

    /// Starts a recording of what arrives, or ends it with an [`Event::Recording`].
    pub fn record(&mut self, on: bool) {
        if on {
            self.recording.get_or_insert_with(Recording::new);
        } else {
            self.events.extend(self.recording.take().map(Recording::finish));
        }
    }

    pub fn around(engine: Engine) -> Self {
        Self {
            engine,
            monitor: Monitor::default(),
            queue: VecDeque::new(),
            queued_values: 0,
            dropped: 0,
            sources: Vec::new(),
            untouched: true,
            recording: None,
            events: Vec::new(),
        }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn sources(&self) -> &[SourceStatus] {
        &self.sources
    }

    pub fn set_sources(&mut self, sources: Vec<SourceStatus>) {
        self.sources = sources;
    }

    /// Starts from a saved model. Without one, a simulation's devices are enrolled, since they have keys.
    /// Does nothing once the user has begun.
    pub fn begin(&mut self, saved_model: Option<ByteBuf>) {
        let command = match (saved_model, self.sources.as_slice()) {
            _ if !self.untouched => return,
            (Some(model), _) => Command::LoadModel(model),
            (None, [SourceStatus { kind: SourceKind::Simulated(staging), .. }])
                if staging.devices.len() <= MOST_DEVICES_IN_DEMO =>
            {
                Command::Enroll { ids: staging.devices.clone(), window: Window::default() }
            }
            _ => return,
        };
        self.handle(command);
    }

    /// See [`Engine::set_clock`].
    pub fn set_clock(&mut self, unix_s: f64) {
        self.engine.set_clock(unix_s);
    }

    pub fn receive(&mut self, arrivals: Vec<Arrival>) {
        if let Some(recording) = &mut self.recording
            && let Err(cause) = arrivals.iter().try_for_each(|arrival| recording.add(&arrival.frame))
        {
            self.events.push(Event::Error(format!("the recording has ended: {cause}")));
            self.record(false);
        }
        self.queued_values += arrivals.iter().map(|arrival| arrival.frame.values.len()).sum::<usize>();
        self.queue.extend(arrivals);
        while self.queued_values > QUEUE_VALUES {
            self.pop();
            self.dropped += 1;
        }
    }

    pub fn count_dropped(&mut self, frames: u64) {
        self.dropped += frames;
    }

    /// A new stream begins, after a gap of unknown length.
    pub fn restart(&mut self) {
        self.engine.restart();
    }

    /// Judges one waiting frame. Returns whether there was one. `now_s` is any steady clock.
    pub fn judge_next(&mut self, now_s: f64) -> bool {
        self.pop().map(|arrival| self.judge(arrival, now_s)).is_some()
    }

    /// For a caller with a queue of its own.
    pub fn judge(&mut self, arrival: Arrival, now_s: f64) -> Judgement {
        let judgement = self.engine.judge(&arrival.frame);
        self.monitor.record(arrival, &judgement, &self.engine, now_s);
        judgement
    }

    pub fn handle(&mut self, command: Command) {
        self.untouched = false;
        self.engine.handle(command);
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        self.events.drain(..).chain(self.engine.take_events()).collect()
    }

    pub fn look(&mut self, look: Look) {
        self.monitor.look(look);
    }

    pub fn snapshot(&mut self, now_s: f64) -> Snapshot {
        Snapshot {
            phase: self.engine.phase(),
            settings: self.engine.settings(),
            alerts: self.engine.alerts().take(ALERTS_SHOWN).cloned().collect(),
            move_unsettled: self.engine.is_move_unsettled(),
            can_relearn: self.engine.device_without_frames().is_none(),
            sources: self.sources.clone(),
            dropped: self.dropped,
            frames_recorded: self.recording.as_ref().map(|recording| recording.frames),
            ..self.monitor.snapshot(&self.engine, now_s)
        }
    }

    fn pop(&mut self) -> Option<Arrival> {
        self.queue.pop_front().inspect(|arrival| self.queued_values -= arrival.frame.values.len())
    }
}
