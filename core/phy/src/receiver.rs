//! What both receivers look like from outside.

use serde::{Deserialize, Serialize};
use tlpha_csi::{Complex32, Frame, Layout};

use crate::{
    sounder::{self, SounderReceiver, SounderSettings},
    upper::Verifier,
    wifi::{self, WifiReceiver},
};

/// As many as a layout holds when the sounder's sender uses all its antennas.
pub const MAX_RECEIVE_ANTENNAS: usize = Layout::MAX_CHAINS / sounder::MAX_TRANSMIT_ANTENNAS;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PhyError {
    #[error("a receiver takes 1 to {MAX_RECEIVE_ANTENNAS} antennas, not {0}")]
    ReceiveAntennas(usize),
    #[error("the sounder sends from 1 to {max} antennas, not {0}", max = sounder::MAX_TRANSMIT_ANTENNAS)]
    TransmitAntennas(usize),
    #[error("a sounder id takes 1 to {max} bytes, not {0}", max = sounder::MAX_ID_BYTES)]
    IdLength(usize),
    #[error("{0} is not a usable sample rate: give samples per second, such as 20e6")]
    SampleRate(f64),
    #[error("cannot resample by a factor of {0}: the limit is {max} either way", max = crate::resample::MAX_RATIO)]
    ResamplingRatio(f64),
    #[error("{0:?} is not a rate of 802.11a/g or of single-stream 802.11n")]
    WifiRate(wifi::Format),
    #[error("{0} bytes do not make one Wi-Fi packet at this rate")]
    WifiLength(usize),
}

/// Counts since the receiver was made, and the latest measurements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// Samples pushed, per antenna.
    pub samples: u64,
    /// Frames handed out.
    pub frames: u64,
    /// Packets that were found, but were damaged or cut short.
    pub checksum_failures: u64,
    /// Intact packets that name no sender, such as acknowledgements.
    pub unattributed: u64,
    /// Packets in a format that is not decoded, such as 802.11ac or two streams.
    pub unsupported: u64,
    /// I or Q values at full scale, over all antennas. Lower the gain if this grows.
    pub clipped_values: u64,
    /// I or Q values that were NaN, infinite or absurdly large, and were read as zero.
    pub invalid_values: u64,
    pub gaps: u64,
    pub missing_samples: u64,
    /// Of the latest intact packet, per antenna, over the sampled bandwidth.
    pub snr_db: Option<f32>,
    /// Of the latest intact packet.
    pub frequency_offset_hz: Option<f32>,
    /// The latest input power outside intact packets, without DC. `None` when the input is constant.
    pub level_dbfs: Option<f32>,
}

/// Turns a stream of samples into frames. How the stream is cut into blocks never changes the result.
///
/// `keys` checks the credential of each sounder burst. Without it, and for Wi-Fi, frames are `Absent`.
pub trait Receiver: Send {
    /// Takes the next samples. A frame's time is the count of samples before it, gaps included, over the rate.
    ///
    /// # Panics
    /// Unless `block` has one slice per antenna, all of one length.
    fn push(&mut self, block: &[&[Complex32]], keys: Option<&mut Verifier>) -> Vec<Frame>;

    /// Notes that the stream broke and `missing_samples` were lost. Returns the frames that were still held.
    fn gap(&mut self, missing_samples: u64, keys: Option<&mut Verifier>) -> Vec<Frame>;

    /// Returns the frames still held when the stream ends.
    fn finish(&mut self, keys: Option<&mut Verifier>) -> Vec<Frame>;

    fn health(&self) -> Health;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReceiverChoice {
    #[default]
    Wifi,
    Sounder(SounderSettings),
}

impl ReceiverChoice {
    /// The rate that the receiver's samples must have.
    pub fn sample_rate_hz(&self) -> f64 {
        match self {
            Self::Wifi => wifi::SAMPLE_RATE_HZ,
            Self::Sounder(settings) => settings.sample_rate_hz,
        }
    }

    pub fn build(&self, antennas: usize) -> Result<Box<dyn Receiver>, PhyError> {
        Ok(match *self {
            Self::Wifi => Box::new(WifiReceiver::new(antennas)?),
            Self::Sounder(settings) => Box::new(SounderReceiver::new(settings, antennas)?),
        })
    }
}
