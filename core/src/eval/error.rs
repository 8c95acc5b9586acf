use tlpha_auth::AuthError;
use tlpha_channel::SimulationError;
use tlpha_csi::protocol::OutOfRange;

#[derive(Debug, thiserror::Error)]
pub enum EvalError {
    #[error("{}", .0.to_string().trim_end())]
    Toml(#[from] toml::de::Error),
    #[error(transparent)]
    Range(#[from] OutOfRange),
    /// Settings that are well formed, but do not fit one another or the captures.
    #[error("{0}")]
    Unfit(String),
    #[error(transparent)]
    Simulation(#[from] SimulationError),
    #[error(transparent)]
    Learning(#[from] AuthError),
    #[error("{case}: {cause}")]
    InCase { case: String, cause: Box<Self> },
}

/// Fails with `cause` unless `fits`.
pub(super) fn require(fits: bool, cause: impl Into<String>) -> Result<(), EvalError> {
    if fits { Ok(()) } else { Err(EvalError::Unfit(cause.into())) }
}
