//! Stretches of one file, maybe compressed, that several cursors read side by side.

use std::{
    io::{self, BufReader, Read, Seek, SeekFrom},
    sync::{Arc, Mutex, PoisonError},
};

use flate2::read::{DeflateDecoder, ZlibDecoder};

trait File: Read + Seek + Send {}

impl<T: Read + Seek + Send> File for T {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Packing {
    Stored,
    Deflate,
    Zlib,
}

#[derive(Clone)]
pub(crate) struct Region {
    file: Arc<Mutex<dyn File>>,
    offset: u64,
    /// As stored, and never beyond the end of the file.
    pub stored_bytes: u64,
    pub packing: Packing,
    /// The unpacked length and CRC-32, where the container gives them.
    pub checksum: Option<(u64, u32)>,
}

impl Region {
    pub fn whole(mut file: impl Read + Seek + Send + 'static) -> io::Result<Self> {
        let stored_bytes = file.seek(SeekFrom::End(0))?;
        Ok(Self { file: Arc::new(Mutex::new(file)), offset: 0, stored_bytes, packing: Packing::Stored, checksum: None })
    }

    pub fn part(&self, offset: u64, stored_bytes: u64, packing: Packing) -> Self {
        let offset = offset.min(self.stored_bytes);
        let stored_bytes = stored_bytes.min(self.stored_bytes - offset);
        Self { file: self.file.clone(), offset: self.offset + offset, stored_bytes, packing, checksum: None }
    }

    /// The bytes as stored.
    pub fn stored(&self) -> Stored {
        Stored { region: self.clone(), position: 0 }
    }

    /// The bytes unpacked.
    pub fn cursor(&self) -> Cursor {
        let stream = match self.packing {
            Packing::Stored => Stream::Stored(BufReader::new(self.stored())),
            Packing::Deflate => Stream::Inflated(Box::new(BufReader::new(DeflateDecoder::new(self.stored())))),
            Packing::Zlib => Stream::Inflated(Box::new(BufReader::new(ZlibDecoder::new(self.stored())))),
        };
        Cursor { region: self.clone(), stream, position: 0, crc: self.checksum.map(|_| crc32fast::Hasher::new()) }
    }
}

pub(crate) struct Stored {
    region: Region,
    position: u64,
}

impl Read for Stored {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.region.stored_bytes.saturating_sub(self.position).min(out.len() as u64) as usize;
        if count == 0 {
            return Ok(0);
        }
        let mut file = self.region.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.region.offset + self.position))?;
        let count = file.read(&mut out[..count])?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Stored {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.region.stored_bytes.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

enum Stream {
    Stored(BufReader<Stored>),
    Inflated(Box<dyn Read + Send>),
}

pub(crate) struct Cursor {
    region: Region,
    stream: Stream,
    position: u64,
    /// Kept for as long as every byte so far has been read.
    crc: Option<crc32fast::Hasher>,
}

impl Cursor {
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Going back in a compressed region inflates it anew. After a move past the end, reads give nothing.
    pub fn move_to(&mut self, position: u64) -> io::Result<()> {
        if position < self.position {
            *self = self.region.cursor();
        }
        let step = position - self.position;
        match &mut self.stream {
            // A header is read through, so that the checksum still covers everything.
            Stream::Stored(stored) if step > 4096 => {
                stored.seek(SeekFrom::Start(position))?;
                (self.position, self.crc) = (position, None);
            }
            _ if step > 0 => _ = io::copy(&mut self.take(step), &mut io::sink())?,
            _ => {}
        }
        Ok(())
    }

    /// Fills `out` with the next `count` bytes, or as many as there are.
    pub fn read_up_to(&mut self, count: usize, out: &mut Vec<u8>) -> io::Result<()> {
        out.clear();
        self.take(count as u64).read_to_end(out).map(drop)
    }
}

impl Read for Cursor {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.stream {
            Stream::Stored(stored) => stored.read(out)?,
            Stream::Inflated(inflated) => inflated.read(out)?,
        };
        self.position += count as u64;
        if let (Some(crc), Some((length, expected))) = (&mut self.crc, self.region.checksum) {
            crc.update(&out[..count]);
            if self.position == length && crc.clone().finalize() != expected {
                return Err(io::Error::new(io::ErrorKind::InvalidData, "the file is damaged: a checksum is wrong"));
            }
        }
        Ok(count)
    }
}
