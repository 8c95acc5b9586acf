use tlpha_phy::{MAX_RECEIVE_ANTENNAS, PhyError};

#[derive(Debug, thiserror::Error)]
pub enum IqError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the SigMF metadata is not valid: {0}")]
    Metadata(#[from] serde_json::Error),
    #[error("{0:?} is not a complex SigMF datatype, such as ci16_le, cf32_le or cu8")]
    Datatype(String),
    #[error("a recording needs 1 to {MAX_RECEIVE_ANTENNAS} channels, not {0}")]
    Channels(usize),
    #[error("the SigMF captures are not in ascending order of core:sample_start")]
    CaptureOrder,
    #[error("the {what} is {bytes} bytes long, which is over the limit of {limit}")]
    TooLong { what: &'static str, bytes: u64, limit: u64 },
    #[error("it is not a plain tar archive, or is damaged: unpack it, and open its .sigmf-meta file")]
    Archive,
    #[error("the archive holds {0} SigMF recordings: unpack it, and open one .sigmf-meta file")]
    RecordingCount(usize),
    #[error("the archive lacks the dataset {0}")]
    MissingDataset(String),
    #[error("the recording does not say its sample rate: add core:sample_rate to its metadata")]
    MissingSampleRate,
    #[error(
        "the recording's {} MS/s is too narrow for a signal of {} MS/s: record at least that fast, \
         or for the sounder give the rate that it was sent at",
        recorded_hz / 1e6,
        needed_hz / 1e6
    )]
    SampleRateTooLow { recorded_hz: f64, needed_hz: f64 },
    #[error(transparent)]
    Phy(#[from] PhyError),
}

impl IqError {
    pub(crate) fn check_length(what: &'static str, bytes: u64, limit: u64) -> Result<(), Self> {
        if bytes > limit { Err(Self::TooLong { what, bytes, limit }) } else { Ok(()) }
    }
}
