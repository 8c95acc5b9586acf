//! What the examples share: their cases, and the benchmark itself.
#![allow(dead_code, reason = "each example uses a part")]

use std::error::Error;
use std::hint::black_box;

use rand::RngExt;
use serde::Deserialize;
use serde::de::value::{self, StrDeserializer};
use tlpha_csi::random::generator;
use tlpha_nets::{Architecture, Dataset, Execution, Network, NetworkConfig, TrainSettings, Trainer, workloads};

pub type Outcome<T> = Result<T, Box<dyn Error>>;
/// Seconds since any fixed time.
pub type Clock<'a> = &'a dyn Fn() -> f64;

/// How long each figure is sampled for.
const SAMPLING_S: f64 = 1.0;
const KERNEL_SAMPLING_S: f64 = 0.4;
/// The least time between two readings, since a browser's clock is coarse.
const READING_S: f64 = 0.001;

/// Reads `NETWORK:ROWS:COLUMNS:CLASSES:BATCH`.
pub fn parse_case(case: &str) -> Outcome<(NetworkConfig, usize)> {
    let [name, rows, columns, classes, batch] = case.split(':').collect::<Vec<_>>()[..] else {
        return Err(format!("{case} is not NETWORK:ROWS:COLUMNS:CLASSES:BATCH").into());
    };
    let architecture = Architecture::deserialize(StrDeserializer::<value::Error>::new(name))?;
    let (rows, columns, classes) = (rows.parse()?, columns.parse()?, classes.parse()?);
    Ok((NetworkConfig { architecture, rows, columns, classes }, batch.parse()?))
}

/// Uniform noise, labelled in turn.
pub fn noise(config: NetworkConfig, samples: usize) -> Dataset {
    let mut generator = generator(1, 0);
    Dataset {
        inputs: (0..samples * config.rows * config.columns).map(|_| 2.0 * generator.random::<f32>() - 1.0).collect(),
        labels: (0..samples).map(|sample| (sample % config.classes) as u32).collect(),
    }
}

pub fn train(network: Network, dataset: Dataset, settings: TrainSettings) -> Outcome<Network> {
    let mut trainer = Trainer::new(network, dataset, settings)?;
    while trainer.step().is_some() {}
    Ok(trainer.finish())
}

/// The best time for one call of `work`, which other load on the machine disturbs least.
fn best_time_s(clock: Clock, sampling_s: f64, mut work: impl FnMut()) -> f64 {
    let (began, mut best, mut readings) = (clock(), f64::INFINITY, 0);
    while readings < 3 || clock() - began < sampling_s {
        let (start, mut calls) = (clock(), 0.0);
        while clock() - start < READING_S {
            work();
            calls += 1.0;
        }
        best = best.min((clock() - start) / calls);
        readings += 1;
    }
    best
}

/// FNV-1a over the weights' bits, to compare targets by.
fn digest(network: &Network) -> u64 {
    let values = network.weights().into_values().flat_map(|(_, values)| values);
    values.fold(0xcbf2_9ce4_8422_2325, |hash, value| (hash ^ u64::from(value.to_bits())).wrapping_mul(0x100_0000_01b3))
}

/// One figure: `training` in samples a second, `frame` in µs, `add-class` in ms, or the trained weights' `digest`.
/// Adding a class trains the last layer for 30 epochs, on 5 frames of each class.
pub fn measure(figure: &str, execution: &str, case: &str, clock: Clock) -> Outcome<String> {
    let execution = match execution {
        "fast" => Execution::Fast,
        "fast-one-thread" => Execution::FastOneThread,
        "stock" => Execution::Stock,
        _ => return Err(format!("{execution} is not fast, fast-one-thread or stock").into()),
    };
    let (config, batch) = parse_case(case)?;
    let network = Network::new(config, 1)?.with_execution(execution);
    let settings = TrainSettings { batch, epochs: u32::MAX, ..TrainSettings::default() };
    let trained = || train(network.clone(), noise(config, 4), TrainSettings { epochs: 2, ..settings });
    let time_s = |work: &mut dyn FnMut()| best_time_s(clock, SAMPLING_S, work);
    Ok(match figure {
        "training" => {
            let mut trainer = Trainer::new(network, noise(config, 16 * batch), settings)?;
            format!("{:.1}", batch as f64 / time_s(&mut || _ = black_box(trainer.step())))
        }
        "frame" => {
            let (trained, frame) = (trained()?, noise(config, 1).inputs);
            format!("{:.2}", 1e6 * time_s(&mut || _ = black_box(trained.logits(&frame))))
        }
        "add-class" => {
            let (trained, kept) = (trained()?, (0..config.classes).map(Some).chain([None]).collect::<Vec<_>>());
            let frames = noise(NetworkConfig { classes: kept.len(), ..config }, 5 * kept.len());
            let frozen_layers = config.architecture.freezable_layers();
            let tuning = TrainSettings { epochs: 30, frozen_layers, ..settings };
            let tune = || train(trained.with_classes(&kept, 2), frames.clone(), tuning).expect("a valid case");
            format!("{:.1}", 1e3 * time_s(&mut || _ = black_box(tune())))
        }
        "digest" => {
            let trained = train(network, noise(config, batch), TrainSettings { epochs: 2, ..settings })?;
            format!("{:016x}", digest(&trained))
        }
        _ => return Err(format!("{figure} is not training, frame, add-class or digest").into()),
    })
}

/// A Markdown table of the kernels whose names contain `filter`, against the first workload, which is the peak.
pub fn kernel_table(filter: &str, clock: Clock) -> String {
    let mut table = "| kernel | µs | GFLOP/s | of peak |\n|---|---|---|---|".to_owned();
    let mut peak = None;
    for workloads::Workload { name, operations, run } in workloads::all() {
        if peak.is_none() || name.contains(filter) {
            let time_s = best_time_s(clock, KERNEL_SAMPLING_S, run);
            let rate = operations as f64 / time_s / 1e9;
            let percent = 100.0 * rate / *peak.get_or_insert(rate);
            table += &format!("\n| {name} | {:.1} | {rate:.0} | {percent:.0}% |", 1e6 * time_s);
        }
    }
    table
}
