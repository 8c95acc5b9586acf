//! The USRP source, `send` and `doctor`, on the real libuhd with the test device behind it.

use std::fs::{self, File};

use tlpha_core::{
    csi::{
        Frame, UpperLayer,
        random::{generator, index},
    },
    iq::{Datatype, IqInfo, SigmfWriter},
    phy::{
        air::{Air, Link, LinkSettings},
        wifi::{self, Format, mac},
    },
    protocol::{FromAgent, SourceCommand, Tuning},
};

use crate::{
    namespace::{isolated, isolated_with},
    status::{press_ctrl_c, reading, says, sources_when},
    support::{Client, Lab},
};

const RADIO: &str = "type=tlpha_test,freq=2.45e9,buffer=600";

/// Plays `NAME.sigmf-data` over and over, so a test can join at any time.
pub fn sounder(name: &str) -> String {
    format!("--source usrp:sounder,rate=1e6,{RADIO},file={name}.sigmf-data,format=ci16_le,loop=1")
}

fn frames(client: &mut Client, count: usize) -> Vec<Frame> {
    client.arrivals(count).into_iter().map(|arrival| arrival.frame).collect()
}

#[test]
fn no_burst_verifies_twice_even_after_the_agent_was_killed() {
    isolated(|| {
        let lab = Lab::new();
        lab.run("keygen alice");
        lab.run("send alice rate=1e6 --count 150 -o air");
        let agent = lab.serve(&sounder("air"));
        let before = frames(&mut agent.client(), 20);
        // This is SIGKILL.
        drop(agent);
        assert!(before.iter().all(|frame| frame.upper == UpperLayer::Verified));

        lab.run("send alice rate=1e6 --count 150 -o fresh");
        let both = [lab.bytes("air.sigmf-data"), lab.bytes("fresh.sigmf-data")].concat();
        fs::write(lab.path("air.sigmf-data"), both).unwrap();
        let agent = lab.serve(&sounder("air"));
        let mut client = agent.client();
        let after = frames(&mut client, 320);
        let (verified, failed): (Vec<_>, Vec<_>) = after.iter().partition(|it| it.upper == UpperLayer::Verified);
        assert!(failed.iter().all(|frame| frame.upper == UpperLayer::Failed));
        assert!(failed.iter().any(|frame| frame.sequence == before[10].sequence));
        let accepted = before.iter().chain(verified.iter().copied()).map(|frame| frame.sequence);
        assert!(!verified.is_empty() && accepted.is_sorted_by(|a, b| a < b));
        drop(agent);
        lab.fails(&format!("record {} --duration 0.5 -o stale", sounder("air")), "no frames came");
    });
}

#[test]
fn tags_are_checked_from_the_first_key_on_whatever_becomes_of_the_keys() {
    isolated(|| {
        let (lab, sender) = (Lab::new(), Lab::new());
        sender.run("keygen alice");
        sender.run(&format!("send alice rate=1e6 --count 20 -o {}", lab.path("air").display()));
        let agent = lab.serve(&sounder("air"));
        let mut client = agent.client();
        let mut until = |finding| {
            client.until(|message| match message {
                FromAgent::Frames(batch) => batch.0.iter().any(|it| it.frame.upper == finding).then_some(()),
                _ => None,
            })
        };
        until(UpperLayer::Absent);
        lab.run("keygen bob");
        until(UpperLayer::Failed);
        sender.run(&format!("keys export alice -o {}", lab.path("carried").display()));
        lab.run("keys import carried");
        until(UpperLayer::Verified);

        fs::write(lab.path("keys.json"), "damaged").unwrap();
        sources_when(&mut client, |sources| says(&sources[0], "Every tag fails"));
        fs::remove_file(lab.path("keys.json")).unwrap();
        sources_when(&mut client, |sources| !says(&sources[0], "Every tag fails"));
        assert!(frames(&mut client, 30).iter().all(|frame| frame.upper == UpperLayer::Failed));
    });
}

#[test]
fn a_radio_is_tuned_clips_is_lost_and_comes_back_as_it_was() {
    isolated(|| {
        let lab = Lab::new();
        lab.run("keygen alice");
        lab.run("send alice rate=1e6 --count 20 -o air");
        let agent = lab.serve(&format!("{},gain=10,file_gain=10,file_freq=915e6,unplug=5", sounder("air")));
        let mut client = agent.client();
        sources_when(&mut client, |sources| says(&sources[0], "No frames arrive"));
        client.steer(SourceCommand::Tune(Tuning { frequency_hz: 99e9, gain_db: 10.0 }));
        let refusal = client.until(|message| if let FromAgent::Error(text) = message { Some(text) } else { None });
        assert!(refusal.contains("cannot tune"), "{refusal}");
        client.steer(SourceCommand::Tune(Tuning { frequency_hz: 915e6, gain_db: 40.0 }));
        sources_when(&mut client, |sources| says(&sources[0], "lower the gain"));
        client.steer(SourceCommand::Tune(Tuning { frequency_hz: 915e6, gain_db: 10.0 }));
        sources_when(&mut client, |sources| reading(&sources[0], "Reconnections") >= 1.0);
        frames(&mut client, 10);
    });
}

