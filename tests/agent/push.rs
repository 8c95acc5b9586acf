//! The push API, and the examples that use it.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    path::Path,
    process::Command,
};

use serde_json::{Value, json};
use tlpha_core::csi::{Complex32, DeviceId};

use crate::{
    live::{channel, drive_to_verdicts},
    status::{address, reading, sources_when},
    support::{Agent, Client, Lab},
};

struct Door {
    lab: Lab,
    agent: Agent,
    client: Client,
    host: String,
    token: String,
}

fn open() -> Door {
    let lab = Lab::new();
    let agent = lab.serve("--source push:0");
    let mut client = agent.client();
    let host = address(&sources_when(&mut client, |_| true)[0]);
    let token = fs::read_to_string(lab.path("push-token")).unwrap();
    Door { lab, agent, client, host, token }
}

/// The whole answer.
fn post(host: &str, headers: &str, body: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(host).unwrap(), Vec::new());
    let head = format!("POST /frames HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n", body.len());
    // The agent may answer and hang up before it has taken the whole body.
    _ = stream.write_all([&head, body].concat().as_bytes());
    _ = stream.read_to_end(&mut answer);
    String::from_utf8(answer).unwrap()
}

fn headers(token: &str) -> String {
    format!("Host: localhost\r\nAuthorization: Bearer {token}\r\n")
}

fn one(frame: Value) -> String {
    json!({"subcarriers": [-1, 1], "frames": [frame]}).to_string()
}

#[test]
fn pushed_frames_reach_verdicts() {
    let mut door = open();
    drive_to_verdicts(&mut door.client, |place, number| {
        let csi = channel(place, number);
        let frame = json!({"id": "AA-BB-CC-00-01-02", "time": number as f64 / 100.0, "csi": csi});
        let body = json!({"subcarriers": (-32..32).collect::<Vec<_>>(), "frames": [frame]}).to_string();
        assert!(post(&door.host, &headers(&door.token), &body).ends_with(r#"{"queued":1,"dropped":0}"#));
    });
}

#[test]
fn the_push_token_opens_nothing_else_and_every_refusal_is_counted() {
    let mut door = open();
    assert_eq!(door.agent.open(&[("authorization", &format!("Bearer {}", door.token))]).err(), Some(401));
    let (own, good) = (headers(&door.token), one(json!({"id": "a", "csi": [[1, 2], [3, 4]]})));
    let refusals = [
        ("Host: localhost\r\n".into(), good.clone(), "401"),
        (headers("wrong"), good.clone(), "401"),
        (own.replace("localhost", "example.org"), good.clone(), "403"),
        (format!("{own}Origin: https://example.org\r\n"), good.clone(), "403"),
        (own.clone(), one(json!({"id": "a", "csi": [[1, 2]]})), "the layout needs 2"),
        (own.clone(), one(json!({"id": "", "csi": [[1, 2], [3, 4]]})), "an id takes"),
        (own.clone(), one(json!({"id": "a", "csi": [[1, 2], [3, 4]], "upper": "Verified"})), "unknown field `upper`"),
        (own.clone(), good.replace("[-1,1]", "[1,-1]"), "ascending"),
        (own.clone(), "{".into(), "400"),
        (own.clone(), good.clone() + &" ".repeat(8 << 20), "413"),
    ];
    for (headers, body, cause) in &refusals {
        let answer = post(&door.host, headers, body);
        assert!(answer.starts_with("HTTP/1.1 4") && answer.contains(cause), "{cause}: {answer}");
    }
    sources_when(&mut door.client, |sources| reading(&sources[0], "Skipped") == refusals.len() as f64);
    assert!(post(&door.host, &headers(&door.agent.token), &good).starts_with("HTTP/1.1 200"));
    assert_eq!(door.client.arrivals(1)[0].frame.values, [Complex32::new(1.0, 2.0), Complex32::new(3.0, 4.0)]);
}

#[test]
fn the_python_examples_push_their_frames() {
    let mut door = open();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let run = |script: &str| {
        let mut python = Command::new("python3");
        python.arg("-B").arg(root.join(script)).arg(door.lab.path("push-token")).arg(format!("http://{}", door.host));
        assert!(python.env("PYTHONPATH", root.join("examples")).status().unwrap().success());
    };
    run("examples/push.py");
    assert!(door.client.arrivals(100).iter().all(|it| it.frame.id.as_str() == "demo" && it.frame.is_usable()));

    run("tests/agent/gnuradio_bridge.py");
    let frames: Vec<_> = door.client.arrivals(2).into_iter().map(|arrival| arrival.frame).collect();
    let claims: Vec<_> = frames.iter().map(|frame| (frame.id.clone(), frame.sequence)).collect();
    assert_eq!(claims, [("0a:0b:cc:00:01:02".into(), Some(7)), (DeviceId::from_mac([2; 6]), None)]);
    let numbered = frames[0].layout.subcarriers().iter().map(|&index| Complex32::new(index.into(), 1.0));
    assert!(frames[0].values.len() == 52 && numbered.eq(frames[0].values.iter().copied()));
}
