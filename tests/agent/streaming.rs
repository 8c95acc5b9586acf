//! The simulator and replay sources, heard through the websocket.

use tlpha_core::{
    csi::UpperLayer,
    protocol::{FromAgent, SourceCommand},
};

use crate::support::{Lab, of};

#[test]
fn the_simulator_streams_verified_frames_of_the_scenario_asked_for() {
    let lab = Lab::new();
    let arrivals = lab.serve("--source sim:tl-pha,devices=3,antennas=2").client().arrivals(30);
    assert!(arrivals.iter().all(|it| it.frame.upper == UpperLayer::Verified && it.frame.values.len() == 256));
    assert_eq!(arrivals.iter().map(|it| &it.frame.id).collect::<std::collections::BTreeSet<_>>().len(), 3);
}

#[test]
fn a_replay_keeps_values_and_pace_and_injects_a_file_under_another_id() {
    let lab = Lab::new();
    lab.run("simulate --devices 2 --frames 30 --rate 1 -o both.npz");
    let frames = lab.read("both.npz");
    lab.write("own,file.npz", of(&frames, "node-1"));
    lab.write("other.npz", of(&frames, "node-2").take(5));

    let agent = lab.serve("--source replay:own,file.npz,speed=100,paused,once,inject=other.npz,as=node-1,after=10.5");
    let mut client = agent.client();
    client.steer(SourceCommand::Pause(false));
    let (spoofed, own): (Vec<_>, Vec<_>) = client.arrivals(35).into_iter().partition(|it| it.staged_spoof);
    assert!(own.into_iter().map(|it| it.frame).eq(of(&frames, "node-1")));
    assert_eq!(spoofed.len(), 5);
    for (number, (arrival, original)) in spoofed.iter().zip(of(&frames, "node-2")).enumerate() {
        let frame = &arrival.frame;
        assert_eq!(
            (frame.id.as_str(), frame.time_s, &frame.values),
            ("node-1", 10.5 + number as f64, &original.values)
        );
    }

    client.steer(SourceCommand::Speed(f64::NAN));
    assert!(
        client.until(|message| if let FromAgent::Error(text) = message { Some(text) } else { None }).contains("speed")
    );
}

#[test]
fn a_stalled_client_holds_nobody_up_and_is_told_exactly_what_it_missed() {
    let lab = Lab::new();
    let agent = lab.serve("--source sim:tl-pha,devices=1,antennas=32,speed=1000,paused");
    let (mut stalled, mut reading) = (agent.client(), agent.client());
    stalled.hear().unwrap();
    reading.steer(SourceCommand::Pause(false));
    reading.arrivals(4000);

    let mut accounted = 0;
    let mut told = false;
    stalled.until(|message| match message {
        FromAgent::Dropped(frames) => {
            (accounted, told) = (accounted + frames, true);
            None
        }
        FromAgent::Frames(batch) => {
            assert_eq!(batch.0[0].frame.sequence, Some(accounted + 1));
            accounted += batch.0.len() as u64;
            told.then_some(())
        }
        _ => None,
    });
}

#[test]
fn a_bad_source_is_named() {
    let lab = Lab::new();
    for (spec, cause) in [
        ("radio", "no kind of source 'radio'"),
        ("replay:absent.npz", "absent.npz"),
        ("sim,sped=2", "sped"),
        ("sim,speed=0", "the speed is 0"),
        ("sim:ofice", "neither one of office"),
    ] {
        lab.fails(&format!("serve --port 0 --no-open --source {spec}"), cause);
    }
}
