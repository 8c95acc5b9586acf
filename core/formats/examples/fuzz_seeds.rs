//! Writes the tests' samples as fuzzing corpora, one folder for each parser: `fuzz_seeds FOLDER`.

#[path = "../tests/common/mod.rs"]
mod common;

use std::{fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    let corpora = PathBuf::from(std::env::args().nth(1).unwrap_or("fuzz/corpus".into()));
    for (number, (name, bytes)) in [common::all_samples(), common::real_samples()].concat().into_iter().enumerate() {
        let folder = corpora.join(name.split(['-', '/']).next().unwrap_or(name));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("seed-{number}")), bytes)?;
    }
    Ok(())
}
