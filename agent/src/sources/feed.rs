//! A live source whose frames come from a thread of its own, through a queue that never makes that thread wait.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::Duration,
};

use tlpha_core::{
    csi::Frame,
    protocol::{Arrival, LiveStatus, Reading, SourceKind, SourceStatus},
};

use super::{
    Source,
    meter::{Meter, fault, reading},
};

const TICK: Duration = Duration::from_millis(5);
const QUEUED_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct State {
    queue: Vec<Arrival>,
    queued_bytes: usize,
    dropped: u64,
    /// What gave no frame, counted by reason.
    pub skipped: BTreeMap<String, u64>,
    /// Only for a source that can be unplugged.
    pub reconnections: Option<u64>,
    /// The next frame clears it.
    pub problem: Option<String>,
    pub ended: bool,
}

/// The producing thread's end.
#[derive(Clone, Default)]
pub struct Outlet(Arc<Mutex<State>>);

impl Outlet {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no thread panics while it holds the state")
    }

    /// Returns whether there was room for it.
    pub fn send(&self, frame: Frame) -> bool {
        let bytes = size_of::<Arrival>() + size_of_val(&*frame.values) + frame.id.as_str().len();
        let mut state = self.state();
        state.problem = None;
        let fits = state.queued_bytes + bytes <= QUEUED_BYTES;
        if fits {
            state.queued_bytes += bytes;
            state.queue.push(frame.into());
        } else {
            state.dropped += 1;
        }
        fits
    }

    pub fn complain(&self, problem: impl Into<String>) {
        self.state().problem = Some(problem.into());
    }
}

pub struct Feed {
    name: String,
    /// What to check when nothing arrives.
    hint: String,
    outlet: Outlet,
    meter: Meter,
}

impl Feed {
    /// Runs `produce` on a thread, which lasts as long as the process unless it returns.
    pub fn start(name: String, hint: impl Into<String>, produce: impl FnOnce(&Outlet) + Send + 'static) -> Self {
        let feed = Self { name, hint: hint.into(), outlet: Outlet::default(), meter: Meter::new() };
        let outlet = feed.outlet.clone();
        thread::spawn(move || {
            produce(&outlet);
            outlet.state().ended = true;
        });
        feed
    }
}

impl Source for Feed {
    fn poll(&mut self) -> Vec<Arrival> {
        thread::sleep(TICK);
        let mut state = self.outlet.state();
        state.queued_bytes = 0;
        self.meter.count(state.queue.len());
        std::mem::take(&mut state.queue)
    }

    fn status(&self) -> SourceStatus {
        let state = self.outlet.state();
        let mut readings = self.meter.readings();
        readings.push(fault("Dropped frames", state.dropped));
        readings.extend(state.reconnections.map(|count| fault("Reconnections", count)));
        let skipped = |(reason, &count): (&String, &u64)| -> Reading { fault(&format!("Skipped: {reason}"), count) };
        readings.extend(state.skipped.iter().map(skipped));
        readings.extend(state.skipped.is_empty().then(|| reading("Skipped", 0)));
        let problem = state.problem.clone().or_else(|| self.meter.is_silent().then(|| self.hint.clone()));
        SourceStatus { name: self.name.clone(), kind: SourceKind::Live(LiveStatus { readings, tuning: None }), problem }
    }

    fn has_ended(&self) -> bool {
        let state = self.outlet.state();
        state.ended && state.queue.is_empty()
    }
}
