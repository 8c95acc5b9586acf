//! The simulator against theory, through its public face.

use std::f32::consts::TAU;

use tlpha_channel::Simulation;
use tlpha_csi::{
    Complex32, Frame, UpperLayer,
    protocol::{Arrival, Attack, AttackKind, Impairments, Room, Scenario, TappedDelayLine, World},
};

fn frames(scenario: &Scenario, rounds: usize) -> Vec<Frame> {
    Simulation::new(scenario).unwrap().frames(rounds)
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let values: Vec<f32> = values.collect();
    values.iter().sum::<f32>() / values.len() as f32
}

fn similarity(a: &[Complex32], b: &[Complex32]) -> f32 {
    let energy = |values: &[Complex32]| values.iter().map(Complex32::norm_sqr).sum::<f32>();
    a.iter().zip(b).map(|(a, b)| a * b.conj()).sum::<Complex32>().norm() / (energy(a) * energy(b)).sqrt()
}

#[test]
fn delay_profile_has_the_papers_five_paths() {
    let world = World::TappedDelayLine(TappedDelayLine { doppler_interval: 0.3, ..Default::default() });
    let all = frames(&Scenario { devices: 10, snr_db: 100.0, world, ..Scenario::tl_pha() }, 200);
    let tenth: Vec<_> = all.iter().filter(|frame| frame.id.as_str() == "node-10").collect();
    let total: f32 = [0.0f32, -2.0, -4.0, -6.0, -5.0].map(|db| 10f32.powf(db / 10.0)).iter().sum();
    for delay in 0..20 {
        let tap = |chain: &[Complex32]| {
            let turn = |index: i16| Complex32::cis(TAU * f32::from(index * delay) / 128.0);
            (chain.iter().zip(-64..).map(|(value, index)| value * turn(index)).sum::<Complex32>() / 128.0).norm_sqr()
        };
        let power = mean(tenth.iter().flat_map(|frame| frame.chains().map(tap)));
        match [(0, 0.0), (2, -2.0), (4, -4.0), (8, -6.0), (12, -5.0)].iter().find(|path| path.0 == delay) {
            Some((_, db)) => assert!((10.0 * (power * total).log10() - db).abs() < 0.4, "{delay}: {power}"),
            None => assert!(power < 1e-6, "{delay}: {power}"),
        }
    }
}

#[test]
fn estimation_error_is_the_inverse_of_the_snr() {
    for preset in [Scenario::tl_pha(), Scenario::conv_lstm(), Scenario::office()] {
        let at =
            |snr_db| frames(&Scenario { devices: 3, snr_db, impairments: Impairments::NONE, ..preset.clone() }, 50);
        let truth = at(200.0);
        for snr_db in [2.0, 8.0, 20.0] {
            let noisy = at(snr_db);
            let pairs = noisy.iter().zip(&truth).flat_map(|(a, b)| a.values.iter().zip(&b.values));
            let error_db = 10.0 * mean(pairs.map(|(a, b)| (a - b).norm_sqr())).log10();
            assert!((error_db + snr_db).abs() < 0.3, "{:?} at {snr_db} dB: {error_db}", preset.world);
        }
    }
}

#[test]
fn impairments_differ_by_frame_and_chain_and_keep_each_chains_shape() {
    let clean = Scenario { devices: 1, snr_db: 200.0, impairments: Impairments::NONE, ..Scenario::office() };
    let impaired = frames(&Scenario { impairments: Impairments::default(), ..clean.clone() }, 400);
    let mut between_chains = Complex32::ZERO;
    let (mut gains_db, mut offsets) = (Vec::new(), Vec::new());
    for (impaired, clean) in impaired.iter().zip(frames(&clean, 400)) {
        let ratio = |at: usize| impaired.values[at] / clean.values[at];
        assert!((ratio(0).norm() / ratio(51).norm() - 1.0).abs() < 1e-3);
        gains_db.push(20.0 * ratio(0).norm().log10());
        offsets.push((ratio(1) / ratio(0)).arg() * 64.0 / TAU);
        between_chains += Complex32::cis((ratio(26) / ratio(78)).arg()) / 400.0;
    }
    // A uniform draw within ±a has mean square a²/3.
    assert!((mean(gains_db.iter().map(|db| db * db)) - 3.0).abs() < 0.5);
    assert!((mean(offsets.iter().map(|samples| samples * samples)) - 1.0 / 3.0).abs() < 0.06);
    assert!(between_chains.norm() < 0.15);
}

