//! `tlpha keygen` and `tlpha keys`.

use std::{
    fs::File,
    io::{self, IsTerminal, Read, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use tlpha_core::{
    csi::DeviceId,
    phy::upper::{KEY_BYTES, Key},
};

use crate::{
    files::check_not_an_input,
    keys::{Keys, fingerprint, parse_id},
};

/// About 100,000 keys.
const LARGEST_IMPORT_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct KeygenArgs {
    #[arg(required = true, value_name = "ID", value_parser = parse_id)]
    ids: Vec<DeviceId>,
    /// Replace a key that exists. Its sender is refused until it has the new one
    #[arg(long)]
    replace: bool,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the ids that have a key, each with the key's fingerprint
    List,
    /// Write one device's key, to carry it to the machine that sends
    Export {
        #[arg(value_parser = parse_id)]
        id: DeviceId,
        /// A file that only its owner can read [default: stdout]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Take in what `tlpha keys export` wrote
    Import {
        /// [default: stdin]
        file: Option<PathBuf>,
        /// Replace another key of the same id
        #[arg(long)]
        replace: bool,
    },
    /// Forget a key, so that every burst under its id is refused
    Remove {
        #[arg(value_parser = parse_id)]
        id: DeviceId,
    },
}

pub fn generate(args: &KeygenArgs) -> Result<()> {
    let mut fresh = Keys::default();
    for id in &args.ids {
        let mut key = [0; KEY_BYTES];
        getrandom::fill(&mut key)?;
        fresh.0.insert(id.clone(), Key(key));
    }
    add(&fresh, args.replace)
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::List => list(&Keys::load()?.unwrap_or_default()),
            Self::Export { id, output } => {
                let key = Keys::load()?.unwrap_or_default().get(&id)?.clone();
                let one = Keys([(id, key)].into());
                if let Some(path) = output {
                    check_not_an_input(&path, &[Keys::path()?])?;
                    return one.save(&path);
                }
                ensure!(!io::stdout().is_terminal(), "a key is not shown on the screen; pipe it, or give -o FILE");
                Ok(io::stdout().write_all(one.to_text().as_bytes())?)
            }
            Self::Import { file, replace } => {
                let input: Box<dyn Read> = match &file {
                    Some(path) => {
                        Box::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?)
                    }
                    None => Box::new(io::stdin()),
                };
                let text = io::read_to_string(input.take(LARGEST_IMPORT_BYTES)).map_err(Into::into);
                add(&text.and_then(|text| Keys::parse(&text)).context("cannot import the key")?, replace)
            }
            Self::Remove { id } => {
                Keys::update(|keys| keys.0.remove(&id).map(drop).with_context(|| format!("there is no key for {id}")))
            }
        }
    }
}

fn add(more: &Keys, replace: bool) -> Result<()> {
    Keys::update(|keys| {
        for (id, key) in &more.0 {
            let clashes = keys.0.insert(id.clone(), key.clone()).is_some_and(|old| old.0 != key.0);
            ensure!(replace || !clashes, "{id} has a key already; give --replace to replace it");
        }
        Ok(())
    })?;
    eprintln!("saved in {}", Keys::path()?.display());
    list(more)
}

fn list(keys: &Keys) -> Result<()> {
    Ok(keys.0.iter().try_for_each(|(id, key)| writeln!(io::stdout(), "{}  {id}", fingerprint(key)))?)
}
