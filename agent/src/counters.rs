//! The sounder's counters, which reach the disk before they count. A crash then neither reuses nor readmits one.

use std::{
    collections::BTreeMap,
    fs,
    ops::Range,
    path::Path,
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OptionalExtension};
use tlpha_core::{
    csi::{DeviceId, Frame, UpperLayer},
    phy::upper::{Credential, Key},
};

use crate::{
    database::{self, Format},
    files,
    keys::{Keys, fingerprint},
};

/// A value is 8 bytes, big-endian, since SQLite's integers are signed. Such blobs compare as the numbers do.
const SCHEMA: &str = "CREATE TABLE counters (kind TEXT, name TEXT, value BLOB NOT NULL, PRIMARY KEY (kind, name))";
const FORMAT: Format = Format { mark: *b"tlpc", version: 1, schema: SCHEMA, exclusive: false };
/// SQLite takes a file of a byte or none for a new database.
const SMALLEST_DATABASE_BYTES: u64 = 512;
/// The first counter that no sender has reserved.
const SENT: &str = "sent";
/// The last counter that verified.
const VERIFIED: &str = "verified";
/// A sender writes to the disk once for this many bursts.
const RESERVED: u64 = 65_536;

/// By id and key, so that a new key starts afresh and one that comes back does not.
fn entry_name(id: &DeviceId, key: &Key) -> String {
    format!("{id} {}", fingerprint(key))
}

/// Every process of this user shares the file, and has it alone while `change` runs.
fn update<T>(change: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
    let path = files::home()?.join("counters.sqlite");
    let _lock = files::lock(&path)?;
    let transact = || -> Result<T> {
        if !path.try_exists()? {
            // It appears whole, so an empty file can only be one that has lost its counters.
            let draft = path.with_added_extension("new");
            database::open(&draft, &FORMAT)?;
            fs::rename(draft, &path)?;
        }
        ensure!(path.metadata()?.len() >= SMALLEST_DATABASE_BYTES, "it has been cut short");
        let mut connection = database::open(&path, &FORMAT)?;
        for kind in [SENT, VERIFIED] {
            let old = path.with_file_name(format!("counters-{kind}.json"));
            migrate(&mut connection, kind, &old).with_context(|| format!("cannot take in {}", old.display()))?;
        }
        let transaction = connection.transaction()?;
        let result = change(&transaction)?;
        transaction.commit()?;
        Ok(result)
    };
    let advice = "if it is damaged, restore it, or else delete it and replace every key";
    transact().with_context(|| format!("cannot keep the counters in {} ({advice})", path.display()))
}

/// Takes in a file of version 0: a JSON object from names to counters. After a crash, doing it again does no harm.
fn migrate(connection: &mut Connection, kind: &str, old: &Path) -> Result<()> {
    if old.try_exists()? {
        let transaction = connection.transaction()?;
        for (name, counter) in serde_json::from_slice::<BTreeMap<String, u64>>(&fs::read(old)?)? {
            advance(&transaction, kind, &name, counter)?;
        }
        transaction.commit()?;
        fs::remove_file(old)?;
    }
    Ok(())
}

/// Returns whether `counter` was above the saved one, and so took its place.
fn advance(connection: &Connection, kind: &str, name: &str, counter: u64) -> rusqlite::Result<bool> {
    let raise = "INSERT INTO counters VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3 WHERE ?3 > value";
    Ok(connection.execute(raise, (kind, name, counter.to_be_bytes()))? > 0)
}

/// Fails if the counters cannot be read.
pub fn check() -> Result<()> {
    update(|_| Ok(()))
}

/// Saves the counters of frames that verified under `keys`, and fails those that have verified before.
/// Nobody may see the frames unless this succeeds.
pub fn settle(frames: &mut [Frame], keys: &Keys) -> Result<()> {
    if !frames.iter().any(|frame| frame.upper == UpperLayer::Verified) {
        return Ok(());
    }
    update(|connection| {
        for frame in frames.iter_mut().filter(|frame| frame.upper == UpperLayer::Verified) {
            let name = keys.0.get(&frame.id).map(|key| entry_name(&frame.id, key));
            match name.zip(frame.sequence) {
                Some((name, counter)) if advance(connection, VERIFIED, &name, counter)? => {}
                _ => frame.upper = UpperLayer::Failed,
            }
        }
        Ok(())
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
        check()?;
        Ok(Self { id: id.clone(), key, reserved: 0..0 })
    }

    pub fn sign(&mut self) -> Result<Credential> {
        if self.reserved.is_empty() {
            // With the clock as a floor, a key that moves to another machine carries on above its old counters.
            let now_us = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64;
            self.reserved = update(|connection| {
                let name = entry_name(&self.id, &self.key);
                let query = "SELECT value FROM counters WHERE kind = ? AND name = ?";
                let unused = connection.query_row(query, (SENT, &name), |row| row.get(0)).optional()?;
                let first = now_us.max(unused.map_or(0, u64::from_be_bytes));
                let end = first.saturating_add(RESERVED);
                advance(connection, SENT, &name, end).map(|_| first..end)
            })?;
        }
        let counter = self.reserved.next().context("this key's counters are used up; replace the key")?;
        Ok(self.key.sign(&self.id, counter))
    }
}
