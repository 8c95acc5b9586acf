//! `tlpha watch`: its API, its outputs, and what outlasts a crash.

use std::{collections::BTreeSet, fs, process::Command, thread, time::Duration};

use serde_json::Value;
use tlpha_core::csi::random::{generator, index};

use crate::{
    support::{Lab, claiming},
    watcher::{Watcher, terminate, until},
};

fn of_type<'a>(lines: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    lines.iter().filter(move |line| line["type"] == kind)
}

#[test]
fn devices_are_enrolled_guarded_and_removed_through_the_api_and_outlast_a_restart() {
    let lab = Lab::new();
    let mut watcher = Watcher::start(&lab, "--source sim,speed=3");
    ["node-1", "node-2"].into_iter().for_each(|id| watcher.enroll(id));
    watcher.attack("node-1");
    let alert = until(|| of_type(&watcher.output.json(), "alert").find(|it| it["id"] == "node-1").cloned());
    assert_eq!((&alert["kind"], &alert["open"]), (&"spoofing".into(), &true.into()));
    assert!(of_type(&watcher.output.json(), "verdict").any(|it| it["reason"] == "wrong tag or old counter"));
    assert!(watcher.metric(r#"device_frames_total{device="node-1",verdict="reject"}"#) > 0.0);
    assert_eq!(watcher.call("GET /health", ""), (200, "ok\n".into()));

    let review = format!("POST /api/alerts/{}/review", alert["number"]);
    assert_eq!(watcher.call(&review, r#"{"review":"confirmed"}"#).0, 204);
    assert_eq!(watcher.call("POST /api/devices/node-1/vouch", r#"{"seconds":1}"#).0, 204);
    assert_eq!(
        watcher.call("POST /api/devices/node-5/vouch", r#"{"seconds":1}"#),
        (400, "node-5 is not enrolled\n".into())
    );
    assert_eq!([0, 1].map(|_| watcher.call("DELETE /api/devices/node-2", "").0), [204, 404]);
    lab.fails("watch --port 0 --source sim", "another tlpha watch has it");

    assert!(terminate(&mut watcher.agent.process));
    let printed = [watcher.output.all(), watcher.log.all()].concat();
    let tokens = ["token", "push-token"].map(|name| fs::read_to_string(lab.path(name)).unwrap());
    assert!(
        printed
            .iter()
            .all(|line| serde_json::from_str::<Value>(line).is_ok() && !tokens.iter().any(|it| line.contains(it)))
    );

    let watcher = Watcher::start(&lab, "--source sim,paused");
    assert_eq!(watcher.enrolled(), ["node-1"]);
    let past = &watcher.get(&format!("/api/alerts?after={}", alert["number"].as_u64().unwrap() - 1))[0];
    assert_eq!((&past["review"], &past["open"]), (&"confirmed".into(), &false.into()));
}

#[test]
fn the_api_refuses_wrong_tokens_and_bad_bodies() {
    let lab = Lab::new();
    let watcher = Watcher::start(&lab, "--source sim,speed=3");
    watcher.enroll("node-1");
    let (main, limited) = (&watcher.agent.token, &fs::read_to_string(lab.path("push-token")).unwrap());
    for call in [
        "GET /api/status",
        "POST /api/enroll",
        "DELETE /api/devices/node-1",
        "POST /api/devices/node-1/vouch",
        "POST /api/learn",
        "POST /api/move",
        "GET /api/alerts",
        "POST /api/alerts/1/review",
        "GET /api/model",
        "PUT /api/model",
    ] {
        assert_eq!(["", "00", limited].map(|token| watcher.request(call, token, b"").0), [401; 3], "{call}");
    }
    assert_eq!(["", limited, main].map(|token| watcher.request("GET /metrics", token, b"").0), [401, 200, 200]);
    assert_eq!(watcher.agent.open(&[("authorization", &format!("Bearer {limited}"))]).err(), Some(401));

    assert_eq!(watcher.call("POST /api/enroll", "{").0, 400);
    assert_eq!(watcher.call("POST /api/enroll", r#"{"ids":["a"],"window":{"frames":2}}"#).0, 400);
    assert_eq!(watcher.call("POST /api/enroll", &" ".repeat((1 << 20) + 1)).0, 413);
    let (_, mut model) = watcher.request("GET /api/model", main, b"");
    assert_eq!(watcher.request("PUT /api/model", main, &model).0, 204);
    *model.last_mut().unwrap() ^= 1;
    let (status, cause) = watcher.request("PUT /api/model", main, &model);
    assert_eq!(
        (status, str::from_utf8(&cause).unwrap()),
        (400, "the model file is damaged: its checksum does not match\n")
    );
    assert_eq!(watcher.enrolled(), ["node-1"]);
}

#[test]
fn a_flood_of_ids_pushes_nobody_out_and_names_stay_text() {
    let (lab, name) = (Lab::new(), "a\"b\\c\nd");
    lab.run("simulate --devices 1 --frames 3100 -o plain.npz");
    let frames = lab.read("plain.npz");
    lab.write("trusted.npz", frames[..100].iter().cloned().map(claiming(name)));
    let id = |number: usize| if number.is_multiple_of(10) { name.into() } else { format!("passer-{number}") };
    lab.write(
        "flood.npz",
        frames[100..].iter().enumerate().map(|(number, frame)| claiming(&id(number))(frame.clone())),
    );
    lab.run("enroll trusted.npz -o model");

    let watcher = Watcher::start(&lab, "--source replay:flood.npz,speed=100,once --model model --verdicts all");
    until(|| (watcher.metric("verdict_latency_seconds_count") == 3000.0).then_some(()));
    let watched: Vec<Value> =
        until(|| Some(watcher.output.json()).filter(|lines| of_type(lines, "verdict").count() == 3000));
    assert!(
        of_type(&watched, "verdict").map(|it| it["verdict"].as_str().unwrap()).eq(lab.verdicts("flood.npz", "model"))
    );
    assert!(watcher.metric(r#"device_frames_total{device="a\"b\\c\nd",verdict="accept"}"#) > 200.0);
    assert!(!watcher.call("GET /metrics", "").1.contains("passer"));
    assert_eq!(watcher.enrolled(), [name]);
}

#[test]
fn a_model_begins_the_state_and_never_replaces_it_unasked() {
    let lab = Lab::new();
    for (devices, name) in [(1, "one"), (2, "two")] {
        lab.run(&format!("simulate --devices {devices} -o {name}.npz"));
        lab.run(&format!("enroll {name}.npz -o {name}"));
    }
    Watcher::start(&lab, "--source sim,speed=3 --model one").enroll("node-3");
    assert_eq!(Watcher::start(&lab, "--source sim,paused --model one").enrolled(), ["node-1", "node-3"]);
    lab.fails("watch --port 0 --source sim --model two", "--replace-model");
    assert_eq!(
        Watcher::start(&lab, "--source sim,paused --model two --replace-model").enrolled(),
        ["node-1", "node-2"]
    );
}

#[test]
fn bad_settings_and_foreign_state_are_named() {
    let lab = Lab::new();
    for (text, cause) in [
        ("sources = ['sim']\nprot = 1", "line 2"),
        ("\n\nallow_origins = ['lab']", "line 3"),
        ("retention_days = 0", "line 1"),
        ("[mqtt]\nhost = 'localhost'\nagent = 'a'\nprefix = '#'", "line 4"),
        ("port = 0", "nothing to watch"),
        ("sources = ['sim']\nstate = 'settings.toml'", "not a database"),
    ] {
        fs::write(lab.path("settings.toml"), text).unwrap();
        lab.fails("watch --config settings.toml", cause);
    }
    drop(Watcher::start(&lab, "--source sim,paused"));
    let mut state = lab.bytes("state.sqlite");
    // The last byte of user_version, in SQLite's file header.
    state[63] = 2;
    fs::write(lab.path("state.sqlite"), &state).unwrap();
    lab.fails("watch --port 0 --source sim", "format version 2");
    assert_eq!(lab.bytes("state.sqlite"), state);
}

#[test]
fn fifty_kills_lose_no_confirmed_enrolment_and_no_published_alert() {
    let (lab, random) = (Lab::new(), &mut generator(0, 0));
    let (mut confirmed, mut published) = (BTreeSet::new(), BTreeSet::new());
    let identity = |alert: &Value| format!("{} {} {}", alert["number"], alert["id"], alert["raised_unix_s"]);
    for round in 0..=50 {
        let watcher = Watcher::start(&lab, "--source sim,devices=51,speed=4,antennas=1 --verdicts none");
        assert!(confirmed.is_subset(&watcher.enrolled().into_iter().collect()), "round {round}");
        let mut stored = Vec::new();
        while let Some(more) =
            watcher.get(&format!("/api/alerts?after={}", stored.len())).as_array().filter(|it| !it.is_empty())
        {
            stored.extend(more.iter().map(identity));
        }
        assert!(published.is_subset(&stored.into_iter().collect()), "round {round}");

        confirmed.first().inspect(|id: &&String| watcher.attack(id));
        let id = format!("node-{}", round + 1);
        // Some rounds wait for their enrolment, so that a slow computer has some to lose too.
        if round % 5 == 0 {
            watcher.enroll(&id)
        } else {
            watcher.start_enrolling(&id)
        }
        thread::sleep(Duration::from_micros(index(random, 250_000) as u64));
        confirmed.extend(watcher.enrolled());
        thread::sleep(Duration::from_micros(index(random, 5_000) as u64));
        published.extend(watcher.kill().iter().map(identity));
    }
    println!("{} enrolments, {} alerts", confirmed.len(), published.len());
    assert!(confirmed.len() > 10 && published.len() > 10);
}

#[test]
fn a_full_disk_is_told_and_leaves_the_state_whole() {
    let lab = Lab::new();
    fs::create_dir(lab.path("disk")).unwrap();
    // A small file system that only this process sees. The test reaches it through /proc.
    let script =
        r#"mount -t tmpfs -o size=4m tmpfs disk && exec "$0" watch --port 0 --source sim,speed=3 --state disk/state"#;
    let mut command = Command::new("unshare");
    command.args(["-rm", "sh", "-c", script, env!("CARGO_BIN_EXE_tlpha")]);
    command.current_dir(lab.path("")).env("TLPHA_HOME", lab.path(""));
    let watcher = Watcher::run(&lab, command);
    let disk = format!("/proc/{}/cwd/disk", watcher.agent.process.id());
    watcher.enroll("node-1");

    assert!(fs::write(format!("{disk}/filler"), vec![1; 5 << 20]).is_err());
    _ = watcher.call("POST /api/enroll", r#"{"ids":["node-2"],"window":{"frames":60}}"#);
    let (_, cause) = until(|| Some(watcher.call("GET /api/status", "")).filter(|(status, _)| *status == 507));
    assert!(cause.contains("disk is full"), "{cause}");
    assert_eq!(watcher.call("GET /health", ""), (503, "storage\n".into()));
    for name in ["state", "state-journal"] {
        fs::copy(format!("{disk}/{name}"), lab.path(name)).unwrap();
    }
    assert_eq!(Watcher::start(&lab, "--source sim,paused --state state").enrolled(), ["node-1"]);

    fs::remove_file(format!("{disk}/filler")).unwrap();
    until(|| (watcher.call("GET /api/status", "").0 == 200).then_some(()));
    until(|| (watcher.enrolled() == ["node-1", "node-2"]).then_some(()));
}
