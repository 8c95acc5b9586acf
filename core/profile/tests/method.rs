//! The promises of the default method, on channels of a few seeded paths.

use std::sync::Arc;

use tlpha_csi::{
    Complex32, DeviceId, Frame, Layout,
    random::{Generator, complex_normal, generator, index, normal},
};
use tlpha_profile::{DriftDetector, IncidentDetector, IncidentEvent, LoadError, Outcome, Profiles, Settings, agree};

const PATHS: usize = 8;

/// Sends frames 10 ms apart at 30 dB, each chain with its own random gain, phase and timing.
struct Air {
    layout: Arc<Layout>,
    random: Generator,
    time_s: f64,
}

impl Air {
    fn new(subcarriers: usize, rx: usize, tx: usize) -> Self {
        let layout = Arc::new(Layout::centred(subcarriers, None, rx, tx).unwrap());
        Self { layout, random: generator(1, 0), time_s: 0.0 }
    }

    /// The path gains of every chain at one place.
    fn place(&self, seed: u64) -> Vec<Complex32> {
        let random = &mut generator(seed, 1);
        (0..self.layout.chains() * PATHS).map(|_| complex_normal(random) / (PATHS as f32).sqrt()).collect()
    }

    fn send(&mut self, id: &str, gains: &[Complex32]) -> Frame {
        self.time_s += 0.01;
        let (subcarriers, random) = (self.layout.subcarriers(), &mut self.random);
        let mut values = Vec::new();
        for paths in gains.chunks(PATHS) {
            let (gain, timing) =
                (Complex32::from_polar(normal(random).mul_add(0.1, 1.0), 9.0 * normal(random)), normal(random));
            for &subcarrier in subcarriers {
                let phase = -6.0 * f32::from(subcarrier) / subcarriers.len() as f32;
                let path = |(delay, gain): (usize, &Complex32)| gain * Complex32::cis(phase * (delay as f32 + timing));
                let response: Complex32 = paths.iter().enumerate().map(path).sum();
                values.push(gain * (response + 0.03 * complex_normal(random)));
            }
        }
        Frame::new(self.time_s, id.into(), self.layout.clone(), values)
    }

    fn frames(&mut self, id: &str, place: u64, count: usize) -> Vec<Frame> {
        let gains = self.place(place);
        (0..count).map(|_| self.send(id, &gains)).collect()
    }

    fn enroll(&self, frames: &[Frame]) -> (Profiles, String) {
        let mut profiles = Profiles::new(self.layout.clone(), Settings::default());
        let warnings = profiles.enroll(frames).join("\n");
        (profiles, warnings)
    }

    /// Device "a" at place 1.
    fn lone_device(&mut self) -> Profiles {
        let frames = self.frames("a", 1, 100);
        self.enroll(&frames).0
    }
}

fn accepted(profiles: &mut Profiles, frames: &[Frame]) -> usize {
    frames.iter().filter(|frame| profiles.judge(frame).outcome == Outcome::Accept).count()
}

#[test]
fn one_device_is_told_from_strangers_in_every_layout_within_the_size_limit() {
    for (subcarriers, rx, tx) in [(52, 1, 1), (30, 3, 2), (114, 2, 1), (2048, 1, 1), (64, 8, 8)] {
        let mut air = Air::new(subcarriers, rx, tx);
        let mut profiles = air.lone_device();
        assert_eq!(accepted(&mut profiles, &air.frames("a", 1, 100)), 100, "{}", air.layout);
        assert_eq!(accepted(&mut profiles, &air.frames("a", 2, 20)), 0, "{}", air.layout);
        assert!(profiles.to_bytes().len() < 200_000);
        assert_eq!(profiles.expected(&"a".into()).len(), air.layout.values_per_frame());
    }
}

