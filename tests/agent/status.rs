//! Reads a live source's health as the page does, and stops a command as a user does.

use std::{
    process::Child,
    thread,
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tlpha_core::protocol::{FromAgent, SourceKind, SourceStatus};

use crate::support::Client;

/// Only there to end a hung test: no test judges speed.
const PATIENCE: Duration = Duration::from_secs(120);

pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true");
        thread::sleep(Duration::from_millis(5));
    }
}

/// The first statuses for which `holds` is true. Frames that come before them are lost.
pub fn sources_when(client: &mut Client, holds: impl Fn(&[SourceStatus]) -> bool) -> Vec<SourceStatus> {
    let deadline = Instant::now() + PATIENCE;
    client.until(|message| {
        let FromAgent::Sources(sources) = message else { return None };
        assert!(Instant::now() < deadline, "{sources:?}");
        holds(&sources).then_some(sources)
    })
}

/// The sum of the readings whose names start with `name`.
pub fn reading(status: &SourceStatus, name: &str) -> f64 {
    let SourceKind::Live(live) = &status.kind else { panic!("{status:?}") };
    let named = live.readings.iter().filter(|reading| reading.name.starts_with(name));
    named.map(|reading| reading.value.split([' ', ',']).next().unwrap().parse::<f64>().unwrap()).sum()
}

pub fn says(status: &SourceStatus, text: &str) -> bool {
    status.problem.as_ref().is_some_and(|problem| problem.contains(text))
}

/// The address that a source listens on.
pub fn address(status: &SourceStatus) -> String {
    status.name.split_once(':').unwrap().1.into()
}

pub fn press_ctrl_c(process: &mut Child) {
    kill(Pid::from_raw(process.id() as i32), Signal::SIGINT).unwrap();
    assert!(process.wait().unwrap().success());
}
