//! Sources whose time and attackers are the user's to set: the simulator, and the replay of files.

mod replay;

use std::collections::VecDeque;

pub use replay::{Injection, Replay, Track};
use tlpha_channel::{Simulation, SimulationError};
use tlpha_csi::{
    DeviceId,
    protocol::{Arrival, OutOfRange, Scenario, SourceCommand, SourceKind, SourceStatus, Staging, check_range},
};

/// One call gives at most this many values. A speed that the computer cannot reach then slows time down.
const MOST_VALUES_PER_ADVANCE: usize = 400_000;

#[derive(Debug, thiserror::Error)]
pub enum StageError {
    #[error(transparent)]
    Setting(#[from] OutOfRange),
    #[error(transparent)]
    Simulation(#[from] SimulationError),
    #[error("the replay has not played any frame of '{0}'")]
    NoSuchDevice(DeviceId),
    #[error("{0}")]
    Unsupported(&'static str),
}

enum Script {
    Simulation(Box<Simulation>),
    Replay(Replay),
}

/// Plays a simulation or a replay against a clock that the caller advances.
pub struct Stage {
    name: String,
    script: Script,
    /// Made, but not yet due.
    coming: VecDeque<Arrival>,
    time_s: f64,
    speed: f64,
    paused: bool,
    pause_at_s: Option<f64>,
}

impl Stage {
    pub fn simulation(name: &str, scenario: &Scenario) -> Result<Self, StageError> {
        // The page keeps a model under its source's name, so another seed must give another name.
        let Scenario { devices, antennas, snr_db, seed, .. } = scenario;
        let name = &format!("{name}: {devices} devices, {antennas} rx, {snr_db} dB, seed {seed}");
        Ok(Self::new(name, Script::Simulation(Box::new(Simulation::new(scenario)?))))
    }

    pub fn replay(name: &str, replay: Replay) -> Self {
        Self::new(name, Script::Replay(replay))
    }

    fn new(name: &str, script: Script) -> Self {
        Self {
            name: name.into(),
            script,
            coming: VecDeque::new(),
            time_s: 0.0,
            speed: 1.0,
            paused: false,
            pause_at_s: None,
        }
    }

    /// The frames that fall due when `elapsed_s` of real time passes.
    pub fn advance(&mut self, elapsed_s: f64) -> Vec<Arrival> {
        let (mut due, mut values) = (Vec::new(), 0);
        if self.paused {
            return due;
        }
        self.time_s = (self.time_s + elapsed_s * self.speed).min(self.pause_at_s.unwrap_or(f64::INFINITY));
        loop {
            if self.coming.is_empty() {
                self.coming.extend(match &mut self.script {
                    Script::Simulation(simulation) if simulation.time_s() > self.time_s => break,
                    Script::Simulation(simulation) => simulation.round(),
                    Script::Replay(replay) => match replay.next_arrivals() {
                        Some(arrivals) => arrivals,
                        None => {
                            self.paused = !replay.rewind();
                            self.time_s = if self.paused { self.time_s } else { 0.0 };
                            break;
                        }
                    },
                });
                continue;
            }
            let Some(arrival) = self.coming.pop_front_if(|next| next.frame.time_s <= self.time_s) else { break };
            values += arrival.frame.values.len();
            let reached_s = arrival.frame.time_s;
            due.push(arrival);
            if values > MOST_VALUES_PER_ADVANCE {
                self.time_s = reached_s;
                return due;
            }
        }
        self.paused |= self.pause_at_s.take_if(|time_s| *time_s <= self.time_s).is_some();
        due
    }

    pub fn steer(&mut self, command: SourceCommand) -> Result<(), StageError> {
        match (command, &mut self.script) {
            (SourceCommand::Pause(paused), _) => self.paused = paused,
            (SourceCommand::PauseAt(time_s), _) => {
                check_range("the time to pause at", time_s.unwrap_or(self.time_s), self.time_s, 1e9)?;
                self.pause_at_s = time_s;
            }
            (SourceCommand::Speed(speed), _) => {
                check_range("the speed", speed, 0.01, 10_000.0)?;
                self.speed = speed;
            }
            (SourceCommand::Tune(_), _) => return Err(StageError::Unsupported("only a radio can be tuned")),
            (SourceCommand::AddDevice, Script::Simulation(simulation)) => _ = simulation.add_device()?,
            (SourceCommand::Attack(attack), Script::Simulation(simulation)) => simulation.attack(attack)?,
            (SourceCommand::StopAttack(victim), Script::Simulation(simulation)) => simulation.stop_attack(&victim)?,
            (SourceCommand::Move(who, to), Script::Simulation(simulation)) => simulation.move_sender(&who, to)?,
            (SourceCommand::Attack(attack), Script::Replay(replay)) => replay.attack(attack)?,
            (SourceCommand::StopAttack(victim), Script::Replay(replay)) => replay.stop_attack(&victim),
            (SourceCommand::AddDevice | SourceCommand::Move(..), Script::Replay(_)) => {
                return Err(StageError::Unsupported("a replay has only the devices of its files"));
            }
        }
        Ok(())
    }

    pub fn status(&self) -> SourceStatus {
        let Self { speed, paused, pause_at_s, time_s, .. } = *self;
        let clock = Staging { speed, paused, pause_at_s, time_s, ..Staging::default() };
        let (kind, problem) = match &self.script {
            Script::Simulation(simulation) => {
                let (devices, attacks) = (simulation.devices(), simulation.attacks());
                (
                    SourceKind::Simulated(Staging { devices, attacks, floor_plan: simulation.floor_plan(), ..clock }),
                    None,
                )
            }
            Script::Replay(replay) => (SourceKind::Replayed(replay.staging(clock)), replay.problem()),
        };
        SourceStatus { name: self.name.clone(), kind, problem }
    }
}
