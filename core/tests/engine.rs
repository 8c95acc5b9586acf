//! The life cycle, on a simulated office.

#[path = "../examples/alerts/placement.rs"]
mod placement;

use placement::{Placement, enrol};
use tlpha_core::{
    auth::Model,
    channel::Simulation,
    csi::{DeviceId, Frame, UpperLayer},
    engine::{Engine, run_job},
    protocol::*,
};

struct Office {
    engine: Engine,
    room: Simulation,
    job: Option<Job>,
    errors: Vec<String>,
}

fn id(number: u32) -> DeviceId {
    format!("node-{number}").as_str().into()
}

impl Office {
    fn new(method: Method) -> Self {
        // Still and with four antennas, so that what fails here is the life cycle and not a method.
        let world = World::Room(Room { people: 0, ..Room::default() });
        let room = Simulation::new(&Scenario { devices: 4, antennas: 4, world, ..Scenario::office() }).unwrap();
        let engine = Engine::new(Settings { method, ..Settings::default() });
        Self { engine, room, job: None, errors: Vec::new() }
    }

    /// With nodes 1 to 3 enrolled.
    fn online(method: Method) -> Self {
        let mut office = Self::new(method);
        office.enroll(&[1, 2, 3], 100);
        office.play(100);
        office.train();
        office
    }

    fn tell(&mut self, command: Command) {
        self.engine.handle(command);
        self.take_events();
    }

    fn take_events(&mut self) {
        for event in self.engine.take_events() {
            match event {
                Event::Train(job) => self.job = Some(job),
                Event::StopTraining => self.job = None,
                Event::Error(error) => self.errors.push(error),
                Event::Alert(_) | Event::Model(_) | Event::Recording(_) | Event::Warning(_) => {}
            }
        }
    }

    fn enroll(&mut self, nodes: &[u32], frames: u32) {
        let window = Window { frames, spread_s: 0.0 };
        self.tell(Command::Enroll { ids: nodes.iter().copied().map(id).collect(), window });
    }

    fn attack(&mut self, kind: AttackKind) {
        self.room.attack(Attack { victim: id(1), kind }).unwrap();
    }

    fn play(&mut self, rounds: usize) -> Played {
        let arrivals: Vec<Arrival> = (0..rounds).flat_map(|_| self.room.round()).collect();
        let played = arrivals.into_iter().map(|arrival| (self.engine.judge(&arrival.frame), arrival)).collect();
        self.take_events();
        Played(played)
    }

    fn train(&mut self) {
        let outcome = run_job(self.job.take().unwrap(), |_| true);
        self.tell(Command::Trained(outcome));
    }

    fn alerts(&self, kind: AlertKind) -> Vec<&Alert> {
        self.engine.alerts().filter(|alert| alert.kind == kind).collect()
    }
}

struct Played(Vec<(Judgement, Arrival)>);

impl Played {
    fn share(&self, node: u32, spoofed: bool, reason: Reason) -> f64 {
        let chosen = || self.0.iter().filter(|(_, it)| it.frame.id == id(node) && it.staged_spoof == spoofed);
        chosen().filter(|(judgement, _)| judgement.reason == reason).count() as f64 / chosen().count() as f64
    }
}

