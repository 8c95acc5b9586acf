//! 802.11a/g and single-stream 802.11n (HT-mixed) at 20 MHz: IEEE 802.11-2020, clauses 17 and 19.

pub mod mac;
mod receive;
mod signal;
mod tables;
mod transmit;

pub use receive::{Packet, WifiReceiver};
pub use signal::Format;
pub use transmit::transmit;

pub const SAMPLE_RATE_HZ: f64 = 20e6;
