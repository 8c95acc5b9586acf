//! One measured channel response, and the claim that came with it.

use std::{fmt, sync::Arc};

use num_complex::Complex32;
use serde::{Deserialize, Serialize};

use crate::Layout;

/// The pace given to frames whose source has no times.
pub const ASSUMED_FRAME_RATE_HZ: f64 = 100.0;

/// The sender that a frame claims: a MAC address, a number or a name. It is untrusted text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DeviceId(Arc<str>);

impl DeviceId {
    /// As `aa:bb:cc:dd:ee:ff`.
    pub fn from_mac([a, b, c, d, e, f]: [u8; 6]) -> Self {
        format!("{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}:{f:02x}").as_str().into()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for DeviceId {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl fmt::Display for DeviceId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.0)
    }
}

/// What the holder of the keys found about a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum UpperLayer {
    /// The frame carried no tag. Files and pushed frames are always this.
    #[default]
    Absent,
    /// The tag matched and the counter was new.
    Verified,
    /// A wrong tag or an old counter.
    Failed,
    /// The operator or an outside authenticator answers for it.
    Vouched,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    /// Only differences within one stream mean anything.
    pub time_s: f64,
    pub id: DeviceId,
    pub layout: Arc<Layout>,
    /// `[tx][rx][subcarrier]`, so that each chain is one slice.
    pub values: Vec<Complex32>,
    pub rssi_dbm: Option<f32>,
    /// The 802.11 sequence number or the sounder's counter.
    pub sequence: Option<u64>,
    pub upper: UpperLayer,
}

impl Frame {
    pub fn new(time_s: f64, id: DeviceId, layout: Arc<Layout>, values: Vec<Complex32>) -> Self {
        Self { time_s, id, layout, values, rssi_dbm: None, sequence: None, upper: UpperLayer::Absent }
    }

    /// Each antenna pair's values over the subcarriers, receive antenna fastest.
    pub fn chains(&self) -> impl ExactSizeIterator<Item = &[Complex32]> {
        self.values.chunks_exact(self.layout.subcarriers().len())
    }

    /// Whether the values can be judged or learned: as many as the layout says, finite and not all zero.
    pub fn is_usable(&self) -> bool {
        self.values.len() == self.layout.values_per_frame()
            && self.values.iter().fold(true, |finite, value| finite & value.is_finite())
            && self.values.iter().any(|&value| value != Complex32::ZERO)
    }
}
