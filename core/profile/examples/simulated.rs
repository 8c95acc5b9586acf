//! Measures the method in simulation: `simulated paper|strangers|office [FIRST_SEED]|attacks|cost`.

use std::{error::Error, time::Instant};

use tlpha_channel::Simulation;
use tlpha_csi::{
    Frame,
    protocol::{Attack, AttackKind, Impairments, Scenario, TappedDelayLine, World},
};
use tlpha_profile::{IncidentDetector, IncidentEvent, Outcome, Profiles, Settings};

type Outcomes<T = ()> = Result<T, Box<dyn Error>>;

const PLACEMENTS: u64 = 20;

fn enrolled(frames: &[Frame]) -> Profiles {
    let mut profiles = Profiles::new(frames[0].layout.clone(), Settings::default());
    profiles.enroll(frames);
    profiles
}

fn office(seed: u64) -> Outcomes<(Simulation, Profiles)> {
    let mut simulation = Simulation::new(&Scenario { seed, ..Scenario::office() })?;
    let profiles = enrolled(&simulation.frames(200));
    Ok((simulation, profiles))
}

fn percent(part: u32, whole: u32) -> f64 {
    100.0 * f64::from(part) / f64::from(whole.max(1))
}

/// Every other node is a stranger, who takes one in three of its neighbour's slots.
fn paper() -> Outcomes {
    for doppler_interval in [0.001, 0.125] {
        let (mut wrong, mut judged) = ([0; 2], [0; 2]);
        for seed in 0..16 {
            let world = World::TappedDelayLine(TappedDelayLine { doppler_interval, ..Default::default() });
            let impairments = Impairments::default();
            let scenario = Scenario { seed, devices: 12, snr_db: 6.0, impairments, world, ..Scenario::tl_pha() };
            let mut simulation = Simulation::new(&scenario)?;
            let victim = seed as usize % 2;
            let genuine: Vec<Frame> = simulation.frames(200).into_iter().skip(victim).step_by(2).collect();
            let mut profiles = enrolled(&genuine);
            for round in 0..500 {
                let spoofed = usize::from(round % 3 == 0);
                for pair in simulation.frames(1).chunks(2) {
                    let frame = Frame { id: pair[victim].id.clone(), ..pair[victim ^ spoofed].clone() };
                    let accepted = profiles.judge(&frame).outcome == Outcome::Accept;
                    wrong[spoofed] += u32::from(accepted == (spoofed == 1));
                    judged[spoofed] += 1;
                }
            }
        }
        let [refused, missed] = [0, 1].map(|kind| percent(wrong[kind], judged[kind]));
        let error = (refused + missed) / 2.0;
        println!("{doppler_interval}: false alarms {refused:.2}%, misses {missed:.2}%, error {error:.2}%");
    }
    Ok(())
}

/// Eight strangers elsewhere in the office take turns at every fourth frame of the first device.
fn strangers() -> Outcomes {
    const STRANGERS: usize = 8;
    println!(
        "devices | antennas | frames enrolled | refused, % | strangers accepted, % | placements within 10% and 15%"
    );
    for (devices, antennas, rounds) in [(1, 2, 100), (1, 2, 200), (3, 2, 200), (5, 2, 200), (1, 1, 100), (5, 1, 200)] {
        let (senders, mut totals, mut good) = (devices + STRANGERS, [0.0; 2], 0);
        for seed in 2000..2000 + PLACEMENTS {
            let scenario = Scenario { seed, devices: senders as u32, antennas, ..Scenario::office() };
            let mut simulation = Simulation::new(&scenario)?;
            let genuine: Vec<Frame> =
                (0..rounds).flat_map(|_| simulation.frames(1).into_iter().take(devices)).collect();
            let (mut profiles, mut wrong) = (enrolled(&genuine), [0; 2]);
            for round in 0..1000 {
                let (frames, spoofed) = (simulation.frames(1), round % 4 == 3);
                let sender = if spoofed { devices + round / 4 % STRANGERS } else { 0 };
                let frame = Frame { id: frames[0].id.clone(), ..frames[sender].clone() };
                wrong[usize::from(spoofed)] +=
                    u32::from((profiles.judge(&frame).outcome == Outcome::Accept) == spoofed);
            }
            let [refused, missed] = [percent(wrong[0], 750), percent(wrong[1], 250)];
            totals = [totals[0] + refused, totals[1] + missed];
            good += u32::from(refused < 10.0 && missed < 15.0);
        }
        let [refused, missed] = totals.map(|total| total / PLACEMENTS as f64);
        println!("{devices} | {antennas} | {rounds} | {refused:.1} | {missed:.1} | {good}");
    }
    Ok(())
}

#[derive(Default)]
struct Tally {
    spoofs: u32,
    missed: u32,
    alerted_within_ten: u32,
    alerted: u32,
    drifted_far: u32,
}

