//! The TL-PHA paper's MIMO-OFDM sounder: 128 subcarriers, 4-QAM, and up to 8 transmit antennas.
//!
//! The paper gives no burst format, so this one is our own. `docs/receivers.md` describes it.

mod burst;
mod estimate;
mod receive;
mod transmit;

pub use burst::{MAX_ID_BYTES, MAX_TRANSMIT_ANTENNAS, burst_samples};
pub use estimate::Estimator;
pub use receive::SounderReceiver;
use serde::{Deserialize, Serialize};
pub use transmit::transmit;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SounderSettings {
    /// A burst's samples are the same at any rate. Sender and receiver must agree on it.
    pub sample_rate_hz: f64,
    pub estimator: Estimator,
}

impl Default for SounderSettings {
    fn default() -> Self {
        Self { sample_rate_hz: 20e6, estimator: Estimator::default() }
    }
}

impl SounderSettings {
    /// The paper's testbed. See [`Self::warning`].
    pub const PAPER: Self = Self { sample_rate_hz: 2e6, estimator: Estimator::ScaledLeastSquares };

    /// What the user should be told about these settings.
    pub fn warning(&self) -> Option<&'static str> {
        (self.sample_rate_hz < 10e6).then_some(
            "a room's channel is nearly flat below 10 MS/s, so only many antennas tell devices apart; \
             with one or two, use 20 MS/s",
        )
    }
}
