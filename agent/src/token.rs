//! The secret that a client must show. It lives in an owner-only file, so a restart keeps it.

use std::path::Path;

use anyhow::{Result, ensure};
use subtle::ConstantTimeEq;

use crate::files::{Output, home, read_private};

const RANDOM_BYTES: usize = 24;

/// It has no `Debug` or `Display`, so it cannot slip into a log.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub const LIMITED_FILE: &str = "push-token";

    /// Opens everything.
    pub fn main() -> Result<Self> {
        Self::load_or_create(&home()?.join("token"))
    }

    /// Lets a client push frames and read metrics, and neither enrol nor vouch.
    pub fn limited() -> Result<Self> {
        Self::load_or_create(&home()?.join(Self::LIMITED_FILE))
    }

    fn load_or_create(path: &Path) -> Result<Self> {
        if !path.exists() {
            let mut random = [0; RANDOM_BYTES];
            getrandom::fill(&mut random)?;
            Output::create_private(path)?.write(hex::encode(random).as_bytes())?;
        }
        let token = read_private(path)?.trim().to_owned();
        let well_formed = hex::decode(&token).is_ok_and(|bytes| bytes.len() >= RANDOM_BYTES);
        ensure!(well_formed, "{} does not hold a token; delete it to get a new one", path.display());
        Ok(Self(token))
    }

    pub fn matches(&self, offered: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(offered).into()
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}
