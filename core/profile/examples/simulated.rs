//! Measures the method in simulation: `simulated paper|strangers [FIRST_SEED]|cost`.
//!
//! Alerts are counted through the engine, by the `alerts` example of `tlpha-core`.

use std::{error::Error, time::Instant};

use tlpha_channel::Simulation;
use tlpha_csi::{
    Frame,
    protocol::{Impairments, Scenario, TappedDelayLine, World},
};
use tlpha_profile::{Outcome, Profiles, Settings};

type Outcomes<T = ()> = Result<T, Box<dyn Error>>;

const PLACEMENTS: u64 = 20;

fn enrolled(frames: &[Frame]) -> Profiles {
    let mut profiles = Profiles::new(frames[0].layout.clone(), Settings::default());
    profiles.enroll(frames);
    profiles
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
fn strangers(first_seed: u64) -> Outcomes {
    const STRANGERS: usize = 8;
    println!(
        "devices | antennas | frames enrolled | refused, % | strangers accepted, % | placements within 10% and 15%"
    );
    for (devices, antennas, rounds) in [(1, 2, 100), (1, 2, 200), (3, 2, 200), (5, 2, 200), (1, 1, 100), (5, 1, 200)] {
        let (senders, mut totals, mut good) = (devices + STRANGERS, [0.0; 2], 0);
        for seed in first_seed..first_seed + PLACEMENTS {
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
        Some("strangers") => strangers(std::env::args().nth(2).map_or(Ok(2000), |seed| seed.parse::<u32>())?.into()),
        Some("cost") => cost(),
        _ => Err("name one of paper, strangers and cost".into()),
    }
}
