//! The sounder's device keys, in a file that only its owner can read.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use tlpha_core::{
    csi::DeviceId,
    phy::{
        sounder::MAX_ID_BYTES,
        upper::{KEY_BYTES, Key, Verifier},
    },
};

use crate::{
    database::check_version,
    files::{self, Output, read_private},
};

const FORMAT_VERSION: u32 = 1;

/// As text, a JSON object from ids to keys in hexadecimal. A later format has a number under `version`.
#[derive(Default)]
pub struct Keys(pub BTreeMap<DeviceId, Key>);

impl Keys {
    pub fn path() -> Result<PathBuf> {
        Ok(files::home()?.join("keys.json"))
    }

    /// `None` if this machine has never had a key.
    pub fn load() -> Result<Option<Self>> {
        let path = Self::path()?;
        let read = || Self::parse(&read_private(&path)?).with_context(|| format!("cannot read {}", path.display()));
        path.try_exists()?.then(read).transpose()
    }

    /// Changes the file, with other processes kept out meanwhile.
    pub fn update(change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let path = Self::path()?;
        let _lock = files::lock(&path)?;
        let mut keys = Self::load()?.unwrap_or_default();
        change(&mut keys)?;
        keys.save(&path)
    }

    pub fn parse(text: &str) -> Result<Self> {
        // The parser's own message could quote a key.
        let malformed = |_| anyhow!("it is not what `tlpha keys export` writes");
        let file: serde_json::Value = serde_json::from_str(text).map_err(malformed)?;
        check_version(file["version"].as_u64().unwrap_or(1), FORMAT_VERSION)?;
        let entries: BTreeMap<String, String> = serde_json::from_value(file).map_err(malformed)?;
        let entry = |(id, digits): (String, String)| {
            let mut key = [0; KEY_BYTES];
            let decoded = hex::decode_to_slice(digits, &mut key);
            ensure!(decoded.is_ok(), "a key is not {} hexadecimal digits", 2 * KEY_BYTES);
            Ok((parse_id(&id)?, Key(key)))
        };
        entries.into_iter().map(entry).collect::<Result<_>>().map(Self)
    }

    pub fn to_text(&self) -> String {
        let entries = self.0.iter().map(|(id, key)| (id.to_string(), hex::encode(key.0).into()));
        format!("{:#}\n", serde_json::Value::Object(entries.collect()))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        Output::create_private(path)?.write(self.to_text().as_bytes())
    }

    pub fn get(&self, id: &DeviceId) -> Result<&Key> {
        let advice = "make one with `tlpha keygen`, or bring it here with `tlpha keys import`";
        self.0.get(id).with_context(|| format!("there is no key for {id}; {advice}"))
    }

    /// It knows no counters. [`crate::counters::settle`] holds frames to the saved ones.
    pub fn verifier(&self) -> Verifier {
        let mut verifier = Verifier::default();
        self.0.iter().for_each(|(id, key)| verifier.insert(id.clone(), key.clone(), None));
        verifier
    }
}

pub fn parse_id(text: &str) -> Result<DeviceId> {
    ensure!((1..=MAX_ID_BYTES).contains(&text.len()), "an id takes 1 to {MAX_ID_BYTES} bytes, not {}", text.len());
    ensure!(!text.contains(char::is_control), "an id holds no control characters");
    Ok(text.into())
}

/// Names a key without giving it away. No burst can have the empty id, so this is no burst's tag.
pub fn fingerprint(key: &Key) -> String {
    hex::encode(&key.sign(&"".into(), 0).tag[..8])
}
