//! The `CSI` segment, versions 1 to 7: a description, then the bytes as the radio gave them.

use tlpha_csi::{Complex32, Layout};

use super::{DAMAGED_SEGMENT, Segment};
use crate::{
    array::element::{Element, Kind},
    atheros,
    feitcsi::{UNKNOWN_TONES, Unpacker},
    input::Endian::Little,
    intel,
    tones::{GROUPED_20, GROUPED_40, TonePlan},
};

const QCA9300: u16 = 0x9300;
const IWL5300: u16 = 0x5300;
const AX200: u16 = 0x2000;
const AX210: u16 = 0x2100;
pub(super) const USRP: u16 = 0x1234;
const CHAINS_IN_ORDER: u8 = 0b10_01_00;

pub(super) struct Csi {
    pub subcarriers: Vec<i16>,
    pub spacing_hz: Option<f64>,
    pub rx: usize,
    pub tx: usize,
    pub values: Vec<Complex32>,
}

struct Description<'a> {
    device: u16,
    format: u8,
    width_mhz: u16,
    spacing_hz: u32,
    tones: usize,
    streams: usize,
    rx: usize,
    antenna_selection: u8,
    index_offset: i16,
    payload: &'a [u8],
    after_payload: &'a [u8],
}

fn describe(Segment { version, body }: Segment) -> Option<Description> {
    let since = |first_version: u16, bytes: usize| if version >= first_version { bytes } else { 0 };
    // Later versions add the firmware (4), a second carrier (5), a count of estimates (3) and an index offset (2).
    let format_at = 2 + since(4, 1);
    let spacing_at = format_at + 19 + since(5, 9);
    let selection_at = spacing_at + 9 + since(3, 2);
    let length_at = selection_at + 1 + since(2, 2);
    let (head, rest) = body.split_at_checked(length_at + 4)?;
    let (payload, after_payload) = rest.split_at_checked(Little.u32(head, length_at) as usize)?;
    Some(Description {
        device: Little.u16(head, 0),
        format: head[format_at],
        width_mhz: Little.u16(head, format_at + 1),
        spacing_hz: Little.u32(head, spacing_at),
        tones: Little.u16(head, spacing_at + 4).into(),
        streams: head[spacing_at + 6].into(),
        rx: Some(head[spacing_at + 7].into()).filter(|&rx| rx > 0)?,
        antenna_selection: head[selection_at],
        index_offset: if version >= 2 { Little.u16(head, selection_at + 1) as i16 } else { 0 },
        payload,
        after_payload,
    })
}

/// Fails with the reason for skipping the record.
pub(super) fn decode(segment: Segment, unpacker: &mut Unpacker, raw: bool) -> Result<Csi, &'static str> {
    match segment.version {
        0 => return Err("packet without CSI"),
        8.. => return Err("record from a newer PicoScenes"),
        _ => {}
    }
    let description = describe(segment).ok_or(DAMAGED_SEGMENT)?;
    let Description { width_mhz, tones, rx, payload, .. } = description;
    let spacing_hz = (description.spacing_hz > 0).then_some(description.spacing_hz.into());
    // The two older cards may sound more streams than they report, so the length counts them.
    let (mut subcarriers, tx, values): (Vec<i16>, _, _) = match description.device {
        QCA9300 => {
            let subcarriers: Vec<_> = TonePlan::of(1, width_mhz).ok_or(UNKNOWN_TONES)?.filled().collect();
            let tx = payload.len() / atheros::packed_bytes(subcarriers.len(), rx, 1);
            if subcarriers.len() != tones || rx * tx > 16 {
                return Err(DAMAGED_SEGMENT);
            }
            (subcarriers, tx, atheros::unpack(payload, tones, rx * tx))
        }
        IWL5300 => {
            let tx = (1..=3).rfind(|&tx| rx <= 3 && intel::packed_bytes(rx, tx) <= payload.len());
            let tx = tx.ok_or(DAMAGED_SEGMENT)?;
            let selection = if raw { CHAINS_IN_ORDER } else { description.antenna_selection };
            (
                if width_mhz == 40 { GROUPED_40 } else { GROUPED_20 }.into(),
                tx,
                intel::unpack(payload, rx, tx, selection),
            )
        }
        AX200 | AX210 => {
            // Formats 3 and 4 are HE for one user and for several.
            let generation = if description.format == 4 { 3 } else { description.format };
            let plan = TonePlan::of(generation, width_mhz).ok_or(UNKNOWN_TONES)?;
            let shape = (rx, description.streams, tones);
            let (subcarriers, values) = unpacker.unpack(payload, plan, shape, raw).ok_or(UNKNOWN_TONES)?;
            (subcarriers.into(), description.streams, values)
        }
        USRP => return software_radio(&description, segment.version, spacing_hz).ok_or(DAMAGED_SEGMENT),
        _ => return Err("record from an unknown radio"),
    };
    subcarriers.iter_mut().for_each(|index| *index = index.saturating_add(description.index_offset));
    Ok(Csi { subcarriers, spacing_hz, rx, tx, values })
}

/// A list of indices and a matrix `[tone, stream, rx, estimate]`, of which the first estimate is taken.
fn software_radio(description: &Description, version: u16, spacing_hz: Option<f64>) -> Option<Csi> {
    let tones = description.tones;
    let (indices, matrix) = match version {
        7.. => (description.after_payload.get(..2 * tones)?, description.payload),
        _ => description.payload.split_at_checked(2 * tones)?,
    };
    let (&[b'B', b'B', b'v', matrix_version, rank @ 1..=4], rest) = matrix.split_first_chunk()? else { return None };
    let length_bytes = if matrix_version == b'1' { 4 } else { 8 };
    let (lengths, rest) = rest.split_at_checked(usize::from(rank) * length_bytes)?;
    let (&[b'C', b'F' | b'D', bits @ (32 | 64), order], data) = rest.split_first_chunk()? else { return None };
    let mut shape = [1; 4];
    for (length, bytes) in shape.iter_mut().zip(lengths.chunks(length_bytes)) {
        *length = Little.u32(bytes, 0) as usize;
    }
    let element = Element::new(Kind::Complex, usize::from(bits) / 4, Little)?;
    let [_, tx, rx, estimates] = shape;
    let count = shape.iter().try_fold(1, |count: usize, &length| count.checked_mul(length))?;
    if shape[0] != tones || count == 0 || count != data.len() / element.bytes || tones * tx * rx > Layout::MAX_VALUES {
        return None;
    }
    let steps = if order == b'R' { [tx * rx * estimates, rx * estimates, estimates] } else { [1, tones, tones * tx] };
    let mut numbers = Vec::new();
    element.decode(data, &mut numbers, |number| number as f32);
    let values = (0..tx * rx).flat_map(|chain| {
        (0..tones).map(move |tone| 2 * (tone * steps[0] + chain / rx * steps[1] + chain % rx * steps[2]))
    });
    Some(Csi {
        subcarriers: indices.as_chunks().0.iter().map(|&index| i16::from_le_bytes(index)).collect(),
        spacing_hz,
        rx,
        tx,
        values: values.map(|position| Complex32::new(numbers[position], numbers[position + 1])).collect(),
    })
}
