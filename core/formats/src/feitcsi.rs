//! FeitCSI's files: the Intel AX200 and AX210 firmware's 272-byte header, then its CSI.

use tlpha_csi::{Complex32, Frame};

use crate::{
    FormatError,
    capture::Reader,
    clock::WrappingClock,
    context::Context,
    input::{Endian::Little, Input, field},
    mac::Sender,
    tones::{Selection, TonePlan},
};

const HEADER_BYTES: usize = 272;
/// Where the firmware's header has its microsecond counter.
pub(crate) const CLOCK_OFFSET: usize = 88;
pub(crate) const UNKNOWN_TONES: &str = "record with an unknown set of subcarriers";

/// Receive antennas, streams and tones.
fn shape(head: &[u8]) -> (usize, usize, usize) {
    (head[46].into(), head[47].into(), Little.u32(head, 52) as usize)
}

fn measure(head: &[u8]) -> Option<usize> {
    let (rx, tx, tones) = shape(head);
    let csi_bytes = Little.u32(head, 0) as usize;
    (matches!((rx, tx, tones), (1..=4, 1..=4, 48..=4096)) && csi_bytes == 4 * rx * tx * tones)
        .then(|| HEADER_BYTES + csi_bytes)
}

pub(crate) fn recognises(head: &[u8]) -> bool {
    head.windows(HEADER_BYTES).any(|head| measure(head).is_some())
}

/// Unpacks this firmware's CSI, which PicoScenes stores too.
#[derive(Default)]
pub(crate) struct Unpacker {
    last: Option<(TonePlan, usize, Selection)>,
}

impl Unpacker {
    /// Pilots are left out: the firmware does not estimate them.
    fn select(plan: TonePlan, tones: usize) -> Option<Selection> {
        let mut stored: Vec<i16> = plan.filled().collect();
        let half = stored.len() / 2;
        if matches!(tones, 498 | 2020) && tones == half.next_power_of_two() + half {
            // At 160 MHz, the lower half is padded to a power of two.
            stored.splice(half..half, vec![0; tones - 2 * half]);
        } else if tones < stored.len() {
            stored.retain(|&index| !plan.is_pilot(index));
        }
        (stored.len() == tones).then(|| Selection::new(stored, |index, _| index != 0 && !plan.is_pilot(index)))
    }

    /// `packed` is `[rx][tx][tone]`, in pairs of 16 bits. Gives the kept indices, and their values.
    pub fn unpack(
        &mut self,
        packed: &[u8],
        plan: TonePlan,
        (rx, tx, tones): (usize, usize, usize),
        raw: bool,
    ) -> Option<(&[i16], Vec<Complex32>)> {
        let words = packed.as_chunks::<4>().0.get(..rx * tx * tones)?;
        if !self.last.as_ref().is_some_and(|last| (last.0, last.1) == (plan, tones)) {
            let selection = Self::select(plan, tones)?;
            self.last = Some((plan, tones, if raw { Selection::raw(tones) } else { selection }));
        }
        let (_, _, selection) = self.last.as_ref()?;
        let mut values = Vec::with_capacity(rx * tx * selection.positions.len());
        for chain in 0..rx * tx {
            let row = &words[(chain % rx * tx + chain / rx) * tones..][..tones];
            values.extend(selection.positions.iter().map(|&position| from_i16_pair(row[position])));
        }
        Some((&selection.indices, values))
    }
}

/// Little-endian, real first.
#[inline]
pub(crate) fn from_i16_pair(word: [u8; 4]) -> Complex32 {
    let word = i32::from_le_bytes(word);
    Complex32::new(f32::from(word as i16), (word >> 16) as f32)
}

pub(crate) struct FeitReader {
    input: Input,
    clock: WrappingClock,
    unpacker: Unpacker,
}

impl FeitReader {
    pub fn new(input: Input) -> Self {
        Self { input, clock: WrappingClock::default(), unpacker: Unpacker::default() }
    }
}

impl Reader for FeitReader {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError> {
        while let Some(record) = self.input.record(HEADER_BYTES, measure, &mut context.report)? {
            // Bits 8 to 10 of the rate flags count the generation from 1, and bits 11 to 13 double the width.
            let flags = record[93];
            let plan = TonePlan::of((flags & 7).wrapping_sub(1), 20 << (flags >> 3 & 7));
            let (shape, raw) = (shape(record), context.options.raw);
            let unpacked = plan.and_then(|plan| self.unpacker.unpack(&record[HEADER_BYTES..], plan, shape, raw));
            let Some((indices, values)) = unpacked else {
                context.report.skip(UNKNOWN_TONES);
                continue;
            };
            let layout = context.layout(indices, plan.map(|plan| plan.spacing_hz), shape.0, shape.1)?;
            let sender = Sender { mac: field(record, 68), sequence: None };
            let time_s = self.clock.seconds(Little.u32(record, CLOCK_OFFSET));
            let mut frame = context.frame(time_s, Some(sender), layout, values);
            // Each antenna's strength is given in dB below a milliwatt.
            let strongest = [record[60], record[64]].into_iter().filter(|&loss_db| loss_db > 0).min();
            frame.rssi_dbm = strongest.map(|loss_db| -f32::from(loss_db));
            return Ok(Some(frame));
        }
        Ok(None)
    }
}
