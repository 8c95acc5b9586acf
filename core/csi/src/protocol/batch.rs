//! Frames on the wire.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_bytes::ByteBuf;

use crate::{Complex32, DeviceId, Frame, Layout, UpperLayer};

/// A frame, with what only a staged source knows about it. The truth is for scoring, and no method sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Arrival {
    pub frame: Frame,
    pub staged_spoof: bool,
}

impl From<Frame> for Arrival {
    fn from(frame: Frame) -> Self {
        Self { frame, staged_spoof: false }
    }
}

/// Travels with each layout written once, and eight bytes for each value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch(pub Vec<Arrival>);

#[derive(Serialize, Deserialize)]
struct Packed {
    layouts: Vec<Arc<Layout>>,
    frames: Vec<PackedFrame>,
}

#[derive(Serialize, Deserialize)]
struct PackedFrame {
    time_s: f64,
    id: DeviceId,
    layout: usize,
    /// Pairs of little-endian floats, which is how every supported target holds them.
    values: ByteBuf,
    rssi_dbm: Option<f32>,
    sequence: Option<u64>,
    upper: UpperLayer,
    staged_spoof: bool,
}

impl Serialize for Batch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut layouts: Vec<Arc<Layout>> = Vec::new();
        let pack = |&Arrival { ref frame, staged_spoof }: &Arrival| {
            let layout = layouts.iter().position(|known| *known == frame.layout).unwrap_or_else(|| {
                layouts.push(frame.layout.clone());
                layouts.len() - 1
            });
            let Frame { time_s, rssi_dbm, sequence, upper, .. } = *frame;
            let values = ByteBuf::from(bytemuck::cast_slice(&frame.values));
            PackedFrame { time_s, id: frame.id.clone(), layout, values, rssi_dbm, sequence, upper, staged_spoof }
        };
        let frames = self.0.iter().map(pack).collect();
        Packed { layouts, frames }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Batch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Packed { layouts, frames } = Packed::deserialize(deserializer)?;
        let unpack = |packed: PackedFrame| {
            let PackedFrame { time_s, id, layout, values, rssi_dbm, sequence, upper, staged_spoof } = packed;
            let fits = |layout: &&Arc<Layout>| layout.values_per_frame() * size_of::<Complex32>() == values.len();
            let layout = layouts.get(layout).filter(fits).ok_or_else(|| D::Error::custom("values do not fit"))?.clone();
            let values = bytemuck::pod_collect_to_vec(&values);
            Ok(Arrival { frame: Frame { time_s, id, layout, values, rssi_dbm, sequence, upper }, staged_spoof })
        };
        frames.into_iter().map(unpack).collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::{
        protocol::{decode, encode},
        random::{complex_normal, generator, index},
    };

    fn batch() -> Batch {
        let random = &mut generator(0, 0);
        let arrival = |number: usize| {
            let layout = Arc::new(Layout::centred(52, None, 1 + number % 2, 1).unwrap());
            let values = (0..layout.values_per_frame()).map(|_| complex_normal(random)).collect();
            let frame = Frame { rssi_dbm: Some(-40.0), ..Frame::new(number as f64, "a".into(), layout, values) };
            Arrival { frame, staged_spoof: number == 3 }
        };
        Batch((0..20).map(arrival).collect())
    }

    #[test]
    fn comes_back_whole_and_costs_little_beyond_its_values() {
        let bytes = encode(&batch());
        assert_eq!(decode::<Batch>(&bytes).unwrap(), batch());
        assert!(bytes.len() < 20 * 78 * 8 * 105 / 100, "{}", bytes.len());
    }

    #[test]
    fn damage_gives_an_error_or_frames_that_fit_their_layouts() {
        let (whole, random) = (encode(&batch()), &mut generator(1, 0));
        for _ in 0..3000 {
            assert!(decode::<Batch>(&whole[..index(random, whole.len())]).is_err());
            let mut bytes = whole.clone();
            bytes[index(random, 150)] = random.random();
            for Arrival { frame, .. } in decode::<Batch>(&bytes).unwrap_or_default().0 {
                assert_eq!(frame.values.len(), frame.layout.values_per_frame());
            }
        }
    }
}
