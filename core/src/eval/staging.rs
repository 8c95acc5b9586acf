//! A trial's frames from the simulator.

use rand::RngExt;
use tlpha_channel::Simulation;
use tlpha_csi::{
    DeviceId, Frame, UpperLayer,
    protocol::{Attack, AttackKind, check_range},
    random::generator,
};

use super::{
    EvalError,
    data::{Device, Probe},
    trial::{StagedAttack, Trial},
};

/// 800 MB of CSI.
const MOST_VALUES: f64 = 1e8;
const ROAMING_STREAM: u64 = 8;

fn start(trial: &Trial, rounds: usize) -> Result<Simulation, EvalError> {
    let simulation = Simulation::new(&trial.scenario)?;
    let values = rounds as f64 * f64::from(trial.scenario.devices) * simulation.layout().values_per_frame() as f64;
    check_range("the number of CSI values in a run", values, 0.0, MOST_VALUES)?;
    Ok(simulation)
}

/// A tag that verified would tell the method the truth. Only one that failed is kept.
fn untagged(frame: Frame) -> Frame {
    let upper = if frame.upper == UpperLayer::Failed { UpperLayer::Failed } else { UpperLayer::Absent };
    Frame { upper, sequence: None, ..frame }
}

/// Each device's training frames, and `later` more.
pub fn devices(trial: &Trial, later: usize) -> Result<Vec<Device>, EvalError> {
    let train = trial.frames.train as usize;
    let mut simulation = start(trial, train + later)?;
    let mut devices: Vec<Device> =
        simulation.devices().into_iter().map(|id| Device { id, early: Vec::new(), late: Vec::new() }).collect();
    for round in 0..train + later {
        for (device, arrival) in devices.iter_mut().zip(simulation.round()) {
            if round < train { &mut device.early } else { &mut device.late }.push(untagged(arrival.frame));
        }
    }
    Ok(devices)
}

/// The frames to learn and the test, with an attacker on every device.
pub fn attacked(trial: &Trial, attack: &StagedAttack) -> Result<(Vec<Frame>, Vec<Probe>), EvalError> {
    let (train, rounds) = (trial.frames.train, trial.frames.train + trial.frames.test);
    let mut simulation = start(trial, rounds as usize)?;
    let random = &mut generator(trial.scenario.seed, ROAMING_STREAM);
    let first = if attack.trained { 0 } else { train + attack.after };
    let zero_s = f64::from(train + attack.after) * trial.scenario.frame_interval_s;
    let (mut lesson, mut probes) = (Vec::new(), Vec::new());
    for round in 0..rounds {
        if round >= first && (round - first).is_multiple_of(attack.roams_every.unwrap_or(u32::MAX)) {
            for victim in simulation.devices() {
                let mut kind = attack.kind.clone();
                if let (AttackKind::Nearby { wavelengths }, Some(_)) = (&mut kind, attack.roams_every) {
                    // Uniform over the disc.
                    *wavelengths *= random.random::<f64>().sqrt();
                }
                if kind != (AttackKind::Insider { sender: victim.clone() }) {
                    simulation.attack(Attack { victim, kind })?;
                }
            }
        }
        let heard = round.is_multiple_of(attack.one_in.unwrap_or(1));
        for arrival in simulation.round().into_iter().filter(|arrival| heard || !arrival.staged_spoof) {
            let frame = untagged(arrival.frame);
            let attacker = || DeviceId::from(format!("spoofer of {}", frame.id).as_str());
            let sender = if arrival.staged_spoof { attacker() } else { frame.id.clone() };
            if round < train {
                // A window method takes each id's frames for one moving channel. Under one id, the attacker's jumps
                // would teach it that any jump is genuine.
                let place = attack.roams_every.filter(|_| arrival.staged_spoof && trial.settings.method.has_window());
                let id = place.map(|every| format!("{sender} at {}", round / every).as_str().into());
                lesson.push(Frame { id: id.unwrap_or(sender), ..frame });
            } else {
                probes.push(Probe { time_s: frame.time_s - zero_s, frame, sender });
            }
        }
    }
    Ok((lesson, probes))
}
