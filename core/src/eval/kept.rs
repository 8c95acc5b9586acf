//! A result as the browser keeps it over a reload, with all that the Lab view draws and exports.
//!
//! It is postcard, so a change to [`Figures`] needs a new version here and a migration. The test below notices.

use serde::{Deserialize, Serialize};
use tlpha_csi::protocol::{
    ByteBuf, MalformedMessage, decode, encode,
    lab::{Export, Figures},
};

use super::Results;

const VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum KeptError {
    #[error("the kept result is damaged")]
    Damaged(#[from] MalformedMessage),
    #[error("the kept result has format version {0}, and this tlpha reads up to {VERSION}; update tlpha")]
    Newer(u32),
}

#[derive(Serialize, Deserialize)]
pub struct Kept {
    version: u32,
    pub link: String,
    pub figures: Figures,
    /// In the order of [`Export`].
    files: [ByteBuf; 2],
}

impl Kept {
    pub fn new(results: &Results, link: String) -> Self {
        let files = [Export::Csv, Export::Json].map(|format| results.export(format).into());
        Self { version: VERSION, link, figures: results.figures(), files }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, KeptError> {
        match decode(bytes)? {
            ..=VERSION => Ok(decode(bytes)?),
            newer => Err(KeptError::Newer(newer)),
        }
    }

    pub fn export(&self, format: Export) -> Vec<u8> {
        self.files[format as usize].to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_and_a_newer_one_is_refused() {
        let (one, half) = (1f64.to_le_bytes(), 0.5f64.to_le_bytes());
        let parts: [&[u8]; 9] = [
            b"\x01\x04#lab\x01T\x01A\x01C\x07\x02\x04\0\0\x80\x3f\x04",
            b"\x01\x01c\x01x\x01y\x01\x01s\x01",
            &[half, one].concat(),
            b"\x01\x01n\x01",
            &[one, half, half, one].concat(),
            b"\x01\x01t\x01\x01h\x01\x01\x01r",
            b"\x01\x04note",
            b"\x03a,b",
            b"\x02{}",
        ];
        let mut bytes = parts.concat();
        let kept = Kept::from_bytes(&bytes).unwrap();
        let Figures { outline, charts, tables, notes, .. } = &kept.figures;
        assert_eq!((&*kept.link, outline.seed, charts[0].series[0].marks[0].y), ("#lab", 7, 0.5));
        assert_eq!((&*tables[0].rows[0][0], &*notes[0], kept.export(Export::Csv)), ("r", "note", b"a,b".to_vec()));
        bytes[0] = 2;
        assert!(matches!(Kept::from_bytes(&bytes), Err(KeptError::Newer(2))));
    }
}
