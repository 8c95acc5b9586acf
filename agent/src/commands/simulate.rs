//! `tlpha simulate`.

use std::{io::Write, path::PathBuf};

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::ProgressIterator;
use tlpha_core::{
    channel::Simulation,
    csi::Frame,
    protocol::{Arrival, Attack, AttackKind},
};

use super::convert::{by_layout, check_name, write_layouts};
use crate::{captures::MOST_VALUES, files::Output, progress, scenario::ScenarioArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Frames from each device
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
    /// Leave out this many first, to carry on where a run with the same seed ended
    #[arg(long, default_value_t = 0, value_name = "FRAMES")]
    skip: u32,
    /// Send under the victim's id, from the first frame written
    #[arg(long, value_parser = attack_parser())]
    attack: Option<AttackKind>,
    #[arg(long, default_value = "node-1", requires = "attack")]
    victim: String,
    /// Write which frames are the attacker's, as CSV: a row for each frame of OUT.npz, then of OUT-2.npz
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    #[arg(short, long, value_name = "OUT.npz")]
    output: PathBuf,
}

fn attack_parser() -> impl TypedValueParser<Value = AttackKind> {
    let named = |name: String| AttackKind::presets().into_iter().find(|preset| preset.0 == name).map(|preset| preset.1);
    PossibleValuesParser::new(AttackKind::presets().map(|preset| preset.0))
        .try_map(move |name| named(name).ok_or("unknown"))
}

pub fn run(args: &Args) -> Result<()> {
    check_name(&args.output)?;
    let truth = args.truth.as_deref().map(Output::create).transpose()?;
    let scenario = args.scenario.build()?;
    let mut simulation = Simulation::new(&scenario)?;
    let rounds = u64::from(args.skip) + u64::from(args.frames);
    let values = rounds.saturating_mul(u64::from(scenario.devices) * simulation.layout().values_per_frame() as u64);
    ensure!(values <= MOST_VALUES, "that is {values} CSI values, and the limit is {MOST_VALUES}");

    let mut arrivals = Vec::new();
    for round in (0..rounds).progress_with(progress::bar("simulating", rounds)) {
        if let Some(kind) = args.attack.clone().filter(|_| round == u64::from(args.skip)) {
            simulation.attack(Attack { victim: args.victim.as_str().into(), kind })?;
        }
        arrivals.extend(simulation.round().into_iter().filter(|_| round >= u64::from(args.skip)));
    }
    let groups = by_layout(arrivals, |arrival| &arrival.frame);
    let spoofed: Vec<bool> = groups.iter().flatten().map(|arrival| arrival.staged_spoof).collect();
    let frames = |group: Vec<Arrival>| group.into_iter().map(|arrival| arrival.frame).collect();
    let groups: Vec<Vec<Frame>> = groups.into_iter().map(frames).collect();
    write_layouts(&groups, &args.output, &[])?;
    let Some(truth) = truth else { return Ok(()) };
    truth.write_with(|out| {
        writeln!(out, "time,id,spoofed")?;
        for (frame, spoofed) in groups.iter().flatten().zip(spoofed) {
            writeln!(out, "{},{},{}", frame.time_s, frame.id, u8::from(spoofed))?;
        }
        Ok(())
    })
}