#[test]
fn wifi_is_the_default_and_its_iq_recording_gives_the_same_frames() {
    isolated(|| {
        let lab = Lab::new();
        let (link, mut air) = (Link::draw(LinkSettings::default(), 1).unwrap(), Air::new(1, 25.0, 1));
        for sequence in 0..10 {
            let mpdu = mac::data_mpdu([2; 6], sequence, &[7; 100]);
            air.send(&link, &[wifi::transmit(Format::Legacy { rate_mbps: 12 }, &mpdu, 1).unwrap()]);
            air.idle(20_000);
        }
        let info = IqInfo { datatype: Datatype::CF32_LE, channels: 1, sample_rate_hz: None, frequency_hz: None };
        SigmfWriter::new(File::create(lab.path("air")).unwrap(), info).unwrap().write(&air.block()).unwrap();

        let source = format!("--source usrp:{RADIO},file=air,record=iq,record-seconds=0.2,overflow=0.05");
        lab.run(&format!("record {source} --count 10 -o heard"));
        lab.run("convert iq.sigmf-meta -o again.csv");
        let (heard, again) = (lab.read("heard"), lab.read("again.csv"));
        assert!(heard.iter().all(|frame| frame.id.as_str() == "02:02:02:02:02:02"));
        assert!(again.iter().map(|frame| frame.sequence).eq((0..10).map(Some)));
        assert!((heard[9].time_s - heard[0].time_s - (again[9].time_s - again[0].time_s)).abs() < 1e-6);
        lab.fails(&format!("record {source} -o more"), "iq.sigmf-data exists");

        let mut agent = lab.serve(&source.replace("record=iq", "record=second"));
        sources_when(&mut agent.client(), |sources| reading(&sources[0], "IQ recorded") == 0.2);
        press_ctrl_c(&mut agent.process);
        assert_eq!(lab.bytes("second.sigmf-data").len(), 4 * 4_000_000);
        assert!(lab.run("inspect second.sigmf-meta").contains("400000 samples are missing"));
    });
}

#[test]
fn send_transmits_only_on_a_frequency_that_was_given() {
    isolated(|| {
        let lab = Lab::new();
        lab.run("keygen alice");
        lab.fails("send alice type=tlpha_test,tx_file=sent", "no frequency was given");
        assert!(!lab.path("sent").exists());
        assert!(lab.run(&format!("send alice {RADIO},channels=2,tx_file=sent --count 5")).starts_with("5 bursts"));
        let log = fs::read_to_string(lab.path("sent.log")).unwrap();
        assert!(log.lines().all(|line| line.contains(" 2450000000.")), "{log}");
        lab.run("convert sent --iq cf32_le --sample-rate 20e6 --iq-channels 2 -o sent.npz");
        assert_eq!(lab.read("sent.npz").len(), log.lines().count());
    });
}

#[test]
fn doctor_reports_the_library_the_radio_and_the_stream() {
    isolated(|| {
        let lab = Lab::new();
        lab.run("keygen alice");
        let report = lab.run(&format!("doctor sounder,rate=1e5,{RADIO}"));
        for line in ["UHD: 4.", "radios: 1", "times real time", "keys: 1", "Overflows: 0"] {
            assert!(report.contains(line), "{report}");
        }
        lab.fails("doctor type=absent", "a check failed");
        for (settings, cause) in [
            ("type=absent,freq=2.45e9", "no USRP matches"),
            ("type=tlpha_test", "no frequency was given"),
            ("freq=2.45e9,rate=10e6", "only the sounder has a choice of rate"),
            ("sonder", "'sonder' is neither"),
            ("sounder,estimator=best", "scaled-ls"),
        ] {
            lab.fails(&format!("serve --port 0 --no-open --source usrp:{settings}"), cause);
        }
    });
}

#[test]
fn without_uhd_the_error_says_what_to_install() {
    isolated_with(&[(tlpha_uhd::LIBRARY_VARIABLE, "/absent/libuhd.so")], || {
        let lab = Lab::new();
        lab.fails("serve --port 0 --no-open --source usrp:freq=2.45e9", "Install UHD");
        let report = lab.run("doctor");
        assert!(report.contains("Install UHD") && report.contains("times real time"), "{report}");
    });
}

#[test]
fn fifty_kills_at_random_moments_readmit_no_counter() {
    isolated(|| {
        let (lab, random) = (Lab::new(), &mut generator(0, 0));
        lab.run("keygen alice");
        lab.run("send alice rate=1e6 --count 8 -o air");
        let (mut old, mut verified, mut replays) = (lab.bytes("air.sigmf-data"), Vec::new(), 0);
        for _ in 0..50 {
            lab.run("send alice rate=1e6 --count 8 -o fresh");
            let fresh = lab.bytes("fresh.sigmf-data");
            fs::write(lab.path("air.sigmf-data"), [old.as_slice(), &fresh].concat()).unwrap();
            ["fresh.sigmf-data", "fresh.sigmf-meta"].iter().for_each(|name| fs::remove_file(lab.path(name)).unwrap());
            old = fresh;

            // Dropping it sends SIGKILL, somewhere among the old bursts or the new.
            let agent = lab.serve(&sounder("air"));
            for frame in frames(&mut agent.client(), 1 + index(random, 16)) {
                replays += usize::from(verified.contains(&frame.sequence));
                verified.extend((frame.upper == UpperLayer::Verified).then_some(frame.sequence));
            }
        }
        assert!(verified.is_sorted_by(|a, b| a < b));
        assert!(verified.len() > 20 && replays > 5, "{} verified, {replays} replayed", verified.len());
    });
}
