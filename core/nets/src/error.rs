/// Why a network cannot be built or trained.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NetworkError {
    #[error("the {what} is {value}, but must be from {least} to {most}")]
    OutOfRange { what: &'static str, value: u64, least: u64, most: u64 },
    #[error("the weights lack {0}")]
    MissingWeight(String),
    #[error("the weights hold {0:?}, which this network does not have")]
    UnknownWeight(String),
    #[error("the weight {name} must have the shape {expected:?}, and that many values")]
    MisshapenWeight { name: String, expected: Vec<usize> },
    #[error("the weight {0} holds a value that is not finite, or a negative variance")]
    InvalidWeight(String),
    #[error("{labels} labels need {input_length} input values each, but there are {values} in all")]
    MisshapenDataset { labels: usize, input_length: usize, values: usize },
    #[error("training sample {0} holds a value that is not finite")]
    InvalidSample(usize),
    #[error("the learning rate is {0}, but must be above 0 and at most 1")]
    InvalidLearningRate(f64),
}

pub(crate) fn check_range(what: &'static str, value: u64, least: u64, most: u64) -> Result<(), NetworkError> {
    if (least..=most).contains(&value) { Ok(()) } else { Err(NetworkError::OutOfRange { what, value, least, most }) }
}