/// Attacks the first device for `rounds` frame intervals.
fn attack(
    simulation: &mut Simulation,
    mut profiles: Profiles,
    kind: AttackKind,
    rounds: u32,
    tally: &mut Tally,
) -> Outcomes {
    let victim = simulation.devices().remove(0);
    simulation.attack(Attack { victim: victim.clone(), kind })?;
    let (mut detector, mut spoofs, mut alerted_after) = (IncidentDetector::default(), 0, None);
    for arrival in (0..rounds).flat_map(|_| simulation.round()).filter(|arrival| arrival.frame.id == victim) {
        let decision = profiles.judge(&arrival.frame);
        spoofs += u32::from(arrival.staged_spoof);
        tally.missed += u32::from(arrival.staged_spoof && decision.outcome == Outcome::Accept);
        if detector.observe(arrival.frame.time_s, decision.suspect).is_some() {
            alerted_after.get_or_insert(spoofs);
        }
    }
    tally.spoofs += spoofs;
    tally.alerted += u32::from(alerted_after.is_some());
    tally.alerted_within_ten += u32::from(alerted_after.is_some_and(|spoofs| spoofs <= 10));
    tally.drifted_far += u32::from(profiles.drift(&victim).is_far());
    Ok(())
}

/// Three quiet minutes, and then a spoofer one wavelength from the first device.
fn quiet_office(first_seed: u64) -> Outcomes {
    let (mut refused, mut judged, mut false_alerts, mut tally) = (0, 0, 0, Tally::default());
    for seed in first_seed..first_seed + PLACEMENTS {
        let (mut simulation, mut profiles) = office(seed)?;
        let mut detectors = vec![IncidentDetector::default(); simulation.devices().len()];
        for _ in 0..18_000 {
            for (frame, detector) in simulation.frames(1).iter().zip(&mut detectors) {
                let decision = profiles.judge(frame);
                refused += u32::from(decision.outcome != Outcome::Accept);
                judged += 1;
                let event = detector.observe(frame.time_s, decision.suspect);
                false_alerts += u32::from(matches!(event, Some(IncidentEvent::Started(_))));
            }
        }
        attack(&mut simulation, profiles, AttackKind::Nearby { wavelengths: 1.0 }, 10, &mut tally)?;
    }
    println!("false alarms {:.3}%, false alerts {false_alerts}", percent(refused, judged));
    println!("spoofer alerted on within 10 frames: {} of {PLACEMENTS}", tally.alerted_within_ten);
    Ok(())
}

fn attacks() -> Outcomes {
    let nearby = [0.1, 0.5, 4.0].map(|wavelengths| ("nearby", AttackKind::Nearby { wavelengths }));
    println!("attack | frames accepted, % | alerted within 10 frames | alerted | drift flagged");
    for (_, kind) in AttackKind::presets().into_iter().take(8).chain(nearby) {
        let rounds = match kind {
            AttackKind::Poisoner { .. } => 1200,
            AttackKind::Takeover { .. } => 700,
            _ => 200,
        };
        let mut tally = Tally::default();
        for seed in 0..PLACEMENTS {
            let (mut simulation, profiles) = office(seed)?;
            attack(&mut simulation, profiles, kind.clone(), rounds, &mut tally)?;
        }
        let Tally { spoofs, missed, alerted_within_ten, alerted, drifted_far } = tally;
        println!("{kind:?} | {:.1} | {alerted_within_ten} | {alerted} | {drifted_far}", percent(missed, spoofs));
    }
    Ok(())
}

fn cost() -> Outcomes {
    for (devices, antennas, transmit_antennas) in [(20, 1, 1), (20, 2, 1), (2, 8, 8), (1000, 1, 1)] {
        let mut simulation = Simulation::new(&Scenario { devices, antennas, transmit_antennas, ..Scenario::office() })?;
        let frames = simulation.frames(200);
        let start = Instant::now();
        let mut profiles = enrolled(&frames);
        let enrolment_s = start.elapsed().as_secs_f64();
        let mut best_us = f64::INFINITY;
        // The first frames fill the galleries. Batches are short, so that the best escapes other work on the machine.
        simulation.frames(50).iter().for_each(|frame| _ = profiles.judge(frame));
        for frames in simulation.frames(50).chunks(20) {
            let start = Instant::now();
            frames.iter().for_each(|frame| _ = std::hint::black_box(profiles.judge(frame)));
            best_us = best_us.min(1e6 * start.elapsed().as_secs_f64() / frames.len() as f64);
        }
        let size_kb = profiles.to_bytes().len() / devices as usize / 1000;
        println!("{devices} devices, {}: {enrolment_s:.2} s, {best_us:.1} µs, {size_kb} kB", profiles.layout());
    }
    Ok(())
}

fn main() -> Outcomes {
    match std::env::args().nth(1).as_deref() {
        Some("paper") => paper(),
        Some("strangers") => strangers(),
        Some("office") => quiet_office(std::env::args().nth(2).map_or(Ok(0), |seed| seed.parse())?),
        Some("attacks") => attacks(),
        Some("cost") => cost(),
        _ => Err("name one of paper, strangers, office, attacks and cost".into()),
    }
}