#[test]
fn amplitudes_alone_dead_chains_and_extreme_gains_work() {
    let changes: [fn(&mut Frame); 4] = [
        |frame| frame.values.iter_mut().for_each(|value| *value = value.norm().into()),
        |frame| frame.values[..52].fill(Complex32::ZERO),
        |frame| frame.values.iter_mut().for_each(|value| *value *= 1e36),
        |frame| frame.values.iter_mut().for_each(|value| *value *= 1e-36),
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let mut air = Air::new(52, 3, 1);
        let mut sets = [air.frames("a", 1, 100), air.frames("a", 1, 20), air.frames("a", 2, 20)];
        sets.iter_mut().flatten().for_each(change);
        let (mut profiles, _) = air.enroll(&sets[0]);
        assert_eq!([1, 2].map(|set| accepted(&mut profiles, &sets[set])), [20, 0], "change {number}");
    }
}

#[test]
fn a_flat_channel_is_judged_by_its_antennas_or_warned_of() {
    let mut air = Air::new(52, 8, 1);
    let flat = |air: &mut Air, place| {
        let mut gains = air.place(place);
        gains.chunks_mut(PATHS).for_each(|paths| paths[1..].fill(Complex32::ZERO));
        (0..60).map(|_| air.send("a", &gains)).collect::<Vec<_>>()
    };
    let frames = flat(&mut air, 1);
    let (mut profiles, _) = air.enroll(&frames);
    assert_eq!([1, 2].map(|place| accepted(&mut profiles, &flat(&mut air, place))), [60, 0]);

    let mut air = Air::new(1, 1, 1);
    let frames = air.frames("a", 1, 10);
    let (mut profiles, warnings) = air.enroll(&frames);
    assert!(warnings.contains("flat channel"), "{warnings}");
    assert_eq!(accepted(&mut profiles, &frames), 0);
}

#[test]
fn five_frames_enrol_a_device_and_leave_the_others_alone() {
    let mut air = Air::new(52, 2, 1);
    let mut profiles = air.lone_device();
    let before = profiles.to_bytes();
    profiles.enroll(&air.frames("b", 2, 5));
    assert_eq!([2, 1, 3].map(|place| accepted(&mut profiles, &air.frames("b", place, 20))), [20, 0, 0]);
    assert!(profiles.enroll(&air.frames("c", 3, 2))[0].contains("not enrolled"));
    profiles.remove(&"b".into());
    assert!(profiles.to_bytes() == before);
}

#[test]
fn several_shapes_are_kept_and_strays_are_not() {
    let mut air = Air::new(52, 1, 1);
    let mut frames: Vec<Frame> = (0..200).flat_map(|at| air.frames("a", 1 + at % 2, 1)).collect();
    frames[0] = air.frames("a", 3, 1).remove(0);
    let (mut profiles, warnings) = air.enroll(&frames);
    assert!(warnings.contains("two senders"), "{warnings}");
    assert_eq!([1, 2, 3].map(|place| accepted(&mut profiles, &air.frames("a", place, 20))), [20, 20, 0]);
}

#[test]
fn warnings_name_twins_and_a_budget_out_of_reach() {
    let mut air = Air::new(52, 2, 1);
    let apart = [air.frames("a", 1, 100), air.frames("b", 2, 100)].concat();
    assert_eq!(air.enroll(&apart).1, "");
    let twins = [air.frames("a", 1, 100), air.frames("b", 1, 100)].concat();
    assert!(air.enroll(&twins).1.contains("'a' and 'b' cannot be told apart"));
    let moved = [air.frames("a", 1, 60), air.frames("a", 2, 40)].concat();
    assert!(air.enroll(&moved).1.contains("false-alarm budget"));
}

#[test]
fn a_new_budget_applies_to_later_enrolments() {
    let mut air = Air::new(52, 2, 1);
    let moved = [air.frames("b", 2, 80), air.frames("b", 3, 20)].concat();
    let mut profiles = air.lone_device();
    assert!(profiles.enroll(&moved).concat().contains("budget of 5.0%"));
    profiles.set_false_alarm_budget(0.5);
    assert!(!profiles.enroll(&moved).concat().contains("budget"));
}

