//! Each way in that must stay shut.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
};

use tlpha_core::protocol::{FromAgent, VERSION};
use tungstenite::Message;

use crate::support::{Agent, Client, Lab};

const HELLO: Result<FromAgent, String> = Ok(FromAgent::Hello { version: VERSION });

fn greet(agent: &Agent, token: &str, version: u32) -> Client {
    let mut client = agent.open(&[("origin", &format!("http://{}", agent.host))]).unwrap();
    client.0.send(Message::text(format!(r#"{{"token":"{token}","version":{version}}}"#))).unwrap();
    client
}

fn get(agent: &Agent, path: &str, host: &str) -> String {
    let mut stream = TcpStream::connect(&agent.host).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn only_the_token_opens_the_socket() {
    let lab = Lab::new();
    let agent = lab.serve("");
    assert_eq!(agent.client().hear(), HELLO);
    assert_eq!(greet(&agent, &agent.token, VERSION).hear(), HELLO);

    for wrong in ["Bearer ", "Bearer 00", &agent.token, &format!("{}0", agent.bearer()), &agent.bearer()[..30]] {
        assert_eq!(agent.open(&[("authorization", wrong)]).err(), Some(401), "{wrong}");
    }
    assert_eq!(greet(&agent, "", VERSION).hear(), Err("wrong token".into()));
    assert_eq!(greet(&agent, &"0".repeat(48), VERSION).hear(), Err("wrong token".into()));
    assert_eq!(agent.open(&[]).unwrap().hear(), Err("no token came".into()));
    assert!(greet(&agent, &agent.token, VERSION + 1).hear().unwrap_err().contains("protocol"));
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let lab = Lab::new();
    let agent = lab.serve("--allow-origin https://lab.example/tlpha/");
    let with = |name, value: &str| agent.open(&[("authorization", &agent.bearer()), (name, value)]).err();
    for host in ["evil.example", "127.0.0.1.evil.example", "localhost.evil.example:80", "evil.example@127.0.0.1"] {
        assert_eq!(with("host", host), Some(403), "{host}");
        assert!(get(&agent, "/", host).starts_with("HTTP/1.1 403"));
    }
    for origin in
        ["https://evil.example", "null", "http://127.0.0.1:1", "http://lab.example", "https://lab.example.org"]
    {
        assert_eq!(with("origin", origin), Some(403), "{origin}");
    }
    assert_eq!([with("host", "localhost:9000"), with("host", "[::1]:9000")], [None, None]);
    assert_eq!(with("origin", "https://lab.example"), None);
}

#[test]
fn a_malformed_or_oversized_message_ends_only_that_client() {
    let lab = Lab::new();
    let agent = lab.serve("--source sim,paused");
    for (message, cause) in [(vec![0xff; 9], "malformed"), (vec![0; 70_000], "")] {
        let mut client = agent.client();
        client.0.send(Message::binary(message)).unwrap();
        let reason = (0..1000).find_map(|_| client.hear().err()).unwrap();
        assert!(reason.contains(cause), "{reason}");
    }
    assert_eq!(agent.client().hear(), HELLO);
}

#[test]
fn clients_are_limited() {
    let lab = Lab::new();
    let agent = lab.serve("--source sim,paused");
    let _seated: Vec<Client> = (0..64).map(|_| agent.client()).collect();
    assert_eq!(agent.open(&[("authorization", &agent.bearer())]).err(), Some(503));
}

#[test]
fn the_token_is_private_and_outlasts_a_restart() {
    let lab = Lab::new();
    let agent = lab.serve("");
    assert!(agent.host.starts_with("127.0.0.1:"));
    assert_eq!(lab.serve("").token, agent.token);
    assert_ne!(Lab::new().serve("").token, agent.token);
    assert_eq!(fs::metadata(lab.path("token")).unwrap().permissions().mode() & 0o777, 0o600);

    let page = get(&agent, "/", &agent.host);
    assert!(page.contains("<title>tlpha</title>") && page.contains("content-security-policy: default-src 'none'"));
    assert!(!page.contains(&agent.token));
    assert!(get(&agent, "/../token", &agent.host).starts_with("HTTP/1.1 404"));

    fs::set_permissions(lab.path("token"), fs::Permissions::from_mode(0o644)).unwrap();
    lab.fails("serve --port 0 --no-open", "chmod 600");
}
