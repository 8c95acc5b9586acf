//! A running `tlpha watch`, with its outputs and its API.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::Duration,
};

use serde_json::Value;
use tlpha_core::protocol::{Attack, AttackKind, SourceCommand};

use crate::support::{Agent, Lab};

/// Polls until `probe` gives something. The limit is only there to end a hung test.
pub fn until<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    for _ in 0..6000 {
        match probe() {
            Some(found) => return found,
            None => thread::sleep(Duration::from_millis(20)),
        }
    }
    panic!("it never came true")
}

/// The lines of a pipe so far.
pub struct Lines(Arc<Mutex<Vec<String>>>, Option<JoinHandle<()>>);

impl Lines {
    pub fn of(pipe: impl Read + Send + 'static) -> Self {
        let lines = Arc::new(Mutex::new(Vec::new()));
        let own = lines.clone();
        let read =
            move || BufReader::new(pipe).lines().map_while(Result::ok).for_each(|it| own.lock().unwrap().push(it));
        Self(lines, Some(thread::spawn(read)))
    }

    pub fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    pub fn json(&self) -> Vec<Value> {
        self.all().iter().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}

/// Ends with the test.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub fn terminate(process: &mut Child) -> bool {
    assert!(Command::new("kill").arg(process.id().to_string()).status().unwrap().success());
    process.wait().unwrap().success()
}

pub struct Watcher {
    pub agent: Agent,
    pub output: Lines,
    pub log: Lines,
}

impl Watcher {
    pub fn start(lab: &Lab, options: &str) -> Self {
        Self::run(lab, lab.command(&format!("watch --port 0 {options}")))
    }

    pub fn run(lab: &Lab, mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (output, log) = (Lines::of(process.stdout.take().unwrap()), Lines::of(process.stderr.take().unwrap()));
        let host = until(|| {
            assert!(process.try_wait().unwrap().is_none(), "{:?}", log.all());
            log.json().iter().find_map(|line| Some(line["address"].as_str()?.strip_prefix("http://")?.to_owned()))
        });
        Self { agent: Agent { process, host, token: fs::read_to_string(lab.path("token")).unwrap() }, output, log }
    }

    /// `kill -9`. Returns all that it had printed.
    pub fn kill(mut self) -> Vec<Value> {
        drop(self.agent);
        self.output.1.take().unwrap().join().unwrap();
        self.output.json()
    }

    /// `call` is a method and a path. Returns the status and the body.
    pub fn request(&self, call: &str, token: &str, body: &[u8]) -> (u16, Vec<u8>) {
        let mut stream = TcpStream::connect(&self.agent.host).unwrap();
        let headers = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json");
        let head = format!("{call} HTTP/1.0\r\n{headers}\r\nContent-Length: {}\r\n\r\n", body.len());
        // A refusal can come, and the connection close, before the whole body has been taken.
        _ = stream.write_all(&[head.as_bytes(), body].concat());
        let mut response = Vec::new();
        _ = stream.read_to_end(&mut response);
        let body_start = response.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4;
        (str::from_utf8(&response[9..12]).unwrap().parse().unwrap(), response.split_off(body_start))
    }

    pub fn call(&self, call: &str, body: &str) -> (u16, String) {
        let (status, body) = self.request(call, &self.agent.token, body.as_bytes());
        (status, String::from_utf8(body).unwrap())
    }

    pub fn get(&self, path: &str) -> Value {
        let (status, body) = self.call(&format!("GET {path}"), "");
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    pub fn enrolled(&self) -> Vec<String> {
        let devices = self.get("/api/status")["devices"].as_array().unwrap().clone();
        devices.iter().filter(|it| it["state"] == "enrolled").map(|it| it["id"].as_str().unwrap().into()).collect()
    }

    pub fn start_enrolling(&self, id: &str) {
        let body = serde_json::json!({ "ids": [id], "window": { "frames": 60 } }).to_string();
        assert_eq!(self.call("POST /api/enroll", &body).0, 202);
    }

    pub fn enroll(&self, id: &str) {
        self.start_enrolling(id);
        until(|| self.enrolled().contains(&id.into()).then_some(()));
    }

    /// Every frame of this attacker is refused, whatever the method makes of the channel.
    pub fn attack(&self, victim: &str) {
        let mut client = self.agent.client();
        client.steer(SourceCommand::Attack(Attack { victim: victim.into(), kind: AttackKind::Forger }));
        // The hello and a picture, so that the command is not lost with the connection.
        (0..2).for_each(|_| _ = client.hear().unwrap());
    }

    pub fn metric(&self, name: &str) -> f64 {
        let text = self.call("GET /metrics", "").1;
        let value = text.lines().find_map(|line| line.strip_prefix(&format!("tlpha_{name} ")));
        value.unwrap_or_else(|| panic!("{name} is not in {text}")).parse().unwrap()
    }
}
