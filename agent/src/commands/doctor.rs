//! `tlpha doctor`.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use tlpha_core::{phy::Workload, protocol::SourceKind};
use tlpha_uhd::{LibraryInfo, UhdError, find_radios, library_info};

use crate::{counters, keys::Keys, radio::UsrpSettings, sources};

const TIMING: Duration = Duration::from_millis(700);
/// Long enough for a silent source to say so.
const LISTENING: Duration = Duration::from_millis(3500);
/// Below this, a busy channel or a busy computer loses samples.
const COMFORTABLE_SPEED: f64 = 1.5;

#[derive(clap::Args)]
pub struct Args {
    /// What follows `usrp:` in a source. With a frequency, the radio is opened and listened to.
    /// With any settings, a failed check makes the command fail
    #[arg(value_name = "RADIO")]
    radio: Option<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let settings: UsrpSettings = args.radio.as_deref().unwrap_or_default().parse()?;
    let has_radio = show("UHD", library()) && show("radios", radios(&settings.radio.args));
    let mut healthy = has_radio & show("receiver", speed(&settings)) & show("keys", keys());
    if has_radio && settings.radio.frequency_hz.is_some() {
        healthy &= show("stream", listen(settings));
    } else if has_radio {
        println!("stream: not tried; give a frequency, as in `tlpha doctor freq=2.437e9`");
    }
    ensure!(healthy || args.radio.is_none(), "a check failed; see above");
    Ok(())
}

/// Returns whether the check passed.
fn show(name: &str, finding: Result<String>) -> bool {
    match &finding {
        Ok(text) => println!("{name}: {text}"),
        Err(error) => println!("{name}: PROBLEM: {error:#}"),
    }
    finding.is_ok()
}

fn library() -> Result<String> {
    let LibraryInfo { name, version } = library_info()?;
    Ok(format!("{version}, from {name}"))
}

fn radios(args: &str) -> Result<String> {
    let found = find_radios(args)?;
    ensure!(!found.is_empty(), UhdError::NoRadio(args.into()));
    Ok(format!("{}\n  {}", found.len(), found.join("\n  ")))
}

fn speed(settings: &UsrpSettings) -> Result<String> {
    let workload = Workload::new(settings.receiver, settings.radio.channels.len())?;
    let (deadline, mut best) = (Instant::now() + TIMING, Duration::MAX);
    while best == Duration::MAX || Instant::now() < deadline {
        let start = Instant::now();
        workload.run();
        best = best.min(start.elapsed());
    }
    let speed = workload.duration_s() / best.as_secs_f64();
    let finding = format!("{}, at {speed:.1} times real time on one core", settings.summary());
    ensure!(speed >= 1.0, "{finding}. This computer does not keep up: use fewer channels, or a lower rate");
    Ok(format!("{finding}. This computer {}", if speed < COMFORTABLE_SPEED { "barely keeps up" } else { "keeps up" }))
}

fn keys() -> Result<String> {
    counters::check()?;
    Ok(match Keys::load()? {
        Some(keys) => format!("{}, in {}", keys.0.len(), Keys::path()?.display()),
        None => "none, so the sounder's tags are not checked; `tlpha keygen` makes them".into(),
    })
}

fn listen(settings: UsrpSettings) -> Result<String> {
    let (mut source, start) = (sources::open_usrp(settings)?, Instant::now());
    while start.elapsed() < LISTENING {
        source.poll();
    }
    let status = source.status();
    let SourceKind::Live(live) = status.kind else { bail!("a radio is a live source") };
    let lines = live.readings.iter().map(|reading| format!("\n  {}: {}", reading.name, reading.value));
    let text = status.name + &lines.chain(status.problem.map(|problem| format!("\n  {problem}"))).collect::<String>();
    let faults: Vec<&str> = live.readings.iter().filter(|reading| reading.bad).map(|it| it.name.as_str()).collect();
    ensure!(faults.is_empty(), "see {}, of {text}", faults.join(", "));
    Ok(text)
}