#[test]
fn goes_through_every_phase_and_keeps_judging_on_the_way() {
    for method in [Method::Profile, Method::TpNet] {
        let mut office = Office::new(method);
        assert_eq!(office.play(3).share(1, false, Reason::NotEnrolled), 1.0);
        office.enroll(&[1, 2, 3], 100);
        assert_eq!(office.play(99).share(1, false, Reason::TagVerified), 1.0);
        assert_eq!(office.engine.device_state(&id(1)), DeviceState::Collecting { have: 99, want: 100 });
        assert_eq!(office.engine.phase(), Phase::UpperLayer);
        office.play(1);
        assert_eq!(office.engine.phase(), Phase::OfflineTraining);
        office.train();
        assert_eq!(office.engine.phase(), Phase::Online);
        assert_eq!(office.play(5).share(4, false, Reason::NotEnrolled), 1.0);

        office.tell(Command::Enroll { ids: vec![id(4)], window: Window { frames: 5, spread_s: 0.38 } });
        for phase in [Phase::Migration, Phase::Migration, Phase::FineTuning] {
            assert!(office.play(20).share(2, false, Reason::Matches) > 0.9, "{method}");
            assert_eq!(office.engine.phase(), phase);
        }
        let times: Vec<f64> = office.job.as_ref().unwrap().frames.0.iter().map(|it| it.frame.time_s).collect();
        assert!(times.len() == 5 && times[4] - times[0] > 0.38, "{times:?}");
        office.train();
        let played = office.play(30);
        let shares = [1, 2, 3, 4].map(|node| played.share(node, false, Reason::Matches));
        assert!(shares.iter().all(|&share| share > 0.9), "{method}: {shares:?}");

        office.tell(Command::Remove(id(2)));
        assert_eq!(office.engine.phase(), Phase::FineTuning);
        assert_eq!(office.play(2).share(2, false, Reason::NotEnrolled), 1.0);
        office.train();
        assert_eq!(office.engine.model().devices(), [1, 3, 4].map(id).into());
        assert_eq!((office.engine.phase(), &*office.errors), (Phase::Online, &[][..]));
    }
}

#[test]
fn only_verified_frames_enrol_a_device_that_sends_tags() {
    for kind in [AttackKind::Stranger, AttackKind::Forger, AttackKind::Replayer] {
        let mut office = Office::new(Method::Profile);
        office.attack(kind.clone());
        office.enroll(&[1], 20);
        let reason = if kind == AttackKind::Stranger { Reason::BeingEnrolled } else { Reason::TagFailed };
        assert_eq!(office.play(20).share(1, true, reason), 1.0);
        let frames = office.job.unwrap().frames.0;
        assert!(frames.len() == 20 && frames.iter().all(|it| it.frame.upper == UpperLayer::Verified));
    }
}

#[test]
fn a_failed_tag_is_rejected_even_from_the_victims_own_spot() {
    let mut office = Office::online(Method::Profile);
    let mut frame = office.room.frames(1).remove(0);
    assert!(office.engine.judge(&frame).is_accepted());
    frame.upper = UpperLayer::Failed;
    assert_eq!(office.engine.judge(&frame).verdict(), Verdict::Reject);
}

#[test]
fn cancelling_keeps_the_frames_and_a_late_result_is_ignored() {
    let mut office = Office::new(Method::Profile);
    office.enroll(&[1, 2], 30);
    office.play(30);
    let cancelled = office.job.clone().unwrap();
    office.tell(Command::Cancel);
    office.tell(Command::Trained(run_job(cancelled.clone(), |_| true)));
    office.play(5);
    assert_eq!((office.engine.phase(), office.job.is_none()), (Phase::UpperLayer, true));

    office.tell(Command::LearnNow);
    assert_eq!(office.job.as_ref().unwrap().frames, cancelled.frames);
    // A device removed while it is being learned does not come back with the result.
    office.tell(Command::Remove(id(2)));
    office.train();
    assert_eq!(office.engine.model().devices(), [id(1)].into());
}

#[test]
fn another_method_is_learned_from_the_same_frames_unless_they_are_gone() {
    let mut office = Office::online(Method::Profile);
    let (saved, tp_net) = (office.engine.model().to_bytes(), Office::new(Method::TpNet).engine.settings());
    office.tell(Command::Configure(tp_net));
    assert_eq!(office.engine.phase(), Phase::OfflineTraining);
    assert!(office.play(10).share(1, false, Reason::Matches) > 0.8);
    office.train();
    assert_eq!(office.engine.model().settings(), tp_net);

    office.tell(Command::LoadModel(vec![1, 2, 3].into()));
    assert_eq!(office.engine.model().settings(), tp_net);
    office.tell(Command::LoadModel(saved.into()));
    office.tell(Command::Configure(tp_net));
    assert_eq!((office.engine.settings().method, office.engine.phase()), (Method::Profile, Phase::Online));
    assert!(office.errors[0].contains("not a tlpha model") && office.errors[1].contains("start over"));
}