#[test]
fn neither_silence_nor_persistence_lets_a_stranger_in() {
    let mut air = Air::new(52, 1, 1);
    let mut profiles = air.lone_device();
    let mut outcome = |air: &mut Air, place| profiles.judge(&air.frames("a", place, 1)[0]).outcome;
    assert_eq!([2, 1, 2].map(|place| outcome(&mut air, place)), [Outcome::Unsure, Outcome::Accept, Outcome::Reject]);
    for gap_s in [1e6, -1e6] {
        air.time_s += gap_s;
        assert!((0..1000).all(|_| outcome(&mut air, 2) == Outcome::Unsure));
        assert_eq!(outcome(&mut air, 1), Outcome::Accept);
    }
    profiles.restart();
    assert_eq!(profiles.judge(&air.frames("a", 2, 1)[0]).outcome, Outcome::Unsure);
}

/// The frames of a blend from place 1 to `target`, which then stays there.
fn walk(air: &mut Air, target: &[Complex32]) -> Vec<Frame> {
    let start = air.place(1);
    let blend = |share: f32| start.iter().zip(target).map(|(a, b)| a + (b - a) * share).collect::<Vec<_>>();
    (0..400).map(|step| air.send("a", &blend((step as f32 / 300.0).min(1.0)))).collect()
}

#[test]
fn a_drifting_channel_is_followed_and_reported() {
    let mut air = Air::new(52, 8, 1);
    // Only drift over paths that enrolment saw change is followed, so enrol while the channel moves.
    let there = air.place(3);
    let out = walk(&mut air, &there);
    let frames: Vec<Frame> = out.iter().step_by(2).chain(out.iter().rev().step_by(2)).cloned().collect();
    let (mut profiles, id) = (air.enroll(&frames).0, DeviceId::from("a"));
    accepted(&mut profiles, &air.frames("a", 1, 100));
    assert!(!profiles.drift(&id).is_far());
    let target = air.place(2);
    let frames = walk(&mut air, &target);
    assert_eq!(accepted(&mut profiles, &frames), 400);
    assert!(profiles.drift(&id).is_far());
    assert_eq!(accepted(&mut profiles, &air.frames("a", 1, 10)), 10, "the enrolled channel is never pushed out");
}

#[test]
fn a_walk_to_other_paths_is_cut_short() {
    let mut air = Air::new(52, 1, 1);
    let mut profiles = air.lone_device();
    let mut let_in = 0;
    for place in 2..8 {
        let target = air.place(place);
        let frames = walk(&mut air, &target);
        accepted(&mut profiles, &frames[..300]);
        let_in += accepted(&mut profiles, &frames[300..]);
    }
    assert!(let_in <= 30, "{let_in} of 600 frames from the walks' ends were accepted");
}

#[test]
fn fast_fading_is_judged_by_the_delay_profile() {
    let mut air = Air::new(64, 8, 1);
    let mut fading = |id: &str, last_path: usize, seeds: std::ops::Range<u64>| -> Vec<Frame> {
        let frame = |seed| {
            let mut gains = air.place(seed);
            let unused = |at: usize| at % PATHS > 1 && at % PATHS != last_path;
            gains.iter_mut().enumerate().filter(|(at, _)| unused(*at)).for_each(|(_, gain)| *gain = Complex32::ZERO);
            air.send(id, &gains)
        };
        seeds.map(frame).collect()
    };
    let frames = [fading("a", 3, 0..200), fading("b", 7, 200..400)].concat();
    let (genuine, spoofed) = (fading("a", 3, 400..500), fading("a", 5, 500..600));
    let (mut profiles, _) = air.enroll(&frames);
    assert!(accepted(&mut profiles, &genuine) >= 95);
    assert!(accepted(&mut profiles, &spoofed) <= 5);
}

#[test]
fn frames_agree_only_when_all_share_a_channel() {
    let mut air = Air::new(52, 2, 1);
    for place in 0..20 {
        let mut frames = air.frames("a", place, 5);
        assert!(agree(&frames));
        frames[place as usize % 5] = air.frames("a", place + 100, 1).remove(0);
        assert!(!agree(&frames));
    }
    assert!(!agree(&[]));
}

