//! The sounder's counters, which reach the disk before they count. A crash then neither reuses nor readmits one.

use std::{
    collections::BTreeMap,
    fs, io,
    ops::Range,
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result};
use tlpha_core::{
    csi::{DeviceId, Frame, UpperLayer},
    phy::upper::{Credential, Key},
};

use crate::{
    files::{self, Output},
    keys::{Keys, fingerprint},
};

const SENT: &str = "counters-sent.json";
const VERIFIED: &str = "counters-verified.json";
/// A sender writes to the disk once for this many bursts.
const RESERVED: u64 = 65_536;

/// By id and key, so that a new key starts afresh and one that comes back does not.
type Counters = BTreeMap<String, u64>;

fn entry_name(id: &DeviceId, key: &Key) -> String {
    format!("{id} {}", fingerprint(key))
}

/// Every process of this user shares the file, and has it alone while `change` runs.
fn update<T>(name: &str, change: impl FnOnce(&mut Counters) -> T) -> Result<T> {
    let home = files::home()?;
    let path = home.join(name);
    let _lock = files::lock(&path)?;
    let read = || -> Result<Counters> {
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Counters::new()),
            bytes => Ok(serde_json::from_slice(&bytes?)?),
        }
    };
    let advice = "restore it, or else delete it and replace every key";
    let before = read().with_context(|| format!("cannot read {}; {advice}", path.display()))?;
    let mut counters = before.clone();
    let result = change(&mut counters);
    if counters != before {
        Output::create_private(&path)?.write(&serde_json::to_vec_pretty(&counters)?)?;
        // The new file outlives a power cut only once its folder has been written too.
        #[cfg(unix)]
        fs::File::open(&home)?.sync_all()?;
    }
    Ok(result)
}

/// Fails if the verified counters cannot be read.
pub fn check() -> Result<()> {
    update(VERIFIED, |_| ())
}

/// Saves the counters of frames that verified under `keys`, and fails those that have verified before.
/// Nobody may see the frames unless this succeeds.
pub fn settle(frames: &mut [Frame], keys: &Keys) -> Result<()> {
    if !frames.iter().any(|frame| frame.upper == UpperLayer::Verified) {
        return Ok(());
    }
    update(VERIFIED, |counters| {
        for frame in frames.iter_mut().filter(|frame| frame.upper == UpperLayer::Verified) {
            let name = keys.0.get(&frame.id).map(|key| entry_name(&frame.id, key));
            match name.zip(frame.sequence).filter(|(name, counter)| Some(counter) > counters.get(name)) {
                Some((name, counter)) => _ = counters.insert(name, counter),
                None => frame.upper = UpperLayer::Failed,
            }
        }
    })
}

/// Gives one device's credentials, each with a counter of its own.
pub struct Signer {
    id: DeviceId,
    key: Key,
    reserved: Range<u64>,
}

impl Signer {
    pub fn new(id: &DeviceId) -> Result<Self> {
        let key = Keys::load()?.unwrap_or_default().get(id)?.clone();
        Ok(Self { id: id.clone(), key, reserved: 0..0 })
    }

    pub fn sign(&mut self) -> Result<Credential> {
        if self.reserved.is_empty() {
            // With the clock as a floor, a key that moves to another machine carries on above its old counters.
            let now_us = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64;
            self.reserved = update(SENT, |counters| {
                let unused = counters.entry(entry_name(&self.id, &self.key)).or_default();
                let first = now_us.max(*unused);
                *unused = first.saturating_add(RESERVED);
                first..*unused
            })?;
        }
        let counter = self.reserved.next().context("this key's counters are used up; replace the key")?;
        Ok(self.key.sign(&self.id, counter))
    }
}
