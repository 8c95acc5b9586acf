//! Logs of the Linux 802.11n CSI Tool, for the Intel 5300.
//!
//! A record is a big-endian length, a code and a body. Code 0xBB is a beamforming report, and code 0xC1,
//! logged in monitor mode, is the packet that the next report was measured on.

use std::sync::LazyLock;

use tlpha_csi::{Complex32, Frame};

use crate::{
    FormatError,
    capture::Reader,
    clock::WrappingClock,
    context::Context,
    input::{
        Endian::{Big, Little},
        Input, field,
    },
    mac,
    tones::{GROUPED_20, GROUPED_40, SPACING_HZ},
};

const BEAMFORMING: u8 = 0xBB;
const PACKET: u8 = 0xC1;
const PREFIX_BYTES: usize = 3;
const REPORT_HEADER_BYTES: usize = 20;
/// The shortest record is an acknowledgement: ten bytes of MAC header.
const SHORTEST_BYTES: usize = PREFIX_BYTES + 10;
const GROUPS: usize = 30;
const RATE_FLAG_40_MHZ: u16 = 0x800;

pub(crate) fn subcarriers(rate_flags: u16) -> &'static [i16] {
    if rate_flags & RATE_FLAG_40_MHZ == 0 { &GROUPED_20 } else { &GROUPED_40 }
}

pub(crate) fn packed_bytes(rx: usize, tx: usize) -> usize {
    (GROUPS * (rx * tx * 16 + 3)).div_ceil(8)
}

fn measure(head: &[u8]) -> Option<usize> {
    let length = usize::from(Big.u16(head, 0)) + 2;
    let body = &head[PREFIX_BYTES..];
    let valid = match head[2] {
        BEAMFORMING => {
            let antennas = [body[8], body[9]].map(usize::from);
            antennas.iter().all(|count| (1..=3).contains(count))
                && length == PREFIX_BYTES + REPORT_HEADER_BYTES + packed_bytes(antennas[0], antennas[1])
        }
        // The two lowest bits of an 802.11 header are its protocol version, 0.
        PACKET => (SHORTEST_BYTES..=8192).contains(&length) && body[0] & 3 == 0,
        _ => false,
    };
    valid.then_some(length)
}

pub(crate) fn recognises(head: &[u8]) -> bool {
    head.windows(SHORTEST_BYTES).any(|head| head[2] == BEAMFORMING && measure(head).is_some())
}

pub(crate) struct IntelReader {
    input: Input,
    clock: WrappingClock,
}

impl IntelReader {
    pub fn new(input: Input) -> Self {
        Self { input, clock: WrappingClock::default() }
    }
}

impl Reader for IntelReader {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError> {
        let mut last_packet = None;
        while let Some(record) = self.input.record(SHORTEST_BYTES, measure, &mut context.report)? {
            let body = &record[PREFIX_BYTES..];
            let skipped: u64 = context.report.skipped.values().sum();
            if record[2] == PACKET {
                last_packet = mac::sender(body).map(|sender| (sender, skipped));
                continue;
            }
            // With damage between them, the packet may belong to a report that was lost.
            let sender = last_packet.filter(|&(_, skipped_then)| skipped_then == skipped).map(|(sender, _)| sender);
            let (rx, tx) = (usize::from(body[8]), usize::from(body[9]));
            let subcarriers = subcarriers(Little.u16(body, 18));
            let layout = context.layout(subcarriers, Some(SPACING_HZ), rx, tx)?;
            let values = unpack(&body[REPORT_HEADER_BYTES..], rx, tx, body[15]);
            let mut frame = context.frame(self.clock.seconds(Little.u32(body, 0)), sender, layout, values);
            frame.rssi_dbm = total_rssi_dbm(field(body, 10), body[14]);
            return Ok(Some(frame));
        }
        Ok(None)
    }
}

/// Each group is three unused bits, then a signed byte pair for each receive chain and stream.
///
/// `antenna_selection` gives each chain's antenna in two bits. The card sorts its chains by strength, so they
/// are put back in antenna order.
pub(crate) fn unpack(packed: &[u8], rx: usize, tx: usize, antenna_selection: u8) -> Vec<Complex32> {
    let antenna = |chain: usize| (antenna_selection >> (2 * chain) & 3, chain);
    let mut values = vec![Complex32::ZERO; GROUPS * rx * tx];
    for chain in 0..rx {
        let place = (0..rx).filter(|&other| antenna(other) < antenna(chain)).count();
        for stream in 0..tx {
            let row = &mut values[(stream * rx + place) * GROUPS..][..GROUPS];
            for (group, value) in row.iter_mut().enumerate() {
                let bit = group * (3 + 16 * rx * tx) + 3 + 16 * (chain * tx + stream);
                let [low, middle, high] = field(packed, bit / 8);
                let pair = u32::from_le_bytes([low, middle, high, 0]) >> (bit % 8);
                *value = Complex32::new(f32::from(pair as i8), f32::from((pair >> 8) as i8));
            }
        }
    }
    values
}

/// The three antennas' powers summed, less the receiver's gain and the card's fixed 44 dB.
pub(crate) fn total_rssi_dbm(rssi_db: [u8; 3], gain_db: u8) -> Option<f32> {
    static POWERS: LazyLock<[f32; 256]> =
        LazyLock::new(|| std::array::from_fn(|db| if db == 0 { 0.0 } else { 10f32.powf(db as f32 / 10.0) }));
    let power: f32 = rssi_db.iter().map(|&db| POWERS[usize::from(db)]).sum();
    (power > 0.0).then(|| 10.0 * power.log10() - 44.0 - f32::from(gain_db))
}
