use tlpha_csi::protocol::{Method, OutOfRange, Window};
use tlpha_nets::NetworkError;

#[derive(Debug, thiserror::Error)]
pub enum AuthError {
    #[error(transparent)]
    Setting(#[from] OutOfRange),
    #[error(transparent)]
    Network(#[from] NetworkError),
    #[error("no device has the {} usable frames in one layout that enrolment needs", Window::FEWEST_FRAMES)]
    TooFewFrames,
    #[error("the model was made with {0}, and migrating it cannot change the method, the alignment or the window")]
    OtherMethod(Method),
    #[error("the method cannot be fitted to these frames: {0}")]
    CannotFit(String),
    #[error("training gave values that are not finite; align the frames, or lower the learning rate")]
    Diverged,
    #[error("{0} needs at least 4 subcarriers, since alignment leaves nothing to judge of fewer")]
    TooFewSubcarriers(Method),
    #[error("not a tlpha model: {0}")]
    NotAModel(String),
    #[error("the model was made with {0:?}, a method that this program does not have")]
    UnknownMethod(String),
    #[error("the model file is damaged: {0}")]
    Damaged(String),
    #[error("this model has format version {found}, and this tlpha reads up to {supported}; update tlpha")]
    NewerModel { found: u32, supported: u32 },
}

impl AuthError {
    pub(crate) fn cannot_fit(cause: impl ToString) -> Self {
        Self::CannotFit(cause.to_string())
    }

    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}
