//! IQ samples to CSI frames, and back.
//!
//! [`ReceiverChoice::build`] gives a [`Receiver`] for Wi-Fi or for the sounder. Samples are complex baseband with a
//! full scale of 1, in one slice per antenna.

pub mod air;
mod ofdm;
mod receiver;
pub mod resample;
pub mod sounder;
pub mod upper;
pub mod wifi;
mod workload;

pub use ofdm::TRANSMIT_RMS;
pub use receiver::{Health, MAX_RECEIVE_ANTENNAS, PhyError, Receiver, ReceiverChoice};
pub use workload::Workload;
