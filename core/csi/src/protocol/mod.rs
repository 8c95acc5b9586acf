//! Settings, verdicts, and every message between agent, page and worker.
//!
//! Messages travel as postcard, which is compact and names no fields: any change here raises [`VERSION`].

mod batch;
pub mod data;
mod engine;
pub mod lab;
mod messages;
mod scenario;
mod settings;
mod snapshot;
mod source;
mod verdict;

pub use batch::*;
pub use engine::*;
pub use messages::*;
pub use scenario::*;
use serde::{Serialize, de::DeserializeOwned};
pub use serde_bytes::ByteBuf;
pub use settings::*;
pub use snapshot::*;
pub use source::*;
pub use verdict::*;

/// Both ends of a websocket must have the same.
pub const VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
#[error("malformed message: {0}")]
pub struct MalformedMessage(#[from] DecodeError);

/// What postcard gives when it cannot read a slice.
pub type DecodeError = postcard::DeserializerError<postcard::UnexpectedEnd, std::convert::Infallible>;

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(message).expect("protocol types have no maps of unknown length")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, MalformedMessage> {
    Ok(postcard::from_bytes(bytes)?)
}

/// A setting outside the range that the product supports.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{name} is {value}, but must be from {least} to {most}")]
pub struct OutOfRange {
    name: &'static str,
    value: f64,
    least: f64,
    most: f64,
}

/// NaN is in no range.
pub fn check_range(name: &'static str, value: impl Into<f64>, least: f64, most: f64) -> Result<(), OutOfRange> {
    let value = value.into();
    if (least..=most).contains(&value) { Ok(()) } else { Err(OutOfRange { name, value, least, most }) }
}
