use std::io;

use tlpha_csi::LayoutError;

use crate::Axes;

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The input holds no CSI; the text says what it seems to hold.
    #[error("not a CSI capture: {0}")]
    NotCsi(String),
    /// The format was recognised, but nothing in it could be used; the text counts what was skipped.
    #[error("no CSI frames were found{0}")]
    NoFrames(String),
    /// A live stream keeps sending bytes that hold no frame. Reading may go on.
    #[error("bytes arrive, but no CSI does; check the baud rate and the firmware. Skipped: {0}")]
    Stalled(String),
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
    NewerRecording { found: u32, supported: u32 },
    #[error("cannot write these frames: {0}")]
    Unwritable(&'static str),
    #[error(transparent)]
    Layout(#[from] LayoutError),
}

impl FormatError {
    /// Whether a live stream can be read on after this: it timed out, or has given nothing useful for a while.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Io(error) => matches!(error.kind(), io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock),
            other => matches!(other, Self::Stalled(_)),
        }
    }

    pub(crate) fn check_limit(what: &str, amount: u64, limit: u64) -> Result<(), Self> {
        if amount > limit { Err(Self::OverLimit { what: format!("{what}, {amount},"), limit }) } else { Ok(()) }
    }
}

/// A note lists no more unused columns or arrays than this.
pub(crate) const MOST_NAMES_NOTED: usize = 20;

pub(crate) fn list(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | ")
}
