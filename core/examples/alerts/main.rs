//! Counts the alerts that users see under the default method: `alerts office|attacks [FIRST_SEED]`.

mod placement;

use std::ops::Range;

use placement::{Count, Fallible, Placement, enrol};
use tlpha_core::protocol::{AlertKind, AttackKind};

const PLACEMENTS: u64 = 20;

fn accepted_percent(counts: impl Iterator<Item = Count>) -> f64 {
    let (accepted, heard) = counts.fold((0, 0), |sum, count| (sum.0 + count.accepted, sum.1 + count.heard));
    100.0 * f64::from(accepted) / f64::from(heard.max(1))
}

fn is_prompt(placement: &Placement) -> bool {
    placement.alerted_after.is_some_and(|frames| frames <= 10)
}

/// Three quiet minutes, and then a spoofer one wavelength from the first device.
fn office(seeds: Range<u64>) -> Fallible {
    let (mut genuine, mut false_alerts, mut prompt) = (Vec::new(), 0, 0);
    for seed in seeds {
        let mut placement = Placement::new(seed, &enrol(seed)?)?;
        placement.play(18_000)?;
        for alert in placement.alerts.values() {
            println!("seed {seed}: {:?} on {} at {:.1} s", alert.kind, alert.id, alert.start_s);
        }
        false_alerts += placement.alerts.len();
        genuine.push(placement.genuine);
        placement.attack(AttackKind::Nearby { wavelengths: 1.0 })?;
        placement.play(10)?;
        prompt += u32::from(is_prompt(&placement));
    }
    let refused = 100.0 - accepted_percent(genuine.into_iter());
    println!("genuine frames refused {refused:.2}%, false alerts of any kind {false_alerts}");
    println!("spoofer alerted on within 10 frames: {prompt} of {PLACEMENTS}");
    Ok(())
}

fn attacks(seeds: Range<u64>) -> Fallible {
    let models = seeds.clone().map(enrol).collect::<Fallible<Vec<_>>>()?;
    let nearby = [0.1, 0.5, 4.0].map(|wavelengths| ("nearby", AttackKind::Nearby { wavelengths }));
    println!("attack | frames accepted, % | alerted within 10 frames | alerted | drift alert");
    for (_, kind) in AttackKind::presets().into_iter().take(8).chain(nearby) {
        let rounds = match kind {
            AttackKind::Poisoner { .. } => 3000,
            AttackKind::Takeover { .. } => 700,
            _ => 200,
        };
        let mut attacked = Vec::new();
        for (seed, model) in seeds.clone().zip(&models) {
            let mut placement = Placement::new(seed, model)?;
            placement.attack(kind.clone())?;
            placement.play(rounds)?;
            attacked.push(placement);
        }
        let count = |holds: fn(&Placement) -> bool| attacked.iter().filter(|it| holds(it)).count();
        println!(
            "{kind:?} | {:.1} | {} | {} | {}",
            accepted_percent(attacked.iter().map(|it| it.spoofed)),
            count(is_prompt),
            count(|it| it.alerted_after.is_some()),
            count(|it| it.alerts.values().any(|alert| alert.kind == AlertKind::Drifted)),
        );
    }
    Ok(())
}

fn main() -> Fallible {
    let first_seed = std::env::args().nth(2).map_or(Ok(0), |seed| seed.parse::<u32>())?.into();
    match std::env::args().nth(1).as_deref() {
        Some("office") => office(first_seed..first_seed + PLACEMENTS),
        Some("attacks") => attacks(first_seed..first_seed + PLACEMENTS),
        _ => Err("name office or attacks".into()),
    }
}
