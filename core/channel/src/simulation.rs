//! Plays a scenario: each device sends once a round, with its tag, and attackers send in between.

use std::sync::Arc;

use rand::RngExt;
use tlpha_csi::{
    Complex32, DeviceId, Frame, Layout, LayoutError, UpperLayer,
    protocol::{Arrival, Attack, AttackKind, FloorPlan, OutOfRange, Position, Scenario, Sender, World, check_range},
    random::Generator,
};
use tlpha_phy::upper::{Credential, Key, Verifier};

use crate::{
    attacker::{Attacker, Turn},
    impairments::impair,
    medium::{Link, Medium, Purpose, generator},
    rayleigh::RayleighMedium,
    room::RoomMedium,
    tapped_delay_line::PaperMedium,
};

/// Each takes a kilobyte.
const MOST_FADING_TAPS: f64 = 1e6;

#[derive(Debug, thiserror::Error)]
pub enum SimulationError {
    #[error(transparent)]
    Setting(#[from] OutOfRange),
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error("the simulation has no device '{0}'")]
    NoSuchDevice(DeviceId),
}

pub struct Simulation {
    scenario: Scenario,
    medium: Box<dyn Medium>,
    /// The medium's layout without its outermost subcarriers, for an attacker who switches.
    narrower: Arc<Layout>,
    nodes: Vec<Node>,
    verifier: Verifier,
    /// Devices and attackers made so far.
    transmitters: u32,
    rounds: u64,
}

struct Node {
    id: DeviceId,
    link: Box<dyn Link>,
    random: Generator,
    key: Key,
    last_sent: Credential,
    attacker: Option<Attacker>,
}

impl Simulation {
    pub fn new(scenario: &Scenario) -> Result<Self, SimulationError> {
        scenario.check()?;
        let medium: Box<dyn Medium> = match &scenario.world {
            World::TappedDelayLine(line) => Box::new(PaperMedium::new(scenario, line)?),
            World::Rayleigh(fading) => Box::new(RayleighMedium::new(scenario, fading)?),
            World::Room(room) => Box::new(RoomMedium::new(scenario, room)?),
        };
        check_size(&*medium, scenario.devices)?;
        let layout = medium.layout();
        let inner = without_ends(layout.subcarriers()).to_vec();
        let mut simulation = Self {
            scenario: scenario.clone(),
            narrower: Arc::new(Layout::new(inner, layout.spacing_hz(), layout.rx(), layout.tx())?),
            medium,
            nodes: Vec::new(),
            verifier: Verifier::default(),
            transmitters: 0,
            rounds: 0,
        };
        for _ in 0..scenario.devices {
            simulation.add_device()?;
        }
        Ok(simulation)
    }

    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    pub fn layout(&self) -> &Arc<Layout> {
        self.medium.layout()
    }

    /// When the next round starts.
    pub fn time_s(&self) -> f64 {
        self.rounds as f64 * self.scenario.frame_interval_s
    }

    pub fn devices(&self) -> Vec<DeviceId> {
        self.nodes.iter().map(|node| node.id.clone()).collect()
    }

    /// Devices are named `node-1`, `node-2` and so on.
    pub fn add_device(&mut self) -> Result<DeviceId, SimulationError> {
        check_size(&*self.medium, self.nodes.len() as u32 + 1)?;
        let (seed, number) = (self.scenario.seed, self.next_transmitter());
        let id = DeviceId::from(format!("node-{}", self.nodes.len() + 1).as_str());
        let key = Key(generator(seed, Purpose::Key, number).random());
        self.verifier.insert(id.clone(), key.clone(), Some(0));
        self.nodes.push(Node {
            id: id.clone(),
            link: self.medium.transmitter(number),
            random: generator(seed, Purpose::Noise, number),
            last_sent: key.sign(&id, 0),
            key,
            attacker: None,
        });
        Ok(id)
    }

    /// Starts an attack, in place of any other on the same victim.
    pub fn attack(&mut self, Attack { victim, kind }: Attack) -> Result<(), SimulationError> {
        kind.check()?;
        let (victim, number) = (self.find(&victim)?, self.next_transmitter());
        let mut random = generator(self.scenario.seed, Purpose::Noise, number);
        let link = match &kind {
            AttackKind::Nearby { wavelengths } => self.nodes[victim].link.neighbour(*wavelengths, &mut random),
            AttackKind::Insider { sender } => self.nodes[self.find(sender)?].link.neighbour(0.0, &mut random),
            _ => self.medium.transmitter(number),
        };
        self.nodes[victim].attacker = Some(Attacker::new(kind, link, random, self.time_s()));
        Ok(())
    }

    pub fn stop_attack(&mut self, victim: &DeviceId) -> Result<(), SimulationError> {
        let victim = self.find(victim)?;
        self.nodes[victim].attacker = None;
        Ok(())
    }

    pub fn attacks(&self) -> Vec<Attack> {
        let attack = |node: &Node| Some(Attack { victim: node.id.clone(), kind: node.attacker.as_ref()?.kind.clone() });
        self.nodes.iter().filter_map(attack).collect()
    }