#[test]
fn each_attack_raises_one_alert_which_ends_with_it() {
    for kind in
        [AttackKind::Stranger, AttackKind::Bursts, AttackKind::Takeover { silence_s: 2.0 }, AttackKind::LayoutSwitch]
    {
        let mut office = Office::online(Method::Profile);
        office.attack(kind.clone());
        assert!(office.play(400).share(1, true, Reason::Matches) < 0.02, "{kind:?}");
        let [alert] = office.alerts(AlertKind::Spoofing)[..] else { panic!("{kind:?}") };
        assert!(
            alert.open && alert.id == id(1) && alert.frames > 50 && alert.start_s < alert.end_s,
            "{kind:?}: {:?}",
            (alert.open, alert.frames, alert.start_s)
        );
        // Noise alone leaves the victim's own frames about 0.6 dB from what is expected.
        let gaps_db = alert.expected.concat().into_iter().zip(alert.observed.concat()).map(|(a, b)| (a - b).abs());
        let mean_gap_db = gaps_db.clone().sum::<f32>() / gaps_db.count() as f32;
        assert!(alert.expected.len() == 4 && mean_gap_db > 1.5, "{kind:?}: {mean_gap_db}");

        office.room.stop_attack(&id(1)).unwrap();
        office.play(700);
        assert_eq!(office.alerts(AlertKind::Spoofing).iter().map(|alert| alert.open).collect::<Vec<_>>(), [false]);
    }
}

#[test]
fn a_relay_is_learned_only_with_an_alert_and_can_be_undone_for_good() {
    let mut office = Office::online(Method::Profile);
    office.attack(AttackKind::Relay);
    assert_eq!(office.play(110).share(1, true, Reason::Matches), 0.0);
    office.train();
    assert_eq!(office.alerts(AlertKind::MovedOrRelayed).len(), 1);
    assert!(office.engine.is_move_unsettled() && office.play(20).share(1, true, Reason::Matches) > 0.9);

    office.enroll(&[4], 50);
    office.play(50);
    office.train();
    office.tell(Command::Remove(id(2)));
    office.enroll(&[2], 10_000);
    office.tell(Command::Configure(Settings::default()));
    assert!(office.errors.pop().unwrap().contains("alert first"));

    // Until the old model has learned the newcomer, the relay is refused and the stored model still has everyone.
    office.tell(Command::SettleMove { keep: false });
    assert_eq!(office.play(5).share(1, true, Reason::MayHaveMoved), 1.0);
    assert_eq!(office.engine.model().devices(), [1, 3, 4].map(id).into());
    office.train();
    assert_eq!((office.engine.model().devices(), office.engine.is_move_unsettled()), ([1, 3, 4].map(id).into(), false));
    let played = office.play(300);
    assert_eq!((played.share(1, true, Reason::Matches), office.job.is_none()), (0.0, true));
    assert!(played.share(4, false, Reason::Matches) > 0.9);
    office.room.stop_attack(&id(1)).unwrap();
    assert!(office.play(50).share(1, false, Reason::Matches) > 0.9);
}

#[test]
fn untagged_frames_teach_a_moved_device_only_while_somebody_vouches() {
    let mut office = Office::online(Method::Profile);
    office.attack(AttackKind::Takeover { silence_s: 0.0 });
    office.tell(Command::Vouch { id: id(1), seconds: 10.0 });
    office.engine.set_clock(11.0);
    assert_eq!((office.play(300).share(1, true, Reason::Matches), office.job.is_none()), (0.0, true));

    office.tell(Command::Vouch { id: id(1), seconds: 10.0 });
    office.play(110);
    office.train();
    assert!(office.play(20).share(1, true, Reason::Matches) > 0.9);

    // The way back outlasts a restart, and so do the alerts' numbers.
    let (model, memo) = (office.engine.model().to_bytes(), office.engine.memo());
    let past: Vec<Alert> = office.engine.alerts().cloned().collect();
    office.engine = Engine::resume(Model::from_bytes(&model).unwrap(), &memo, past.clone()).unwrap();
    office.tell(Command::SettleMove { keep: false });
    assert_eq!(office.play(50).share(1, true, Reason::Matches), 0.0);
    let newest = office.engine.alerts().next().unwrap().clone();
    assert_eq!((newest.number, newest.open), (past[0].number + 1, true));

    // An incident also ends when its id falls silent, but a slow sender stays in one.
    office.engine.set_clock(60.0);
    assert!(office.engine.alerts().next().unwrap().open);
    office.engine.set_clock(700.0);
    office.tell(Command::Review { alert: newest.number, review: Review::Confirmed });
    let ended = office.engine.alerts().next().unwrap();
    assert_eq!((ended.open, ended.review, &*office.errors), (false, Some(Review::Confirmed), &[][..]));
}

