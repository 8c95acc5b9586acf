//! IQ recordings: SigMF and raw samples, streamed over `std::io` traits.
//!
//! An [`IqReader`] gives samples, [`IqFrames`] turns them into frames, and a [`SigmfWriter`] records them.

mod datatype;
mod error;
mod frames;
mod reader;
mod sigmf;
mod writer;

pub use datatype::Datatype;
pub use error::IqError;
pub use frames::IqFrames;
pub use reader::{Block, IqInfo, IqReader};
pub use sigmf::SigmfMetadata;
pub use writer::SigmfWriter;
