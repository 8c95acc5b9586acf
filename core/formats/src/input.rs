//! A buffered byte stream that can look ahead, and never waits for more bytes than were asked for.

use std::io::{self, Read};

use crate::{
    context::{CUT_OFF, DAMAGED, Report},
    limits::MAX_LINE_BYTES,
};

const READ_BYTES: usize = 256 << 10;
/// Four times the longest ESP32 line, so that a wrong baud rate shows soon.
const LIVE_LINE_BYTES: usize = 16 << 10;

pub(crate) struct Input {
    source: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    ended: bool,
    /// Bytes beyond the current record may not have been sent yet.
    pub live: bool,
}

impl Input {
    pub fn new(source: impl Read + Send + 'static, live: bool) -> Self {
        Self { source: Box::new(source), buffer: Vec::new(), start: 0, end: 0, ended: false, live }
    }

    /// Every unread byte at hand: at least `count`, unless the stream ends first.
    #[inline]
    pub fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        while self.end - self.start < count && !self.ended {
            self.read_more()?;
        }
        Ok(&self.buffer[self.start..self.end])
    }

    /// Passes over `count` bytes that were peeked at, and lends them.
    #[inline]
    pub fn advance(&mut self, count: usize) -> &[u8] {
        self.start += count;
        &self.buffer[self.start - count..self.start]
    }

    /// Takes back the last `count` bytes of the record just given.
    pub fn retreat(&mut self, count: usize) {
        self.start -= count;
    }

    /// The buffer grows with the bytes that arrive, never with a length that the input claims.
    fn read_more(&mut self) -> io::Result<()> {
        if self.end == self.buffer.len() {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            self.buffer.resize(self.buffer.len().max(2 * self.end).max(READ_BYTES), 0);
        }
        match self.source.read(&mut self.buffer[self.end..]) {
            Ok(0) => self.ended = true,
            Ok(count) => self.end += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// The next line that is not empty, ended by CR, LF or the end of the stream.
    ///
    /// An endless line comes in pieces, which no reader takes for a frame.
    pub fn line(&mut self) -> io::Result<Option<&[u8]>> {
        let longest = if self.live { LIVE_LINE_BYTES } else { MAX_LINE_BYTES };
        let mut searched = 0;
        loop {
            let bytes = self.peek(searched + 1)?;
            match memchr::memchr2(b'\n', b'\r', &bytes[searched..]).map(|offset| searched + offset) {
                Some(0) => self.start += 1,
                Some(length) => return Ok(Some(self.advance(length))),
                None if bytes.is_empty() => return Ok(None),
                None if bytes.len() == searched || bytes.len() > longest => {
                    let length = bytes.len();
                    return Ok(Some(self.advance(length)));
                }
                None => searched = bytes.len(),
            }
        }
    }

    /// The next whole record, passing over damage to the next place where a record starts.
    ///
    /// `measure` gets at least `header_bytes`, and gives the record's length, which is no less, if they start one.
    pub fn record(
        &mut self,
        header_bytes: usize,
        measure: impl Fn(&[u8]) -> Option<usize>,
        report: &mut Report,
    ) -> io::Result<Option<&[u8]>> {
        let starts_record = |bytes: &[u8]| bytes.len() >= header_bytes && measure(bytes).is_some();
        let mut lost = false;
        loop {
            let head = self.peek(header_bytes)?;
            if head.len() < header_bytes {
                if !head.is_empty() && !lost {
                    report.skip(CUT_OFF);
                }
                self.start = self.end;
                return Ok(None);
            }
            let Some(length) = measure(head) else {
                if !std::mem::replace(&mut lost, true) {
                    report.skip(DAMAGED);
                }
                self.start += 1;
                continue;
            };
            let wanted = if self.live { length } else { length + header_bytes };
            let live = self.live;
            let bytes = self.peek(wanted)?;
            let whole = bytes.len() >= length;
            if whole && (live || bytes.len() == length || starts_record(&bytes[length..])) {
                return Ok(Some(self.advance(length)));
            }
            // No record follows this one. If one starts inside it, this one lost its end. Values can look like
            // a header by chance, so a whole record yields only to one that is itself followed by a record.
            let bytes = self.peek(2 * length + header_bytes)?;
            let ends_well = |rest: &[u8]| rest.is_empty() || starts_record(rest);
            let is_confirmed = |rest: &[u8]| measure(rest).and_then(|length| rest.get(length..)).is_some_and(ends_well);
            let starts_here =
                |&offset: &usize| starts_record(&bytes[offset..]) && (!whole || is_confirmed(&bytes[offset..]));
            match (1..length.min(bytes.len())).find(starts_here) {
                Some(offset) => self.start += offset,
                None if whole => return Ok(Some(self.advance(length))),
                None => self.start = self.end,
            }
            report.skip(CUT_OFF);
        }
    }
}

/// The `N` bytes at `offset`, which the caller has made sure of.
#[inline]
pub(crate) fn field<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    bytes[offset..offset + N].try_into().expect("the slice has N bytes")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Endian {
    Little,
    Big,
}

impl Endian {
    /// The `N` bytes at `offset`, least significant first.
    #[inline]
    pub fn ordered<const N: usize>(self, bytes: &[u8], offset: usize) -> [u8; N] {
        let mut bytes = field(bytes, offset);
        if self == Self::Big {
            bytes.reverse();
        }
        bytes
    }

    #[inline]
    pub fn u16(self, bytes: &[u8], offset: usize) -> u16 {
        u16::from_le_bytes(self.ordered(bytes, offset))
    }

    #[inline]
    pub fn u32(self, bytes: &[u8], offset: usize) -> u32 {
        u32::from_le_bytes(self.ordered(bytes, offset))
    }

    #[inline]
    pub fn u64(self, bytes: &[u8], offset: usize) -> u64 {
        u64::from_le_bytes(self.ordered(bytes, offset))
    }
}