fn attacked(scenario: &Scenario, kind: AttackKind, rounds: usize) -> Vec<Arrival> {
    let mut simulation = Simulation::new(scenario).unwrap();
    simulation.attack(Attack { victim: "node-1".into(), kind }).unwrap();
    (0..rounds).flat_map(|_| simulation.round()).collect()
}

fn quiet_room(seed: u64, antennas: u32) -> Scenario {
    let world = World::Room(Room { people: 0, ..Default::default() });
    Scenario { seed, antennas, devices: 1, snr_db: 200.0, impairments: Impairments::NONE, world, ..Scenario::office() }
}

fn likeness_to_victim(kind: AttackKind, antennas: u32) -> f32 {
    mean((0..30).map(|seed| {
        let heard = attacked(&quiet_room(seed, antennas), kind.clone(), 1);
        similarity(&heard[0].frame.values, &heard[1].frame.values)
    }))
}

#[test]
fn a_rooms_channel_follows_position() {
    let at = |wavelengths| likeness_to_victim(AttackKind::Nearby { wavelengths }, 2);
    assert!(at(0.0) > 0.9999 && at(0.02) > 0.98);
    assert!(at(0.02) > at(0.2) && at(0.2) > at(1.0));
    // A wavelength away, little is left beyond what any two places in the room share.
    let unrelated = likeness_to_victim(AttackKind::Stranger, 2);
    assert!(at(1.0) - unrelated < 0.5 * (1.0 - unrelated), "{} against {unrelated}", at(1.0));
}

#[test]
fn a_mimic_matches_one_antenna_but_not_four() {
    let mimic = AttackKind::Mimic { estimate_snr_db: 60.0 };
    assert!(likeness_to_victim(mimic.clone(), 1) > 0.999);
    assert!(likeness_to_victim(mimic, 4) < 0.8);
}

#[test]
fn the_upper_layer_catches_forgery_and_replay_but_not_a_relay() {
    for (kind, expected) in [
        (AttackKind::Stranger, UpperLayer::Absent),
        (AttackKind::Forger, UpperLayer::Failed),
        (AttackKind::Replayer, UpperLayer::Failed),
        (AttackKind::Relay, UpperLayer::Verified),
    ] {
        let heard = attacked(&Scenario::office(), kind, 5);
        assert_eq!(heard.iter().filter(|arrival| arrival.staged_spoof).count(), 5);
        for arrival in heard {
            assert_eq!(arrival.frame.upper, if arrival.staged_spoof { expected } else { UpperLayer::Verified });
        }
    }
}

#[test]
fn every_attack_sends_usable_frames_in_time_order_and_repeats_by_seed() {
    for (name, kind) in AttackKind::presets() {
        let scenario = Scenario { devices: 2, frame_interval_s: 0.5, transmit_antennas: 2, ..Scenario::office() };
        let heard = attacked(&scenario, kind.clone(), 20);
        assert!(heard.iter().any(|arrival| arrival.staged_spoof), "{name}");
        assert!(heard.iter().all(|arrival| arrival.frame.is_usable()), "{name}");
        assert!(heard.is_sorted_by(|a, b| a.frame.time_s < b.frame.time_s), "{name}");
        assert_eq!(heard, attacked(&scenario, kind.clone(), 20));
        assert_ne!(heard, attacked(&Scenario { seed: 1, ..scenario }, kind, 20));
    }
}

#[test]
fn a_world_too_large_for_memory_is_refused() {
    for preset in [Scenario::conv_lstm(), Scenario::tl_pha()] {
        let refusal = Simulation::new(&Scenario { devices: 10_000, antennas: 32, ..preset }).err().unwrap();
        assert!(refusal.to_string().contains("fading taps"), "{refusal}");
    }
}