    /// Has an effect only in a room.
    pub fn move_sender(&mut self, sender: &Sender, position: Position) -> Result<(), SimulationError> {
        let (Sender::Device(id) | Sender::AttackerOf(id)) = sender;
        let node = self.find(id)?;
        match (sender, &mut self.nodes[node]) {
            (Sender::Device(_), node) => node.link.move_to(position),
            (Sender::AttackerOf(_), node) => node.attacker.iter_mut().for_each(|it| it.link.move_to(position)),
        }
        Ok(())
    }

    pub fn floor_plan(&self) -> Option<FloorPlan> {
        let mut plan = self.medium.floor_plan(self.time_s())?;
        for node in &self.nodes {
            plan.transmitters.push((Sender::Device(node.id.clone()), node.link.position()?));
            if let Some(attacker) = &node.attacker {
                plan.transmitters.push((Sender::AttackerOf(node.id.clone()), attacker.link.position()?));
            }
        }
        Some(plan)
    }

    /// The frames of the next `rounds` frame intervals, attackers' included.
    pub fn frames(&mut self, rounds: usize) -> Vec<Frame> {
        (0..rounds).flat_map(|_| self.round()).map(|arrival| arrival.frame).collect()
    }

    /// What the receiver hears in the next frame interval, in time order.
    pub fn round(&mut self) -> Vec<Arrival> {
        let (start_s, slot_s) = (self.time_s(), self.scenario.frame_interval_s / self.nodes.len() as f64);
        self.rounds += 1;
        let mut receiver = Receiver { scenario: &self.scenario, medium: &*self.medium, verifier: &mut self.verifier };
        let mut arrivals = Vec::with_capacity(self.nodes.len());
        for (slot, node) in self.nodes.iter_mut().enumerate() {
            let time_s = start_s + slot as f64 * slot_s;
            let turn = node.attacker.as_mut().map_or(Turn { victim: true, attacker: false }, |it| it.turn(time_s));
            node.last_sent = node.key.sign(&node.id, node.last_sent.counter + 1);
            if turn.victim {
                let values = node.link.estimate(time_s, &mut node.random);
                let frame = receiver.hear(time_s, &node.id, values, Some(node.last_sent), &mut node.random);
                arrivals.push(Arrival { frame, staged_spoof: false });
            }
            if let Some(attacker) = node.attacker.as_mut().filter(|_| turn.attacker) {
                let time_s = if turn.victim { time_s + slot_s / 2.0 } else { time_s };
                let values = attacker.estimate(&*node.link, self.medium.layout(), time_s);
                let credential = match attacker.kind {
                    // A relayed tag is new to the receiver, which did not hear the victim. A replayed one is not.
                    AttackKind::Relay | AttackKind::Replayer => Some(node.last_sent),
                    AttackKind::Forger => Some(Key(attacker.random.random()).sign(&node.id, u64::MAX)),
                    _ => None,
                };
                let mut frame = receiver.hear(time_s, &node.id, values, credential, &mut attacker.random);
                if attacker.kind == AttackKind::LayoutSwitch {
                    frame.values = frame.chains().flat_map(without_ends).copied().collect();
                    frame.layout = self.narrower.clone();
                }
                arrivals.push(Arrival { frame, staged_spoof: true });
            }
        }
        arrivals
    }

    fn find(&self, id: &DeviceId) -> Result<usize, SimulationError> {
        self.nodes.iter().position(|node| node.id == *id).ok_or_else(|| SimulationError::NoSuchDevice(id.clone()))
    }

    fn next_transmitter(&mut self) -> u32 {
        self.transmitters += 1;
        self.transmitters - 1
    }
}

fn check_size(medium: &dyn Medium, devices: u32) -> Result<(), OutOfRange> {
    check_range("the number of devices", devices, 1.0, Scenario::MAX_DEVICES.into())?;
    let taps = f64::from(devices) * medium.fading_taps() as f64;
    check_range("devices x antenna pairs x fading taps", taps, 0.0, MOST_FADING_TAPS)
}

fn without_ends<T>(values: &[T]) -> &[T] {
    &values[2..values.len() - 2]
}

struct Receiver<'a> {
    scenario: &'a Scenario,
    medium: &'a dyn Medium,
    verifier: &'a mut Verifier,
}

impl Receiver<'_> {
    fn hear(
        &mut self,
        time_s: f64,
        id: &DeviceId,
        mut values: Vec<Complex32>,
        credential: Option<Credential>,
        random: &mut Generator,
    ) -> Frame {
        let (layout, noise_amplitude) = (self.medium.layout(), 10f32.powf(-self.scenario.snr_db / 20.0));
        values.iter_mut().zip(self.medium.noise(random)).for_each(|(value, noise)| *value += noise * noise_amplitude);
        impair(&mut values, layout, self.medium.fft_size(), self.scenario.impairments, random);
        Frame {
            upper: credential.map_or(UpperLayer::Absent, |credential| self.verifier.check(id, &credential)),
            sequence: credential.map(|credential| credential.counter),
            ..Frame::new(time_s, id.clone(), layout.clone(), values)
        }
    }
}
