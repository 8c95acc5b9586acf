//! Runs this very binary in a folder of its own, and measures it from outside, as a user would.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsStr,
    fs,
    hint::black_box,
    io,
    path::PathBuf,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Result, ensure};
use tempfile::TempDir;
use wait4::Wait4;

/// The best of several runs counts. They end after this many, or after this long.
const MOST_RUNS: usize = 10;
const ENOUGH_S: f64 = 0.5;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// Unknown for a call within this process.
    pub peak_bytes: Option<u64>,
}

pub struct Stopwatch {
    pub seed: u64,
    /// Also the commands' home, so the user's keys and counters stay untouched.
    folder: TempDir,
    done: BTreeSet<String>,
}

impl Stopwatch {
    pub fn new(seed: u64) -> Result<Self> {
        Ok(Self { seed, folder: TempDir::new()?, done: BTreeSet::new() })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs a command for what it writes, unless that has been done. Returns the name of its output.
    pub fn prepare(&mut self, line: &str) -> Result<String> {
        if self.done.insert(line.into()) {
            self.run(&words(line))?;
        }
        Ok(line.rsplit(' ').next().unwrap_or_default().into())
    }

    pub fn time(&mut self, line: &str) -> Result<Cost> {
        self.done.insert(line.into());
        self.time_arguments(&words(line))
    }

    pub fn time_arguments(&self, arguments: &[&OsStr]) -> Result<Cost> {
        best_of(|| self.run(arguments))
    }

    pub fn time_call<T>(&self, mut call: impl FnMut() -> T) -> Result<Cost> {
        best_of(|| {
            let start = Instant::now();
            black_box(call());
            Ok(Cost { seconds: start.elapsed().as_secs_f64(), peak_bytes: None })
        })
    }

    fn run(&self, arguments: &[&OsStr]) -> Result<Cost> {
        // A recording replaces no file, so the last run's must go.
        if let [command, .., output] = arguments
            && *command == "record"
        {
            _ = fs::remove_file(self.folder.path().join(output));
        }
        let mut command = Command::new(env::current_exe()?);
        command.args(arguments).current_dir(&self.folder).env("TLPHA_HOME", self.folder.path());
        let start = Instant::now();
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let said = io::read_to_string(child.stderr.take().expect("it is piped"))?;
        let used = child.wait4()?;
        ensure!(used.status.success(), "{}", said.trim());
        Ok(Cost { seconds: start.elapsed().as_secs_f64(), peak_bytes: Some(used.rusage.maxrss) })
    }
}

fn words(line: &str) -> Vec<&OsStr> {
    line.split_whitespace().map(OsStr::new).collect()
}

fn best_of(mut run: impl FnMut() -> Result<Cost>) -> Result<Cost> {
    let (start, mut best) = (Instant::now(), run()?);
    for _ in (1..MOST_RUNS).take_while(|_| start.elapsed().as_secs_f64() < ENOUGH_S) {
        best = std::cmp::min_by(best, run()?, |a, b| a.seconds.total_cmp(&b.seconds));
    }
    Ok(best)
}
