//! Alerts through a real Mosquitto, with TLS and a password.

use std::{
    collections::BTreeSet,
    fs,
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use serde_json::Value;

use crate::{
    support::Lab,
    watcher::{Lines, Process, Watcher, terminate, until},
};

fn tool(lab: &Lab, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    // Debian puts the broker there.
    let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
    command.args(words).current_dir(lab.path("")).env("PATH", path).stderr(Stdio::null());
    command
}

/// Returns the port.
fn set_up(lab: &Lab) -> u16 {
    let request = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256";
    let leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key";
    for line in [
        &format!("{request} -subj /CN=authority -keyout ca.key -out ca.pem"),
        &format!("{request} -subj /CN=another -keyout another.key -out another.pem"),
        &format!("{request} -subj /CN=127.0.0.1 {leaf} -keyout broker.key -out broker.pem"),
        "mosquitto_passwd -c -b passwords lab secret",
    ] {
        assert!(tool(lab, line).status().unwrap().success(), "{line}");
    }
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    // `user` only keeps a broker started by root from losing access to this folder.
    let broker = "certfile broker.pem\nkeyfile broker.key\npassword_file passwords\npersistence true\nuser root";
    fs::write(lab.path("broker.conf"), format!("listener {port} 127.0.0.1\n{broker}\n")).unwrap();
    fs::write(lab.path("password"), "secret\n").unwrap();
    fs::set_permissions(lab.path("password"), fs::Permissions::from_mode(0o600)).unwrap();
    for authority in ["ca", "another"] {
        let mqtt = format!("host = '127.0.0.1'\nport = {port}\nagent = 'lab/#1'\nca_file = '{authority}.pem'");
        let settings =
            format!("sources = ['sim,speed=3']\n[mqtt]\n{mqtt}\nusername = 'lab'\npassword_file = 'password'");
        fs::write(lab.path(&format!("{authority}.toml")), settings).unwrap();
    }
    port
}

fn start_broker(lab: &Lab, port: u16) -> Process {
    let broker = Process(tool(lab, "mosquitto -c broker.conf").spawn().unwrap());
    until(|| TcpStream::connect(("127.0.0.1", port)).ok());
    broker
}

#[test]
fn every_alert_arrives_over_a_stopped_broker_and_a_killed_agent() {
    let lab = Lab::new();
    let port = set_up(&lab);
    let mut broker = start_broker(&lab, port);
    let subscribe =
        format!("mosquitto_sub -h 127.0.0.1 -p {port} --cafile ca.pem -u lab -P secret -c -i test -q 1 -v -t #");
    let listen = || {
        let mut subscriber = Process(tool(&lab, &subscribe).stdout(Stdio::piped()).spawn().unwrap());
        (Lines::of(subscriber.0.stdout.take().unwrap()), subscriber)
    };
    let (early, subscriber) = listen();
    let hears =
        |lines: &Lines, start: &str| until(|| lines.all().iter().any(|line| line.starts_with(start)).then_some(()));

    let watcher = Watcher::start(&lab, "--config ca.toml");
    hears(&early, "tlpha/lab%2F%231/status online");
    ["node-1", "node-2", "node-3"].into_iter().for_each(|id| watcher.enroll(id));
    watcher.attack("node-1");
    hears(&early, "tlpha/lab%2F%231/alerts/node-1 {");

    drop(subscriber);
    assert!(terminate(&mut broker.0));
    until(|| (watcher.call("GET /health", "") == (503, "mqtt\n".into())).then_some(()));
    for id in ["node-2", "node-3"] {
        watcher.attack(id);
        until(|| watcher.output.json().iter().any(|line| line["type"] == "alert" && line["id"] == id).then_some(()));
    }
    let identity = |alert: &Value| format!("{} {} {}", alert["number"], alert["id"], alert["open"]);
    let published: BTreeSet<String> =
        watcher.kill().iter().filter(|line| line["type"] == "alert").map(identity).collect();

    let watcher = Watcher::start(&lab, "--config ca.toml --source sim,paused");
    let _broker = start_broker(&lab, port);
    let (late, _subscriber) = listen();
    until(|| {
        let messages = [early.all(), late.all()].concat();
        let alerts = messages.iter().filter_map(|line| serde_json::from_str::<Value>(line.split_once(' ')?.1).ok());
        published.is_subset(&alerts.map(|alert| identity(&alert)).collect()).then_some(())
    });
    assert!(published.len() >= 3);
    assert_eq!(watcher.call("GET /health", "").0, 200);
    watcher.kill();
    hears(&late, "tlpha/lab%2F%231/status offline");

    let wary = Watcher::start(&lab, "--config another.toml");
    until(|| wary.log.all().iter().any(|line| line.contains("invalid peer certificate")).then_some(()));
}
