//! The default method in the simulated office, where few paths are resolved and people walk about.

use tlpha_channel::Simulation;
use tlpha_csi::{
    Frame,
    protocol::{Attack, AttackKind, Scenario},
};
use tlpha_profile::{IncidentDetector, Outcome, Profiles, Settings};

fn office(seed: u64) -> Simulation {
    Simulation::new(&Scenario { seed, ..Scenario::office() }).unwrap()
}

fn enrolled(frames: &[Frame]) -> Profiles {
    let mut profiles = Profiles::new(frames[0].layout.clone(), Settings::default());
    profiles.enroll(frames);
    profiles
}

/// Whether the first device's frames of the next `rounds` frame intervals raise an alert.
fn alerts(simulation: &mut Simulation, profiles: &mut Profiles, rounds: usize) -> bool {
    let (id, mut detector) = (simulation.devices().remove(0), IncidentDetector::default());
    let mut frames = simulation.frames(rounds).into_iter().filter(|frame| frame.id == id);
    frames.any(|frame| detector.observe(frame.time_s, profiles.judge(&frame).suspect).is_some())
}

/// Whether a device enrolled alone keeps 90% of its frames, and refuses 85% of those of strangers who take turns.
fn is_told_from_strangers(seed: u64, enrolled_frames: usize, strangers: usize) -> bool {
    let mut simulation =
        Simulation::new(&Scenario { seed, devices: 1 + strangers as u32, ..Scenario::office() }).unwrap();
    let frames: Vec<Frame> = (0..enrolled_frames).map(|_| simulation.frames(1).remove(0)).collect();
    let (mut profiles, mut accepted) = (enrolled(&frames), [0; 2]);
    for round in 0..400 {
        let sender = if round % 4 == 3 { 1 + round / 4 % strangers } else { 0 };
        let frame = Frame { id: frames[0].id.clone(), ..simulation.frames(1).remove(sender) };
        accepted[sender.min(1)] += u32::from(profiles.judge(&frame).outcome == Outcome::Accept);
    }
    accepted[0] > 270 && accepted[1] < 15
}

#[test]
fn a_lone_device_is_told_from_strangers_in_most_placements() {
    let bad: Vec<u64> = (0..12).filter(|&seed| !is_told_from_strangers(seed, 100, 4)).collect();
    assert!(bad.len() <= 3, "{bad:?}");
}

#[test]
fn a_passer_by_during_enrolment_does_not_let_strangers_in() {
    for seed in [2001, 2004] {
        assert!(is_told_from_strangers(seed, 200, 8), "seed {seed}");
    }
}

#[test]
fn a_leap_within_a_disturbance_raises_no_alert() {
    let mut simulation = office(8003);
    let mut profiles = enrolled(&simulation.frames(200));
    let mut detector = IncidentDetector::default();
    for frame in simulation.frames(10_000).iter().skip(1).step_by(5) {
        assert_eq!(detector.observe(frame.time_s, profiles.judge(frame).suspect), None);
    }
}

#[test]
fn people_raise_no_alert_and_attackers_do() {
    for kind in [AttackKind::Takeover { silence_s: 5.0 }, AttackKind::Relay, AttackKind::Nearby { wavelengths: 1.0 }] {
        let mut simulation = office(12);
        let mut profiles = enrolled(&simulation.frames(200));
        // In this time, a shadow upsets the levels across the first device's antennas.
        assert!(!alerts(&mut simulation, &mut profiles, 3600));
        simulation.attack(Attack { victim: simulation.devices().remove(0), kind: kind.clone() }).unwrap();
        assert!(alerts(&mut simulation, &mut profiles, 520), "{kind:?}");
    }
}
