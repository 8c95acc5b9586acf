use std::io;

use tlpha_csi::LayoutError;

use crate::Axes;

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The input holds no CSI; the text says what it seems to hold.
    #[error("not a CSI capture: {0}")]
    NotCsi(String),
    #[error("the file is damaged: {0}")]
    Damaged(String),
    /// A valid file that cannot be read as it stands; the text says what to do.
    #[error("{0}")]
    Unsupported(String),
    #[error("{what} is over the limit of {limit}")]
    OverLimit { what: String, limit: u64 },
    /// Set [`ReadOptions::axes`](crate::ReadOptions::axes) to one of `choices`, likeliest first.
    #[error("the axes of an array of shape {shape:?} are ambiguous; give them as one of: {}", list(choices))]
    AmbiguousAxes { shape: Vec<u64>, choices: Vec<Axes> },
    /// Set [`ReadOptions::variable`](crate::ReadOptions::variable) to one of `choices`.
    #[error("several arrays could be the CSI; give the variable as one of: {}", list(choices))]
    AmbiguousVariable { choices: Vec<String> },
    #[error("{0}")]
    BadOption(String),
    #[error("this recording has format version {found}, and this tlpha reads up to {supported}; update tlpha")]
    NewerRecording { found: u16, supported: u16 },
    #[error("cannot write these frames: {0}")]
    Unwritable(&'static str),
    #[error(transparent)]
    Layout(#[from] LayoutError),
}

impl FormatError {
    pub(crate) fn check_limit(what: &str, amount: u64, limit: u64) -> Result<(), Self> {
        if amount > limit { Err(Self::OverLimit { what: format!("{what}, {amount},"), limit }) } else { Ok(()) }
    }
}

pub(crate) fn list(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | ")
}