#[test]
fn an_attack_is_one_incident_and_stray_refusals_are_none() {
    let mut detector = IncidentDetector::default();
    let suspect =
        |at: u32| if (1010..1300).contains(&at) { at % 100 < 40 } else { at.is_multiple_of(500) && at != 1000 };
    let events: Vec<_> = (1..3000).filter_map(|at| detector.observe(f64::from(at) / 100.0, suspect(at))).collect();
    assert_eq!(events.iter().filter(|event| matches!(event, IncidentEvent::Started(_))).count(), 1);
    let Some(IncidentEvent::Ended(incident)) = events.last() else { panic!("the incident never ended") };
    assert_eq!((incident.start_s, incident.end_s, incident.suspect_frames), (10.1, 15.0, 111));
}

#[test]
fn drift_is_told_when_it_lasts_whatever_the_pauses() {
    let starts = |is_far: fn(u32) -> bool, time_s: fn(u32) -> f64| -> Vec<u32> {
        let mut detector = DriftDetector::default();
        (0..200)
            .filter(|&at| matches!(detector.observe(time_s(at), is_far(at)), Some(IncidentEvent::Started(_))))
            .collect()
    };
    assert_eq!(starts(|at| at % 30 < 10, f64::from), [], "passers-by");
    assert_eq!(starts(|at| at % 100 >= 50, f64::from), [65, 165], "two poisoners");
    assert_eq!(starts(|at| at % 10 > 0, f64::from), [18], "short returns");
    assert_eq!(starts(|at| at % 30 < 10, |at| 1e3 * f64::from(at)), [], "silences");
    assert_eq!(starts(|_| true, |at| f64::from(at % 10)), [16], "a clock that steps back");
}

#[test]
fn the_seed_reaches_only_the_thresholds_of_devices_with_company() {
    let mut air = Air::new(52, 1, 1);
    // The channels glide, since a very steady device keeps a tight threshold wherever strangers lie.
    let frames: Vec<Frame> = ["a", "b", "c"]
        .into_iter()
        .zip(1..)
        .flat_map(|(id, place)| {
            let target = air.place(place + 10);
            let start = air.place(place);
            let blend = |share: f32| start.iter().zip(&target).map(|(a, b)| a + (b - a) * share).collect::<Vec<_>>();
            (0..100).map(|step| air.send(id, &blend(step as f32 / 300.0))).collect::<Vec<_>>()
        })
        .collect();
    let probe = air.frames("a", 20, 1).remove(0);
    let score = |frames: &[Frame], seed| {
        let mut profiles = Profiles::new(air.layout.clone(), Settings { seed, ..Settings::default() });
        profiles.enroll(frames);
        profiles.judge(&probe).score
    };
    assert_eq!(score(&frames, 1), score(&frames, 1));
    assert_ne!(score(&frames, 1), score(&frames, 2));
    assert_eq!(score(&frames[..100], 1), score(&frames[..100], 2));
}

#[test]
fn stored_profiles_of_version_1_still_judge() {
    let mut air = Air::new(16, 2, 1);
    let bytes = include_bytes!("profiles-version-1.bin");
    let mut profiles = Profiles::from_bytes(bytes, &air.layout).unwrap();
    assert_eq!([1, 2].map(|place| accepted(&mut profiles, &air.frames("a", place, 20))), [20, 0]);
    assert!(matches!(Profiles::from_bytes(bytes, &Air::new(16, 1, 1).layout), Err(LoadError::OtherLayout(_))));
    assert!(matches!(Profiles::from_bytes(&[2], &air.layout), Err(LoadError::Version(2))));
}

#[test]
fn damaged_bytes_give_an_error_or_a_safe_value() {
    let mut air = Air::new(16, 2, 1);
    let (good, random) = (include_bytes!("profiles-version-1.bin"), &mut generator(2, 0));
    let (frames, newcomer) = (air.frames("a", 1, 3), air.frames("b", 2, 3));
    for _ in 0..1500 {
        let mut bytes = good.to_vec();
        assert!(Profiles::from_bytes(&bytes[..index(random, good.len())], &air.layout).is_err());
        (0..3).for_each(|_| bytes[index(random, good.len())] = index(random, 256) as u8);
        if let Ok(mut profiles) = Profiles::from_bytes(&bytes, &air.layout) {
            profiles.enroll(&newcomer);
            assert!(frames.iter().chain(&newcomer).all(|frame| profiles.judge(frame).score.is_finite()));
        }
    }
}