#[test]
fn enrolling_or_removing_a_moved_device_settles_its_move() {
    for enrol in [true, false] {
        let mut office = Office::online(Method::Profile);
        office.attack(AttackKind::Relay);
        office.play(110);
        assert!(office.engine.is_move_unsettled());
        office.train();
        if enrol {
            office.enroll(&[1], 20)
        } else {
            office.tell(Command::Remove(id(1)))
        }
        office.play(20);
        assert!(!office.engine.is_move_unsettled());
    }
}

#[test]
fn a_silent_device_holds_the_others_up_for_a_while_only() {
    let mut office = Office::new(Method::Profile);
    office.enroll(&[1, 9], 20);
    office.play(20);
    for (clock_s, phase) in [(29.0, Phase::UpperLayer), (31.0, Phase::OfflineTraining)] {
        office.engine.set_clock(clock_s);
        assert_eq!(office.engine.phase(), phase);
    }
    assert_eq!(office.engine.device_state(&id(9)), DeviceState::Collecting { have: 0, want: 20 });
}

#[test]
fn verified_frames_in_a_new_layout_add_it_and_keep_the_old_one() {
    let mut office = Office::online(Method::Profile);
    let mut other = Simulation::new(&Scenario { devices: 1, antennas: 3, ..office.room.scenario().clone() }).unwrap();
    let frames: Vec<Frame> = other.frames(101);
    for frame in &frames[..100] {
        assert_eq!(office.engine.judge(frame).reason, Reason::UnknownLayout);
        office.play(1);
    }
    office.train();
    assert!(office.engine.judge(&frames[100]).is_accepted());
    assert!(office.play(20).share(1, false, Reason::Matches) > 0.9);
    assert_eq!(office.alerts(AlertKind::MovedOrRelayed).len(), 1);
}

#[test]
fn people_raise_no_alert_of_any_kind_and_a_spoofer_does() {
    for seed in 0..4 {
        let mut placement = Placement::new(seed, &enrol(seed).unwrap()).unwrap();
        placement.play(3000).unwrap();
        assert_eq!(placement.alerts.values().map(|alert| alert.kind).collect::<Vec<_>>(), [], "seed {seed}");
        assert!(placement.genuine.accepted > placement.genuine.heard / 100 * 99, "seed {seed}");
        placement.attack(AttackKind::Nearby { wavelengths: 1.0 }).unwrap();
        placement.play(10).unwrap();
        assert!(placement.alerted_after.is_some(), "seed {seed}");
    }
}

#[test]
fn a_drift_alert_ends_with_its_poisoner_and_the_next_one_gets_another() {
    let model = enrol(1).unwrap();
    let mut placement = Placement::new(1, &model).unwrap();
    let drifts = |placement: &Placement| -> Vec<bool> {
        placement.alerts.values().filter(|alert| alert.kind == AlertKind::Drifted).map(|alert| alert.open).collect()
    };
    placement.attack(AttackKind::Poisoner { duration_s: 10.0 }).unwrap();
    placement.play(3000).unwrap();
    assert_eq!(drifts(&placement), [true]);
    placement.room.stop_attack(&id(1)).unwrap();
    placement.play(2000).unwrap();
    assert_eq!(drifts(&placement), [false]);
    // The room starts over, so that this poisoner too stands where the profile follows it.
    placement.room = Placement::new(1, &model).unwrap().room;
    placement.attack(AttackKind::Poisoner { duration_s: 10.0 }).unwrap();
    placement.play(3000).unwrap();
    assert_eq!(drifts(&placement), [false, true]);
}
