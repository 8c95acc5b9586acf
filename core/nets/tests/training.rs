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

#[test]
fn one_thread_and_two_give_the_same_bits() {
    // Each is large enough to be shared. The last has enough weights for Adam to be shared too.
    let shapes = [
        (Architecture::TpNet, 64, 16),
        (Architecture::Cnn2, 64, 16),
        (Architecture::ConvLstm, 64, 2),
        (Architecture::Cnn, 300, 1),
    ];
    for (architecture, rows, columns) in shapes {
        let config = config(architecture, rows, columns, 3);
        let (dataset, settings) =
            (dataset(config, &[21; 3], 0.5, 1), TrainSettings { epochs: 2, ..TrainSettings::default() });
        let weights = |execution, seed| {
            let network = Network::new(config, 1).unwrap().with_execution(execution);
            train(network, &dataset, TrainSettings { seed, ..settings }).weights()
        };
        assert!(weights(Execution::Fast, 1) == weights(Execution::FastOneThread, 1), "{architecture:?}");
        assert!(weights(Execution::Fast, 1) != weights(Execution::Fast, 2), "{architecture:?}");
    }
}

#[test]
fn frozen_layers_keep_their_bits_and_the_others_move() {
    for architecture in Architecture::ALL {
        let config = config(architecture, 7, 3, 2);
        let (dataset, settings) =
            (dataset(config, &[4; 2], 0.5, 1), TrainSettings { epochs: 2, ..TrainSettings::default() });
        let before = train(Network::new(config, 1).unwrap(), &dataset, settings);
        let old = before.weights();
        for frozen_layers in 0..=architecture.freezable_layers() {
            let new = train(before.clone(), &dataset, TrainSettings { frozen_layers, ..settings }).weights();
            for (name, weight) in &old {
                if (1..=frozen_layers).any(|layer| name.starts_with(&format!("layer{layer}."))) {
                    assert!(*weight == new[name], "{architecture:?} changed {name} at depth {frozen_layers}");
                } else if !name.ends_with("bias") {
                    assert!(*weight != new[name], "{architecture:?} kept {name} at depth {frozen_layers}");
                }
            }
        }
    }
}

#[test]
fn cached_features_train_a_network_that_works_whole() {
    let config = config(Architecture::TpNet, 12, 4, 3);
    for frozen_layers in 1..=4 {
        let settings = TrainSettings { epochs: 40, frozen_layers, learning_rate: 1e-2, ..TrainSettings::default() };
        let network = train(Network::new(config, 1).unwrap(), &dataset(config, &[30; 3], 0.3, 1), settings);
        assert!(accuracy(&network, &dataset(config, &[20; 3], 0.3, 2)) >= 0.95, "depth {frozen_layers}");
    }
}

#[test]
fn a_class_is_added_from_five_frames() {
    let config = config(Architecture::TpNet, 60, 6, 4);
    let settings = TrainSettings { epochs: 8, ..TrainSettings::default() };
    let network = train(Network::new(config, 1).unwrap(), &dataset(config, &[100; 4], 0.5, 1), settings);
    let grown = network.with_classes(&[Some(0), Some(1), Some(2), Some(3), None], 2);
    let tuning = TrainSettings { frozen_layers: 4, balance_classes: true, ..TrainSettings::default() };
    let tuned = train(grown, &dataset(config, &[100, 100, 100, 100, 5], 0.5, 1), tuning);
    assert!(accuracy(&tuned, &dataset(config, &[0, 0, 0, 0, 100], 0.5, 2)) >= 0.9);
    assert!(accuracy(&tuned, &dataset(config, &[50; 4], 0.5, 2)) >= 0.98);
}

#[test]
fn reports_count_steps_and_snapshots_change_nothing() {
    let config = config(Architecture::TpNet, 8, 2, 2);
    let (dataset, settings) =
        (dataset(config, &[33, 32], 0.5, 1), TrainSettings { epochs: 4, ..TrainSettings::default() });
    let network = Network::new(config, 1).unwrap();
    let mut trainer = Trainer::new(network.clone(), dataset.clone(), settings).unwrap();
    assert!(trainer.network().weights() == network.weights());
    let mut reports = Vec::new();
    while let Some(report) = trainer.step() {
        reports.push(report);
        trainer.network();
    }
    let ends: Vec<_> = reports.iter().filter(|report| report.epoch_ended).map(|end| (end.epoch, end.step)).collect();
    assert_eq!(ends, [(1, 3), (2, 6), (3, 9), (4, 12)]);
    assert!(reports.iter().all(|report| report.total_steps == 12));
    assert!(reports[11].loss < reports[2].loss && reports[11].accuracy > 0.9);
    // A trainer may move to another thread.
    let finished = std::thread::spawn(|| trainer.finish()).join().unwrap();
    assert!(finished.weights() == train(network, &dataset, settings).weights());
}

#[test]
fn bad_datasets_and_settings_are_refused() {
    let config = config(Architecture::TpNet, 4, 2, 2);
    let (good, settings) = (dataset(config, &[2; 2], 0.5, 1), TrainSettings::default());
    let refusal = |dataset: &Dataset, settings| {
        Trainer::new(Network::new(config, 1).unwrap(), dataset.clone(), settings).err().unwrap().to_string()
    };
    assert!(refusal(&Dataset::default(), settings).contains("number of training samples is 0"));
    assert!(refusal(&Dataset { labels: vec![0; 3], ..good.clone() }, settings).contains("3 labels"));
    assert!(refusal(&Dataset { labels: vec![0, 1, 2, 0], ..good.clone() }, settings).contains("highest label is 2"));
    let mut infinite = good.clone();
    infinite.inputs[17] = f32::INFINITY;
    assert!(refusal(&infinite, settings).contains("sample 2"));
    assert!(refusal(&good, TrainSettings { batch: 0, ..settings }).contains("batch size"));
    assert!(refusal(&good, TrainSettings { frozen_layers: 5, ..settings }).contains("frozen layers"));
    for learning_rate in [0.0, -1.0, f64::NAN, 2.0] {
        assert!(refusal(&good, TrainSettings { learning_rate, ..settings }).contains("learning rate"));
    }
}
