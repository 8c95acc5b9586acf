//! What the examples share: their cases, and the benchmark itself.
#![allow(dead_code, reason = "each example uses a part")]

use std::error::Error;
use std::hint::black_box;

use rand::RngExt;
use serde::Deserialize;
use serde::de::value::{self, StrDeserializer};
use tlpha_csi::random::generator;
use tlpha_nets::{Architecture, Dataset, Execution, Network, NetworkConfig, TrainSettings, Trainer};

pub type Outcome<T> = Result<T, Box<dyn Error>>;
/// Seconds since any fixed time.
pub type Clock<'a> = &'a dyn Fn() -> f64;

pub const HEADER: &str = "case\texecution\tsamples_per_s\tframe_us\tadd_class_ms\tweights_digest";
/// How long each figure is sampled for.
const SAMPLING_S: f64 = 1.0;
/// The least time between two readings, since a browser's clock is coarse.
const READING_S: f64 = 0.005;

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
fn best_time_s(clock: Clock, mut work: impl FnMut()) -> f64 {
    let (began, mut best, mut readings) = (clock(), f64::INFINITY, 0);
    while readings < 3 || clock() - began < SAMPLING_S {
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

/// One line under [`HEADER`]. Adding a class trains the last layer for 30 epochs, on 5 frames of each class.
pub fn measure(case: &str, execution_name: &str, clock: Clock) -> Outcome<String> {
    let execution = match execution_name {
        "fast" => Execution::Fast,
        "fast-one-thread" => Execution::FastOneThread,
        "stock" => Execution::Stock,
        _ => return Err(format!("{execution_name} is not fast, fast-one-thread or stock").into()),
    };
    let (config, batch) = parse_case(case)?;
    let network = Network::new(config, 1)?.with_execution(execution);
    let settings = TrainSettings { batch, epochs: u32::MAX, ..TrainSettings::default() };

    let mut trainer = Trainer::new(network.clone(), noise(config, 16 * batch), settings)?;
    let samples_per_s = batch as f64 / best_time_s(clock, || _ = black_box(trainer.step()));

    let trained = train(network, noise(config, 2 * batch), TrainSettings { epochs: 2, ..settings })?;
    let frame = noise(config, 1).inputs;
    let frame_us = 1e6 * best_time_s(clock, || _ = black_box(trained.logits(&frame)));

    let kept: Vec<_> = (0..config.classes).map(Some).chain([None]).collect();
    let frames = noise(NetworkConfig { classes: kept.len(), ..config }, 5 * kept.len());
    let tuning = TrainSettings { epochs: 30, frozen_layers: config.architecture.freezable_layers(), ..settings };
    let add_class =
        || _ = black_box(train(trained.with_classes(&kept, 2), frames.clone(), tuning).expect("a valid case"));
    let add_class_ms = 1e3 * best_time_s(clock, add_class);

    let digest = digest(&trained);
    Ok(format!("{case}\t{execution_name}\t{samples_per_s:.0}\t{frame_us:.1}\t{add_class_ms:.1}\t{digest:016x}"))
}
