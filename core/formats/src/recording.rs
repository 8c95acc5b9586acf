//! tlpha's own recordings: a header, then checksummed records that are only ever appended.
//!
//! docs/formats.md describes the bytes. Changing them means raising `VERSION`.

use std::{collections::BTreeMap, io::Write, sync::Arc};

use serde::{Deserialize, Serialize};
use tlpha_csi::{Complex32, Frame, Layout};

use crate::{
    FormatError,
    capture::Reader,
    context::Context,
    input::{Endian::Little, Input, field},
    limits::{MAX_ID_BYTES, MAX_LAYOUTS},
};

pub(crate) const MAGIC: &[u8] = b"TLPHAREC";
const VERSION: u32 = 1;
/// The file's header and each record's are equally long.
const HEADER_BYTES: usize = 12;
const LAYOUT_MARK: &[u8] = b"TLRL";
const FRAME_MARK: &[u8] = b"TLRF";
/// A layout is written again this often, so that damage to it costs no more frames than this.
const LAYOUT_REPEAT_FRAMES: u64 = 100;
const MAX_BODY_BYTES: usize = 8 * Layout::MAX_VALUES + MAX_ID_BYTES + 64;

/// Its own type, so that a change to `Layout` cannot change the format.
#[derive(Serialize, Deserialize)]
struct LayoutRecord {
    number: u32,
    rx: u16,
    tx: u16,
    spacing_hz: Option<f64>,
    subcarriers: Vec<i16>,
}

/// The values follow it.
#[derive(Serialize, Deserialize)]
struct FrameRecord<'a> {
    layout_number: u32,
    time_s: f64,
    id: &'a str,
    rssi_dbm: Option<f32>,
    sequence: Option<u64>,
}

/// Writes frames of any layouts as a recording.
///
/// Each frame goes to the output in one write, and a crash loses only what the output had not yet stored.
/// The upper layer's finding is not kept, because a file cannot vouch for a frame.
pub struct Recorder<W> {
    output: W,
    /// By layout and spacing: its number, and how many frames have had it.
    layouts: BTreeMap<(Arc<Layout>, Option<u64>), (u32, u64)>,
    bytes: Vec<u8>,
}

impl<W: Write> Recorder<W> {
    /// `output` may be empty, or a recording opened for appending.
    pub fn new(mut output: W) -> Result<Self, FormatError> {
        output.write_all(&[MAGIC, &VERSION.to_le_bytes()].concat())?;
        Ok(Self { output, layouts: BTreeMap::new(), bytes: Vec::new() })
    }

    pub fn write(&mut self, frame: &Frame) -> Result<(), FormatError> {
        let layout = &frame.layout;
        if frame.values.len() != layout.values_per_frame() {
            return Err(FormatError::Unwritable("a frame's values do not fit its layout"));
        }
        FormatError::check_limit("the length of an id", frame.id.as_str().len() as u64, MAX_ID_BYTES as u64)?;
        self.bytes.clear();
        let key = (layout.clone(), layout.spacing_hz().map(f64::to_bits));
        let (number, frames) = self.layouts.get(&key).copied().unwrap_or((self.layouts.len() as u32, 0));
        if frames.is_multiple_of(LAYOUT_REPEAT_FRAMES) {
            FormatError::check_limit("the number of layouts", u64::from(number) + 1, MAX_LAYOUTS as u64)?;
            let (rx, tx, subcarriers) = (layout.rx() as u16, layout.tx() as u16, layout.subcarriers().to_vec());
            self.append(
                LAYOUT_MARK,
                &LayoutRecord { number, rx, tx, spacing_hz: layout.spacing_hz(), subcarriers },
                &[],
            );
        }
        let Frame { time_s, rssi_dbm, sequence, .. } = *frame;
        let record = FrameRecord { layout_number: number, time_s, id: frame.id.as_str(), rssi_dbm, sequence };
        self.append(FRAME_MARK, &record, &frame.values);
        self.output.write_all(&self.bytes)?;
        self.layouts.insert(key, (number, frames + 1));
        Ok(())
    }

