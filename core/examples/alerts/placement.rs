//! One placement of the simulated office, heard by the engine that the page and `tlpha watch` run.

use std::{collections::BTreeMap, error::Error};

use tlpha_core::{
    auth::Model,
    channel::Simulation,
    engine::{Engine, run_job},
    protocol::{Alert, Attack, AttackKind, Command, Event, Scenario, Settings},
};

pub type Fallible<T = ()> = Result<T, Box<dyn Error>>;

const ENROLLED_ROUNDS: usize = 200;

/// Of the genuine frames, or of the attacker's.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub heard: u32,
    pub accepted: u32,
}

pub struct Placement {
    pub room: Simulation,
    engine: Engine,
    pub genuine: Count,
    pub spoofed: Count,
    /// By number, as the engine last told of them.
    pub alerts: BTreeMap<u64, Alert>,
    /// How many frames the attacker had sent at the first alert on its victim.
    pub alerted_after: Option<u32>,
}

/// The model of the placement's first frames.
pub fn enrol(seed: u64) -> Fallible<Vec<u8>> {
    let frames = Simulation::new(&Scenario { seed, ..Scenario::office() })?.frames(ENROLLED_ROUNDS);
    Ok(Model::new(Settings::default()).enroll(frames)?.0.to_bytes())
}

impl Placement {
    /// Starts where [`enrol`] stopped.
    pub fn new(seed: u64, model: &[u8]) -> Fallible<Self> {
        let mut room = Simulation::new(&Scenario { seed, ..Scenario::office() })?;
        room.frames(ENROLLED_ROUNDS);
        let mut engine = Engine::new(Settings::default());
        engine.handle(Command::LoadModel(model.to_vec().into()));
        let (genuine, spoofed) = Default::default();
        Ok(Self { room, engine, genuine, spoofed, alerts: BTreeMap::new(), alerted_after: None })
    }

    /// The first device is the victim.
    pub fn attack(&mut self, kind: AttackKind) -> Fallible {
        (self.spoofed, self.alerted_after) = Default::default();
        Ok(self.room.attack(Attack { victim: self.room.devices().remove(0), kind })?)
    }

    pub fn play(&mut self, rounds: u32) -> Fallible {
        let victim = self.room.devices().remove(0);
        for _ in 0..rounds {
            self.engine.set_clock(self.room.time_s());
            for arrival in self.room.round() {
                let count = if arrival.staged_spoof { &mut self.spoofed } else { &mut self.genuine };
                count.heard += 1;
                count.accepted += u32::from(self.engine.judge(&arrival.frame).is_accepted());
                for event in self.engine.take_events() {
                    match event {
                        Event::Alert(alert) => {
                            if alert.id == victim && self.spoofed.heard > 0 && !self.alerts.contains_key(&alert.number)
                            {
                                self.alerted_after.get_or_insert(self.spoofed.heard);
                            }
                            self.alerts.insert(alert.number, *alert);
                        }
                        Event::Train(job) => self.engine.handle(Command::Trained(run_job(job, |_| true))),
                        Event::Error(error) => return Err(error.into()),
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }
}
