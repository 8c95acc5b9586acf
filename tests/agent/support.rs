use std::{
    fs::{self, File},
    io::{BufRead, BufReader, ErrorKind},
    net::TcpStream,
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
    time::Duration,
};

use tempfile::TempDir;
use tlpha_core::{
    csi::Frame,
    formats::{ReadOptions, open, write_npz},
    protocol::{Arrival, FromAgent, SourceCommand, ToAgent, decode, encode},
};
use tungstenite::{Message, WebSocket, client::IntoClientRequest, handshake::HandshakeError};

/// A folder that is both the working directory and the agent's home.
pub struct Lab(TempDir);

impl Lab {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tlpha"));
        command.args(line.split(' ')).current_dir(&self.0).env("TLPHA_HOME", self.0.path());
        command
    }

    fn output(&self, line: &str, succeeds: bool) -> [String; 2] {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success() == succeeds && !stderr.contains("panicked"), "tlpha {line}: {status}\n{stderr}");
        [stdout, stderr]
    }

    /// Returns stdout.
    pub fn run(&self, line: &str) -> String {
        let [stdout, _] = self.output(line, true);
        stdout
    }

    pub fn fails(&self, line: &str, cause: &str) {
        let [_, stderr] = self.output(line, false);
        assert!(stderr.contains(cause), "tlpha {line}: {stderr}");
    }

    /// The verdict of each row.
    pub fn verdicts(&self, file: &str, model: &str) -> Vec<String> {
        let table = self.run(&format!("verify {file} --model {model}"));
        csv::Reader::from_reader(table.as_bytes()).records().map(|row| row.unwrap()[3].to_owned()).collect()
    }

    pub fn accepted(&self, file: &str, model: &str) -> f64 {
        let verdicts = self.verdicts(file, model);
        verdicts.iter().filter(|verdict| *verdict == "accept").count() as f64 / verdicts.len() as f64
    }

    pub fn read(&self, name: &str) -> Vec<Frame> {
        open(File::open(self.path(name)).unwrap(), name, &ReadOptions::default()).unwrap().map(Result::unwrap).collect()
    }

    pub fn write(&self, name: &str, frames: impl IntoIterator<Item = Frame>) {
        write_npz(&frames.into_iter().collect::<Vec<_>>(), File::create(self.path(name)).unwrap()).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn serve(&self, options: &str) -> Agent {
        Agent::start(self.command(format!("serve --port 0 --no-open {options}").trim()))
    }
}

pub fn of<'a>(frames: &'a [Frame], id: &'a str) -> impl Iterator<Item = Frame> + 'a {
    frames.iter().filter(move |frame| frame.id.as_str() == id).cloned()
}

pub fn claiming(id: &str) -> impl Fn(Frame) -> Frame {
    move |frame| Frame { id: id.into(), ..frame }
}

pub struct Agent {
    pub process: Child,
    pub host: String,
    pub token: String,
}

impl Drop for Agent {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Agent {
    pub fn start(mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) = line.strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        Self { process, host: host.into(), token: token.into() }
    }

    /// Opens `/ws` with these headers, or gives the HTTP status of the refusal.
    pub fn open(&self, headers: &[(&'static str, &str)]) -> Result<Client, u16> {
        let mut request = format!("ws://{}/ws", self.host).into_client_request().unwrap();
        headers.iter().for_each(|&(name, value)| _ = request.headers_mut().insert(name, value.parse().unwrap()));
        let stream = TcpStream::connect(&self.host).unwrap();
        match tungstenite::client(request, stream) {
            Ok((socket, _)) => {
                socket.get_ref().set_read_timeout(Some(Duration::from_secs(60))).unwrap();
                Ok(Client(socket))
            }
            Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => Err(response.status().as_u16()),
            Err(other) => panic!("{other}"),
        }
    }

    pub fn bearer(&self) -> String {
        format!("Bearer {}", self.token)
    }

    pub fn client(&self) -> Client {
        self.open(&[("authorization", &self.bearer())]).unwrap()
    }
}

pub struct Client(pub WebSocket<TcpStream>);

impl Client {
    /// The next message, or the reason for which the agent closed.
    pub fn hear(&mut self) -> Result<FromAgent, String> {
        let read = match self.0.read() {
            // A read with a timeout is not restarted after a signal, such as another test's child ending.
            Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::Interrupted => return self.hear(),
            read => read,
        };
        match read.map_err(|error| error.to_string())? {
            Message::Binary(bytes) => Ok(decode(&bytes).unwrap()),
            Message::Close(frame) => Err(frame.unwrap().reason.to_string()),
            other => panic!("{other:?}"),
        }
    }

    pub fn until<T>(&mut self, mut pick: impl FnMut(FromAgent) -> Option<T>) -> T {
        (0..100_000).find_map(|_| pick(self.hear().unwrap())).expect("the message never came")
    }

    pub fn arrivals(&mut self, count: usize) -> Vec<Arrival> {
        let mut arrivals = Vec::new();
        self.until(|message| {
            if let FromAgent::Frames(batch) = message {
                arrivals.extend(batch.0);
            }
            (arrivals.len() >= count).then_some(())
        });
        arrivals
    }

    pub fn steer(&mut self, command: SourceCommand) {
        self.0.send(Message::binary(encode(&ToAgent::Steer { source: 0, command }))).unwrap();
    }
}
