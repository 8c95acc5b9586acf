//! The serial output of an ESP32 that runs ESP32-CSI-Tool or esp-csi: `CSI_DATA` lines among log lines.

mod blocks;
mod header;
mod line;

use std::collections::VecDeque;

use memchr::memmem::{self, Finder};
use tlpha_csi::{Complex32, Frame};

use self::{blocks::Block, header::Rearranged, line::Line};
use crate::{FormatError, capture::Reader, clock::WrappingClock, context::Context, input::Input, tones::Selection};

const MARK: &[u8] = b"CSI_DATA";
const HEADER_WORD: &[u8] = b"local_timestamp";
/// A live stream says so after this many bytes without a frame: more than an ESP32's boot messages.
const STALL_BYTES: usize = 16 << 10;

/// Terminals and scripts put a time or a colour before a line. More than this is the remains of another line.
const LONGEST_PREFIX_BYTES: usize = 80;

/// Whether more lists end in `text` than lines start in it.
fn is_followed_by_remains(text: &[u8]) -> bool {
    let ends = memchr::memchr_iter(b']', text).count();
    ends > 1 && ends > memmem::find_iter(text, MARK).count()
}

pub(crate) fn recognises(head: &[u8]) -> bool {
    let has = |word| memmem::find(head, word).is_some();
    has(MARK) || (has(HEADER_WORD) && has(b"first_word"))
}

pub(crate) struct Esp32Reader {
    input: Input,
    mark: Finder<'static>,
    rearranged: Option<Rearranged>,
    decoder: Decoder,
    ready: VecDeque<Frame>,
    bytes_since_frame: usize,
}

#[derive(Default)]
struct Decoder {
    clock: WrappingClock,
    numbers: Vec<i16>,
    selections: Vec<(Block, Selection)>,
}

impl Decoder {
    fn decode(&mut self, text: &[u8], context: &mut Context) -> Result<Option<Frame>, FormatError> {
        let line = match Line::parse(text, &mut self.numbers) {
            Ok(line) => line,
            Err(reason) => {
                context.report.skip(reason);
                return Ok(None);
            }
        };
        let pairs = self.numbers.as_chunks::<2>().0;
        let known = self.selections.iter().position(|(block, _)| *block == line.block).unwrap_or_else(|| {
            self.selections.push((line.block, line.block.selection()));
            self.selections.len() - 1
        });
        let selection = if context.options.raw { &Selection::raw(pairs.len()) } else { &self.selections[known].1 };
        let kept = selection.positions.iter().map(|&position| pairs[position]);
        let values = kept.map(|[imaginary, real]| Complex32::new(real.into(), imaginary.into())).collect();
        let layout = context.layout(&selection.indices, Some(line.block.plan.spacing_hz), 1, 1)?;
        let frame = Frame::new(self.clock.seconds(line.timestamp_us), context.mac_id(line.mac), layout, values);
        Ok(Some(Frame { rssi_dbm: Some(line.rssi_dbm), sequence: line.counter, ..frame }))
    }
}

impl Esp32Reader {
    pub fn new(input: Input) -> Self {
        Self {
            input,
            mark: Finder::new(MARK),
            rearranged: None,
            decoder: Decoder::default(),
            ready: VecDeque::new(),
            bytes_since_frame: 0,
        }
    }
}

impl Reader for Esp32Reader {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError> {
        let live = self.input.live;
        while self.ready.is_empty() {
            if live && self.bytes_since_frame > STALL_BYTES {
                self.bytes_since_frame = 0;
                return Err(FormatError::Stalled(context.report.skipped_text()));
            }
            let Some(line) = self.input.line()? else { break };
            self.bytes_since_frame = self.bytes_since_frame.saturating_add(line.len());
            if line.trim_ascii().is_empty() {
                continue;
            }
            if memchr::memchr(b'[', line).is_none() && memmem::find(line, HEADER_WORD).is_some() {
                self.rearranged = if live { None } else { Rearranged::from_header(line)? };
                continue;
            }
            if let Some(rearranged) = &mut self.rearranged {
                self.ready.extend(self.decoder.decode(rearranged.restore(line)?.as_bytes(), context)?);
                continue;
            }
            let mut marks = self.mark.find_iter(line).peekable();
            let before = &line[..marks.peek().copied().unwrap_or(line.len())];
            if marks.peek().is_none() {
                context.report.skip(if line.is_ascii() { "line without CSI" } else { "line of unreadable bytes" });
            } else if before.len() > LONGEST_PREFIX_BYTES || is_followed_by_remains(&line[before.len()..]) {
                context.report.skip(line::GARBLED);
            }
            // A lost line ending merges two lines.
            while let Some(start) = marks.next() {
                let text = &line[start + MARK.len()..marks.peek().copied().unwrap_or(line.len())];
                self.ready.extend(self.decoder.decode(text, context)?);
            }
        }
        self.bytes_since_frame = 0;
        Ok(self.ready.pop_front())
    }
}
