//! PicoScenes `.csi` files. A record is a header, named and versioned segments, then the packet.

mod csi_segment;

use tlpha_csi::Frame;

use crate::{
    FormatError,
    capture::Reader,
    clock::WrappingClock,
    context::Context,
    feitcsi::{self, Unpacker},
    input::{Endian::Little, Input, field},
    limits::MAX_RECORD_BYTES,
    mac,
};

const MAGIC: u32 = 0x2015_0315;
const HEADER_BYTES: usize = 11;
const DAMAGED_SEGMENT: &str = "record with a damaged segment";

fn measure(head: &[u8]) -> Option<usize> {
    let length = (Little.u32(head, 0) as usize).saturating_add(4);
    // The header that PicoScenes puts in the packets it sends has the same magic, but a much higher version.
    let valid = Little.u32(head, 4) == MAGIC && (1..256).contains(&Little.u16(head, 8));
    (valid && (HEADER_BYTES..=MAX_RECORD_BYTES).contains(&length)).then_some(length)
}

pub(crate) fn recognises(head: &[u8]) -> bool {
    head.windows(HEADER_BYTES).any(|head| measure(head).is_some())
}

#[derive(Clone, Copy, Default)]
struct Segment<'a> {
    version: u16,
    body: &'a [u8],
}

#[derive(Default)]
struct Record<'a> {
    basic: Segment<'a>,
    firmware_header: Segment<'a>,
    csi: Segment<'a>,
    packet: &'a [u8],
}

impl<'a> Record<'a> {
    fn split(bytes: &'a [u8]) -> Option<Self> {
        // From version 2, the header counts packets, and each has its length before it.
        let (count_bytes, length_bytes) = if Little.u16(bytes, 8) == 1 { (0, 0) } else { (2, 4) };
        let mut rest = bytes.get(HEADER_BYTES + count_bytes..)?;
        let mut record = Self::default();
        for _ in 0..bytes[10] {
            let (length, after) = rest.split_first_chunk()?;
            let (segment, after) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            let (&name_bytes, segment) = segment.split_first()?;
            let (name, segment) = segment.split_at_checked(name_bytes.into())?;
            let (version, body) = segment.split_first_chunk()?;
            let segment = Segment { version: u16::from_le_bytes(*version), body };
            match name.strip_suffix(b"\0").unwrap_or(name) {
                b"RxSBasic" => record.basic = segment,
                b"MVMExtra" => record.firmware_header = segment,
                b"CSI" => record.csi = segment,
                _ => {}
            }
            rest = after;
        }
        record.packet = rest.get(length_bytes..).unwrap_or_default();
        (record.basic.body.len() >= 18).then_some(record)
    }

    fn time_s(&self, clock: &mut WrappingClock) -> f64 {
        let Segment { version, body } = self.basic;
        // The firmware's header follows its 2-byte length.
        if let Some(counter) = self.firmware_header.body.get(2 + feitcsi::CLOCK_OFFSET..).and_then(<[u8]>::first_chunk)
        {
            clock.seconds(u32::from_le_bytes(*counter))
        } else if Little.u16(body, 0) == csi_segment::USRP {
            // Nanoseconds by the host's clock, which has had its own field since version 4.
            Little.u64(body, if version >= 4 { 10 } else { 2 }) as f64 / 1e9
        } else {
            clock.seconds(Little.u32(body, 2))
        }
    }

    fn rssi_dbm(&self) -> Option<f32> {
        let Segment { version, body } = self.basic;
        let signed = |offset: usize| body.get(offset).map(|&byte| f32::from(byte as i8));
        match version {
            1 => Some(signed(21)? + signed(22)?),
            2 => Some(signed(23)? + signed(24)?),
            3 => signed(28),
            4 => signed(36),
            5 => signed(38),
            6 => body.get(41..45).map(|bytes| f32::from_le_bytes(field(bytes, 0))),
            _ => None,
        }
        .filter(|&dbm| dbm != 0.0 && dbm.is_finite())
    }
}

pub(crate) struct PicoScenesReader {
    input: Input,
    clock: WrappingClock,
    unpacker: Unpacker,
}

impl PicoScenesReader {
    pub fn new(input: Input) -> Self {
        Self { input, clock: WrappingClock::default(), unpacker: Unpacker::default() }
    }
}

impl Reader for PicoScenesReader {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError> {
        while let Some(bytes) = self.input.record(HEADER_BYTES, measure, &mut context.report)? {
            let decoded = Record::split(bytes).ok_or(DAMAGED_SEGMENT).and_then(|record| {
                Ok((csi_segment::decode(record.csi, &mut self.unpacker, context.options.raw)?, record))
            });
            let (csi, record) = match decoded {
                Ok(decoded) => decoded,
                Err(reason) => {
                    context.report.skip(reason);
                    continue;
                }
            };
            let layout = match context.layout(&csi.subcarriers, csi.spacing_hz, csi.rx, csi.tx) {
                Err(FormatError::Layout(_)) => {
                    context.report.skip(DAMAGED_SEGMENT);
                    continue;
                }
                layout => layout?,
            };
            let frame = context.frame(record.time_s(&mut self.clock), mac::sender(record.packet), layout, csi.values);
            return Ok(Some(Frame { rssi_dbm: record.rssi_dbm(), ..frame }));
        }
        Ok(None)
    }
}
