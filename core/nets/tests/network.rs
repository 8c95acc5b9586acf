//! Building, saving and running networks, through the public API.

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use tlpha_csi::random::{generator, index, normal};
use tlpha_nets::{
    Architecture, Dataset, Execution, Network, NetworkConfig, NetworkError, TrainSettings, Trainer, Weights,
};

const SMALL: NetworkConfig = NetworkConfig { architecture: Architecture::TpNet, rows: 6, columns: 2, classes: 3 };

fn inputs(config: NetworkConfig, samples: usize) -> Vec<f32> {
    let mut generator = generator(3, 0);
    (0..samples * config.rows * config.columns).map(|_| normal(&mut generator)).collect()
}

/// Every architecture on the smallest shapes and on random ones, one step into training.
fn networks() -> Vec<Network> {
    let mut generator = generator(9, 0);
    let mut networks = Vec::new();
    for architecture in Architecture::ALL {
        let mut random_shape = || (1 + index(&mut generator, 21), 1 + index(&mut generator, 9));
        for (rows, columns) in [(1, 1), (5, 2), random_shape(), random_shape()] {
            let config = NetworkConfig { architecture, rows, columns, classes: 3 };
            let dataset = Dataset { inputs: inputs(config, 6), labels: vec![0, 1, 2, 0, 1, 2] };
            let mut trainer =
                Trainer::new(Network::new(config, 1).unwrap(), dataset, TrainSettings::default()).unwrap();
            trainer.step();
            networks.push(trainer.finish());
        }
    }
    networks
}

#[test]
fn names_are_the_command_lines() {
    let names = ["tp-net", "cnn-2", "gc-net", "vgg-7", "conv-lstm", "cnn", "rnn"];
    assert_eq!(
        names.map(|name| Architecture::deserialize(StrDeserializer::<Error>::new(name)).unwrap()),
        Architecture::ALL
    );
}

#[test]
fn tp_net_has_the_expected_size() {
    let network = Network::new(NetworkConfig { rows: 128, columns: 16, classes: 20, ..SMALL }, 1).unwrap();
    assert_eq!(network.parameter_count(), 36_244);
    assert_eq!(network.weights().values().map(|(_, values)| values.len()).sum::<usize>(), 36_244);
}

#[test]
fn logits_match_stock_burn_survive_saving_and_ignore_the_batch() {
    for network in networks() {
        let config = network.config();
        let inputs = inputs(config, 13);
        let logits = network.logits(&inputs);
        let stock = network.clone().with_execution(Execution::Stock).logits(&inputs);
        let limit = 1e-3 * stock.iter().fold(1.0_f32, |largest, logit| largest.max(logit.abs()));
        assert_eq!((logits.len(), stock.len()), (13 * 3, 13 * 3));
        assert!(logits.iter().zip(&stock).all(|(fast, stock)| (fast - stock).abs() < limit), "{config:?}");

        let loaded = Network::from_weights(config, &network.weights()).unwrap();
        let singly: Vec<f32> =
            inputs.chunks(config.rows * config.columns).flat_map(|input| loaded.logits(input)).collect();
        assert_eq!(singly, logits, "{config:?}");
    }
}

#[test]
fn a_bad_frame_scores_nan_and_leaves_its_neighbours_alone() {
    let (network, mut inputs) = (Network::new(SMALL, 1).unwrap(), inputs(SMALL, 3));
    let clean = network.logits(&inputs);
    inputs[13] = f32::NEG_INFINITY;
    let logits = network.logits(&inputs);
    assert!(logits[3..6].iter().all(|logit| logit.is_nan()));
    assert_eq!((&logits[..3], &logits[6..]), (&clean[..3], &clean[6..]));
    assert!(network.logits(&[]).is_empty());
}

#[test]
fn kept_classes_keep_their_scores() {
    let (network, input) = (Network::new(SMALL, 1).unwrap(), inputs(SMALL, 1));
    let changed = network.with_classes(&[Some(2), None, Some(0), None], 5);
    let (old, new) = (network.logits(&input), changed.logits(&input));
    assert_eq!((changed.config().classes, new[0], new[2]), (4, old[2], old[0]));
    assert!(!old.contains(&new[1]) && new[1] != new[3]);
}

#[test]
fn absurd_sizes_are_refused() {
    for config in [
        NetworkConfig { rows: 0, ..SMALL },
        NetworkConfig { classes: 0, ..SMALL },
        NetworkConfig { classes: usize::MAX, ..SMALL },
        NetworkConfig { rows: usize::MAX, columns: usize::MAX, ..SMALL },
        NetworkConfig { architecture: Architecture::Vgg7, rows: 100_000, columns: 1, classes: 2 },
    ] {
        assert!(matches!(Network::new(config, 1), Err(NetworkError::OutOfRange { .. })), "{config:?}");
        assert!(matches!(Network::from_weights(config, &Weights::new()), Err(NetworkError::OutOfRange { .. })));
    }
}

#[test]
fn any_damaged_weight_is_named() {
    let weights = Network::new(SMALL, 1).unwrap().weights();
    let refusal = |damage: &dyn Fn(&mut Weights)| {
        let mut damaged = weights.clone();
        damage(&mut damaged);
        Network::from_weights(SMALL, &damaged).unwrap_err().to_string()
    };
    for name in weights.keys() {
        assert!(refusal(&|weights| _ = weights.remove(name)).contains(name));
        assert!(refusal(&|weights| weights.get_mut(name).unwrap().0.push(usize::MAX)).contains(name));
        assert!(refusal(&|weights| _ = weights.get_mut(name).unwrap().1.pop()).contains(name));
        assert!(refusal(&|weights| weights.get_mut(name).unwrap().1[0] = f32::NAN).contains(name));
    }
    assert!(refusal(&|weights| weights.get_mut("layer2.variance").unwrap().1[3] = -1.0).contains("layer2.variance"));
    assert!(refusal(&|weights| _ = weights.insert("extra".to_owned(), (vec![], vec![]))).contains("extra"));
}
