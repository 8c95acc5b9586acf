//! USRPs through libuhd's C API, loaded at run time so that everything else works without it.
//!
//! Open a [`RadioReceiver`] or a [`RadioTransmitter`] from [`RadioSettings`]. Their calls block, so give each a thread.
//! Finding or opening a radio makes UHD broadcast on every network interface, unless the arguments name a USB type.

mod error;
#[allow(unsafe_code)]
mod ffi;
mod front;
mod receive;
mod settings;
mod transmit;

pub use error::UhdError;
pub use ffi::{LIBRARY_VARIABLE, LibraryInfo, find_radios, library_info};
pub use front::Tuning;
pub use receive::{Block, RadioHealth, RadioReceiver};
pub use settings::RadioSettings;
pub use transmit::{RadioTransmitter, TransmitHealth};

use ffi::Direction;

/// Receives and transmits on one radio. Its arguments, clock and time source are taken from `receive`.
pub fn open_duplex(
    receive: &RadioSettings,
    transmit: &RadioSettings,
) -> Result<(RadioReceiver, RadioTransmitter), UhdError> {
    let [receive, transmit] = front::open([(Direction::Receive, receive), (Direction::Transmit, transmit)])?;
    Ok((RadioReceiver::start(receive)?, RadioTransmitter::new(transmit)))
}
