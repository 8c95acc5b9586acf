//! Capture files to CSI frames, and back.
//!
//! [`open`] recognises a file by its content and streams its frames in file order. Whatever is left out
//! on the way is counted in the capture's [`Report`].

mod array;
mod capture;
mod clock;
mod context;
mod error;
mod input;
mod intel;
pub mod limits;
mod npy;
mod npz;
mod options;
mod tones;

pub use array::axes::{Axes, Axis};
pub use capture::{Capture, open};
pub use context::Report;
pub use error::FormatError;
pub use npz::write_npz;
pub use options::{NexmonChip, ReadOptions};
