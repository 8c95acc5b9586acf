//! CSI frames, and every message between agent, page and worker.
//!
//! The page depends on this crate alone, so it stays free of burn and of signal processing.

mod frame;
mod layout;
pub mod protocol;
pub mod random;

pub use frame::{ASSUMED_FRAME_RATE_HZ, DeviceId, Frame, UpperLayer};
pub use layout::{Layout, LayoutError};
pub use num_complex::Complex32;
