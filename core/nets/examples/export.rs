//! Writes a briefly trained network's weights, some inputs and their logits, for `bench/nets/compare.py`:
//! `export NETWORK:ROWS:COLUMNS:CLASSES:BATCH FOLDER`. Each file is little-endian f32, named `NAME@SHAPE`.

mod common;

use std::path::Path;

use tlpha_nets::{Network, TrainSettings};

fn main() -> common::Outcome<()> {
    let [_, case, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: export NETWORK:ROWS:COLUMNS:CLASSES:BATCH FOLDER".into());
    };
    let (config, batch) = common::parse_case(case)?;
    // Training moves the biases and batch norms off their neutral values, so that a mistake in them shows.
    let settings = TrainSettings { epochs: 5, batch, ..TrainSettings::default() };
    let dataset = common::noise(config, batch);
    let network = common::train(Network::new(config, 1)?, dataset.clone(), settings)?;

    let mut arrays = network.weights();
    arrays.insert("logits".to_owned(), (vec![batch, config.classes], network.logits(&dataset.inputs)));
    arrays.insert("inputs".to_owned(), (vec![batch, config.rows, config.columns], dataset.inputs));
    for (name, (shape, values)) in arrays {
        let shape: Vec<String> = shape.iter().map(usize::to_string).collect();
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        std::fs::write(Path::new(folder).join(format!("{name}@{}", shape.join("x"))), bytes)?;
    }
    println!("{}", network.parameter_count());
    Ok(())
}