    fn append(&mut self, mark: &[u8], record: &impl Serialize, values: &[Complex32]) {
        let mut body = postcard::to_vec(record).expect("records are plain data");
        body.extend(values.iter().flat_map(|value| [value.re, value.im]).flat_map(f32::to_le_bytes));
        for part in [mark, &(body.len() as u32).to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body] {
            self.bytes.extend_from_slice(part);
        }
    }

    pub fn flush(&mut self) -> Result<(), FormatError> {
        Ok(self.output.flush()?)
    }

    pub fn get_mut(&mut self) -> &mut W {
        &mut self.output
    }

    /// Flushes the output and gives it back.
    pub fn finish(mut self) -> Result<W, FormatError> {
        self.flush()?;
        Ok(self.output)
    }
}

fn measure(head: &[u8]) -> Option<usize> {
    if head.starts_with(MAGIC) {
        return Some(HEADER_BYTES);
    }
    let body_bytes = Little.u32(head, 4) as usize;
    ([FRAME_MARK, LAYOUT_MARK].contains(&&head[..4]) && body_bytes <= MAX_BODY_BYTES).then(|| HEADER_BYTES + body_bytes)
}

/// Refuses a newer recording, if `head` is a whole header.
pub(crate) fn check_version(head: &[u8]) -> Result<(), FormatError> {
    match head.get(..HEADER_BYTES).map(|head| Little.u32(head, MAGIC.len())) {
        Some(found) if found > VERSION => Err(FormatError::NewerRecording { found, supported: VERSION }),
        _ => Ok(()),
    }
}

pub(crate) struct RecordingReader {
    input: Input,
    layouts: Vec<Option<Arc<Layout>>>,
}

impl RecordingReader {
    pub fn new(input: Input) -> Self {
        Self { input, layouts: vec![None; MAX_LAYOUTS] }
    }
}

fn decode_frame(body: &[u8], layouts: &[Option<Arc<Layout>>]) -> Option<Frame> {
    let (record, values) = postcard::take_from_bytes::<FrameRecord>(body).ok()?;
    let layout = layouts.get(record.layout_number as usize)?.clone()?;
    if values.len() != 8 * layout.values_per_frame() || record.id.len() > MAX_ID_BYTES {
        return None;
    }
    let part = |pair: &[u8; 8], offset| f32::from_le_bytes(field(pair, offset));
    let values = values.as_chunks().0.iter().map(|pair| Complex32::new(part(pair, 0), part(pair, 4))).collect();
    let frame = Frame::new(record.time_s, record.id.into(), layout, values);
    Some(Frame { rssi_dbm: record.rssi_dbm, sequence: record.sequence, ..frame })
}

impl Reader for RecordingReader {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError> {
        while let Some(record) = self.input.record(HEADER_BYTES, measure, &mut context.report)? {
            let body = &record[HEADER_BYTES..];
            if record.starts_with(MAGIC) {
                check_version(record)?;
                self.layouts.fill(None);
            } else if crc32fast::hash(body) != Little.u32(record, 8) {
                context.report.skip("record with a wrong checksum");
                // A recording that was continued after a crash starts again inside its cut-off record.
                let swallowed = memchr::memmem::rfind(body, MAGIC).map_or(0, |start| body.len() - start);
                self.input.retreat(swallowed);
            } else if record.starts_with(FRAME_MARK) {
                match decode_frame(body, &self.layouts) {
                    Some(frame) => return Ok(Some(frame)),
                    None => context.report.skip("frame whose layout was lost"),
                }
            } else if let Ok(LayoutRecord { number, rx, tx, spacing_hz, subcarriers }) = postcard::from_bytes(body)
                && let Some(slot) = self.layouts.get_mut(number as usize)
            {
                *slot = Some(context.layout(&subcarriers, spacing_hz, rx.into(), tx.into())?);
            } else {
                context.report.skip("unreadable layout");
            }
        }
        Ok(None)
    }
}
