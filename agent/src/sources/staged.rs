//! The simulator and the replay of files, played by the wall clock.

use std::{
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use tlpha_core::{
    protocol::{Arrival, SourceCommand, SourceStatus, check_range},
    stage::{Injection, Replay, Stage, Track},
};

use super::Source;
use crate::{
    captures::{self, ReadArgs},
    scenario::ScenarioArgs,
};

const TICK: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
struct Pace {
    #[arg(long, default_value_t = 1.0)]
    speed: f64,
    #[arg(long)]
    paused: bool,
}

#[derive(clap::Args)]
pub struct SimulationOptions {
    #[command(flatten)]
    scenario: ScenarioArgs,
    #[command(flatten)]
    pace: Pace,
}

#[derive(clap::Args)]
pub struct ReplayOptions {
    path: PathBuf,
    #[arg(long)]
    once: bool,
    #[arg(long, requires = "victim")]
    inject: Option<PathBuf>,
    #[arg(long = "as", requires = "inject")]
    victim: Option<String>,
    #[arg(long, default_value_t = 0.0, requires = "inject")]
    after: f64,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn simulation(options: SimulationOptions) -> Result<Box<dyn Source>> {
    let name = captures::name_of(Path::new(&options.scenario.scenario));
    play(Stage::simulation(&name, &options.scenario.build()?)?, &options.pace)
}

pub fn replay(options: ReplayOptions) -> Result<Box<dyn Source>> {
    check_range("the time of the injection in seconds", options.after, 0.0, 1e7)?;
    let own = captures::expand(std::slice::from_ref(&options.path))?.into_iter().map(|path| (path, None));
    let injection = options.victim.map(|victim| Injection { victim: victim.as_str().into(), after_s: options.after });
    let track = |(path, injection): (PathBuf, Option<Injection>)| {
        let (name, read) = (captures::name_of(&path), options.read.clone());
        let open = Box::new(move || read.open_quietly(&path));
        Track::new(&name, open, injection).with_context(|| format!("cannot read {name}"))
    };
    let tracks = own.chain(options.inject.map(|path| (path, injection))).map(track).collect::<Result<_>>()?;
    play(Stage::replay(&captures::name_of(&options.path), Replay::new(tracks, !options.once)), &options.pace)
}

fn play(mut stage: Stage, pace: &Pace) -> Result<Box<dyn Source>> {
    stage.steer(SourceCommand::Speed(pace.speed))?;
    stage.steer(SourceCommand::Pause(pace.paused))?;
    Ok(Box::new(Player { stage, last_tick: Instant::now() }))
}

struct Player {
    stage: Stage,
    last_tick: Instant,
}

impl Source for Player {
    fn poll(&mut self) -> Vec<Arrival> {
        thread::sleep(TICK.saturating_sub(self.last_tick.elapsed()));
        let previous = std::mem::replace(&mut self.last_tick, Instant::now());
        self.stage.advance((self.last_tick - previous).as_secs_f64())
    }

    fn status(&self) -> SourceStatus {
        self.stage.status()
    }

    /// A replay pauses itself at its end, and says so.
    fn has_ended(&self) -> bool {
        let status = self.stage.status();
        status.problem.is_some() && status.staging().is_some_and(|staging| staging.paused)
    }

    fn steer(&mut self, command: SourceCommand) -> Result<()> {
        Ok(self.stage.steer(command)?)
    }
}
