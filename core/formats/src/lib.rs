//! Capture files to CSI frames, and back.
//!
//! [`open`] recognises a file by its content and streams its frames in file order; [`open_stream`] and
//! [`NexmonDecoder`] do the same for live input. Whatever is left out on the way is counted in a [`Report`].

mod array;
mod atheros;
mod capture;
mod clock;
mod context;
mod error;
mod esp32;
mod feitcsi;
mod input;
mod intel;
pub mod limits;
mod mac;
mod mat;
mod nexmon;
mod npy;
mod npz;
mod options;
mod picoscenes;
mod recording;
mod summary;
mod table;
mod tones;

pub use array::axes::{Axes, Axis};
pub use capture::{Capture, open, open_stream};
pub use context::Report;
pub use error::FormatError;
pub use mac::parse as parse_mac;
pub use nexmon::NexmonDecoder;
pub use npz::write_npz;
pub use options::{NexmonChip, ReadOptions};
pub use recording::Recorder;
pub use summary::{DeviceSummary, GAP_S, LayoutSummary, Summary, Timing};
pub use table::write::{spreadsheet_text, write_csv};
