//! Training, freezing and transfer, through the public API.

use tlpha_csi::random::{generator, normal};
use tlpha_nets::{Architecture, Dataset, Execution, Network, NetworkConfig, TrainSettings, Trainer};

/// `counts[class]` noisy copies of a pattern that depends on the class alone.
fn dataset(config: NetworkConfig, counts: &[usize], noise: f32, seed: u64) -> Dataset {
    let mut noise_source = generator(seed, 1000);
    let mut dataset = Dataset::default();
    for (class, &count) in counts.iter().enumerate() {
        for _ in 0..count {
            let mut pattern = generator(7, class as u64);
            // Far from zero mean and unit variance, so that stale batch-norm statistics would show.
            let mut value = || 1.0 + 0.3 * (normal(&mut pattern) + noise * normal(&mut noise_source));
            dataset.inputs.extend((0..config.rows * config.columns).map(|_| value()));
            dataset.labels.push(class as u32);
        }
    }
    dataset
}

fn train(network: Network, dataset: &Dataset, settings: TrainSettings) -> Network {
    let mut trainer = Trainer::new(network, dataset.clone(), settings).unwrap();
    while trainer.step().is_some() {}
    trainer.finish()
}

fn accuracy(network: &Network, dataset: &Dataset) -> f32 {
    let logits = network.logits(&dataset.inputs);
    let rows = logits.chunks(network.config().classes).zip(&dataset.labels);
    let correct = rows.filter(|(row, label)| row.iter().all(|&score| score <= row[**label as usize])).count();
    correct as f32 / dataset.labels.len() as f32
}

fn config(architecture: Architecture, rows: usize, columns: usize, classes: usize) -> NetworkConfig {
    NetworkConfig { architecture, rows, columns, classes }
}

#[test]
fn thirty_steps_are_enough_for_inference() {
    let config = config(Architecture::TpNet, 30, 6, 4);
    let settings = TrainSettings { epochs: 6, ..TrainSettings::default() };
    for execution in [Execution::Fast, Execution::Stock] {
        let network = Network::new(config, 1).unwrap().with_execution(execution);
        let network = train(network, &dataset(config, &[40; 4], 0.5, 1), settings);
        assert!(accuracy(&network, &dataset(config, &[25; 4], 0.5, 2)) >= 0.98);
    }
}

#[test]
fn every_architecture_learns() {
    for architecture in Architecture::ALL {
        let config = config(architecture, 9, 3, 3);
        let epochs = if architecture == Architecture::Vgg7 { 6 } else { 60 };
        let learning_rate = if architecture == Architecture::Vgg7 { 2e-4 } else { 5e-3 };
        let settings = TrainSettings { epochs, learning_rate, ..TrainSettings::default() };
        let network = train(Network::new(config, 1).unwrap(), &dataset(config, &[30; 3], 0.2, 1), settings);
        let accuracy = accuracy(&network, &dataset(config, &[20; 3], 0.2, 2));
        assert!(accuracy >= 0.9, "{architecture:?}: {accuracy}");
    }
}
