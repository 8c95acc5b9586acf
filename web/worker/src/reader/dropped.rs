//! The files that the user gave the page, read in pieces so that none has to fit in memory.

use std::{
    cell::RefCell,
    ffi::OsStr,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
    sync::Arc,
};

use js_sys::{Array, Uint8Array};
use tlpha_core::{
    OpenOptions,
    formats::{Capture, FormatError},
    open_capture, sigmf_datasets,
};
use wasm_bindgen::JsCast;
use web_sys::{File, FileReaderSync};

/// Each read of a browser file costs about a millisecond, whatever its size.
const BLOCK_BYTES: u64 = 1 << 20;
/// An archive's arrays are read side by side.
const BLOCKS_KEPT: usize = 6;

thread_local! {
    /// Readers must be `Send` and browser objects are not, so readers hold a position in this list.
    static FILES: RefCell<Vec<File>> = RefCell::default();
    static NAMES: RefCell<Vec<String>> = RefCell::default();
}

pub fn replace(files: &Array) {
    FILES.set(files.iter().map(JsCast::unchecked_into).collect());
    NAMES.set(FILES.with_borrow(|files| files.iter().map(File::name).collect()));
}

pub fn total_bytes() -> f64 {
    FILES.with_borrow(|files| files.iter().map(|file| file.size()).sum())
}

/// Each capture's position and name.
pub fn captures() -> Vec<(usize, String)> {
    let names = NAMES.with_borrow(Vec::clone);
    let datasets = sigmf_datasets(&names, |path| reader(0, path, &None));
    names.into_iter().enumerate().filter(|(_, name)| !datasets.contains(Path::new(name))).collect()
}

/// Whether an earlier file's name gives the same `part`. A page is not told which folder a file is from.
pub fn has_earlier_namesake(position: usize, part: fn(&Path) -> Option<&OsStr>) -> bool {
    NAMES.with_borrow(|names| {
        let own = names.get(position).and_then(|name| part(Path::new(name)));
        own.is_some() && names[..position].iter().any(|name| part(Path::new(name)) == own)
    })
}

/// Told the size of every block that is read.
pub type Meter = Option<Arc<dyn Fn(usize) + Send + Sync>>;

pub fn open(position: usize, options: &OpenOptions, meter: &Meter) -> Result<Capture, FormatError> {
    let name = FILES.with_borrow(|files| files.get(position).map(File::name)).unwrap_or_default();
    open_capture(Path::new(&name), options, |path| reader(position, path, meter))
}

/// Files from different folders can share a name, so the one at `position` comes first.
fn reader(position: usize, path: &Path, meter: &Meter) -> io::Result<Reader> {
    let file = NAMES.with_borrow(|names| {
        let named = |&at: &usize| names.get(at).is_some_and(|name| Path::new(name) == path);
        [position].into_iter().chain(0..names.len()).find(named)
    });
    let file = file.ok_or_else(|| io::Error::other("choose it together with this file"))?;
    let length = FILES.with_borrow(|files| files[file].size() as u64);
    Ok(Reader { file, length, position: 0, blocks: Vec::new(), meter: meter.clone() })
}

struct Reader {
    file: usize,
    length: u64,
    position: u64,
    /// By their starts, with the latest used last.
    blocks: Vec<(u64, Vec<u8>)>,
    meter: Meter,
}

impl Reader {
    fn fetch(&self, start: u64) -> io::Result<Vec<u8>> {
        let bytes = FILES.with_borrow(|files| {
            let block =
                files.get(self.file)?.slice_with_f64_and_f64(start as f64, (start + BLOCK_BYTES) as f64).ok()?;
            Some(Uint8Array::new(&FileReaderSync::new().ok()?.read_as_array_buffer(&block).ok()?.into()).to_vec())
        });
        let bytes = bytes.ok_or_else(|| io::Error::other("the file changed or went away after it was chosen"))?;
        self.meter.iter().for_each(|tell| tell(bytes.len()));
        Ok(bytes)
    }
}

impl Read for Reader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.length {
            return Ok(0);
        }
        let start = self.position - self.position % BLOCK_BYTES;
        let block = match self.blocks.iter().position(|block| block.0 == start) {
            Some(kept) => self.blocks.remove(kept).1,
            None => self.fetch(start)?,
        };
        let count = block.get((self.position - start) as usize..).unwrap_or_default().read(out)?;
        self.position += count as u64;
        self.blocks.drain(..self.blocks.len().saturating_sub(BLOCKS_KEPT));
        self.blocks.push((start, block));
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
