//! Logs of the Atheros CSI Tool.
//!
//! A record is a length, 25 bytes of status, the CSI and the packet, in the byte order of the machine that
//! logged it. Later versions of the tool start the file with one byte that tells the order.

use tlpha_csi::{Complex32, Frame};

use crate::{
    FormatError,
    capture::Reader,
    clock::WrappingClock,
    context::Context,
    input::{Endian, Input, field},
    mac,
    tones::{SPACING_HZ, TonePlan},
};

const HEADER_BYTES: usize = 27;
/// The card gives signal strength over its noise floor, and ath9k takes that to be this by default.
const NOISE_FLOOR_DBM: f32 = -95.0;

struct Header {
    csi_bytes: usize,
    length: usize,
    tones: usize,
    rx: usize,
    tx: usize,
}

pub(crate) fn packed_bytes(tones: usize, rx: usize, tx: usize) -> usize {
    (tones * rx * tx * 20).div_ceil(8)
}

fn header(head: &[u8], endian: Endian) -> Option<Header> {
    let [length, csi_bytes, channel_mhz, packet_bytes] = [0, 10, 12, 25].map(|at| usize::from(endian.u16(head, at)));
    let [tones, rx, tx] = field(head, 18).map(usize::from);
    let shaped = matches!((tones, rx, tx), (56 | 114, 1..=3, 1..=3)) && csi_bytes >= packed_bytes(tones, rx, tx);
    let valid = length + 2 == HEADER_BYTES + csi_bytes + packet_bytes
        && (2000..7000).contains(&channel_mhz)
        && (shaped || csi_bytes == 0);
    valid.then_some(Header { csi_bytes, length: length + 2, tones, rx, tx })
}

/// The byte order of the first record with CSI in `head`.
pub(crate) fn byte_order(head: &[u8]) -> Option<Endian> {
    let has_csi = |head, endian| header(head, endian).is_some_and(|header| header.csi_bytes > 0);
    head.windows(HEADER_BYTES)
        .find_map(|head| [Endian::Little, Endian::Big].into_iter().find(|&endian| has_csi(head, endian)))
}

pub(crate) struct AtherosReader {
    input: Input,
    endian: Endian,
    clock: WrappingClock,
    subcarriers: [Vec<i16>; 2],
}

impl AtherosReader {
    pub fn new(mut input: Input, endian: Endian) -> Result<Self, FormatError> {
        let head = input.peek(HEADER_BYTES + 1)?;
        if head.len() > HEADER_BYTES && matches!(head[0], 0 | 0xFF) && header(&head[1..], endian).is_some() {
            input.advance(1);
        }
        let subcarriers = [TonePlan::HT20, TonePlan::HT40].map(|plan| plan.filled().collect());
        Ok(Self { input, endian, clock: WrappingClock::default(), subcarriers })
    }
}

impl Reader for AtherosReader {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError> {
        let endian = self.endian;
        let measure = |head: &[u8]| Some(header(head, endian)?.length);
        while let Some(record) = self.input.record(HEADER_BYTES, measure, &mut context.report)? {
            let Some(Header { csi_bytes: csi_bytes @ 1.., tones, rx, tx, .. }) = header(record, endian) else {
                context.report.skip("packet without CSI");
                continue;
            };
            let (packed, packet) = record[HEADER_BYTES..].split_at(csi_bytes);
            let layout = context.layout(&self.subcarriers[usize::from(tones == 114)], Some(SPACING_HZ), rx, tx)?;
            // The field has 64 bits, but the card's counter only 32.
            let time_s = self.clock.seconds(endian.u64(record, 2) as u32);
            let mut frame = context.frame(time_s, mac::sender(packet), layout, unpack(packed, tones, rx * tx));
            frame.rssi_dbm = (record[21] < 128).then(|| f32::from(record[21]) + NOISE_FLOOR_DBM);
            return Ok(Some(frame));
        }
        Ok(None)
    }
}

/// Ten bits imaginary, then ten real, for each tone, stream and antenna; antennas vary fastest.
pub(crate) fn unpack(packed: &[u8], tones: usize, chains: usize) -> Vec<Complex32> {
    let mut values = Vec::with_capacity(tones * chains);
    for chain in 0..chains {
        values.extend((0..tones).map(|tone| {
            let bit = 20 * (tone * chains + chain);
            let [low, middle, high] = field(packed, bit / 8);
            let pair = i32::from_le_bytes([low, middle, high, 0]) >> (bit % 8);
            Complex32::new((pair << 12 >> 22) as f32, (pair << 22 >> 22) as f32)
        }));
    }
    values
}
