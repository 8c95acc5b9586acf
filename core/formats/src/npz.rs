//! NumPy's `.npz`, a zip of `.npy` files, and the exchange format built on it.

use std::io::{self, BufReader, BufWriter, Seek, Write};

use tlpha_csi::Frame;
use zip::{CompressionMethod, ZipArchive, ZipWriter, result::ZipError, write::SimpleFileOptions};

use crate::{
    FormatError,
    array::{
        self, Variables,
        region::{Packing, Region},
    },
    capture::Reader,
    context::Context,
    limits::MAX_ARRAYS,
    npy,
};

pub(crate) fn open(file: Region, context: &mut Context) -> Result<Box<dyn Reader>, FormatError> {
    let damaged = |error: ZipError| FormatError::Damaged(format!("the zip archive is cut off or broken ({error})"));
    let mut archive = ZipArchive::new(BufReader::new(file.stored())).map_err(damaged)?;
    FormatError::check_limit("the number of files in the zip archive", archive.len() as u64, MAX_ARRAYS as u64)?;
    let mut variables = Variables::new();
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index).map_err(damaged)?;
        let Some(name) = member.name().map_err(damaged)?.strip_suffix(".npy").map(str::to_owned) else { continue };
        let packing = match member.compression() {
            _ if member.encrypted() => None,
            method if method == CompressionMethod::STORE => Some(Packing::Stored),
            method if method == CompressionMethod::DEFLATE => Some(Packing::Deflate),
            _ => None,
        };
        let (Some(packing), Some(start)) = (packing, member.data_start()) else {
            return Err(FormatError::Unsupported(
                "the zip archive is encrypted or oddly packed; use numpy.savez".into(),
            ));
        };
        let mut region = file.part(start, member.compressed_size(), packing);
        region.checksum = Some((member.size(), member.crc32()));
        variables.insert(name, npy::read_header(region));
    }
    if variables.is_empty() {
        return Err(FormatError::NotCsi(
            "it is a zip archive with no NumPy arrays; unpack it, or save a spreadsheet as CSV".into(),
        ));
    }
    array::open_variables(variables, true, context)
}

/// Writes frames of one layout in the exchange format: `csi`, `id`, `time` and `subcarrier`.
pub fn write_npz(frames: &[Frame], output: impl Write + Seek) -> Result<(), FormatError> {
    let layout = crate::context::common_layout(frames)?;
    let (count, subcarriers) = (frames.len(), layout.subcarriers());
    let shape = [count, subcarriers.len(), layout.rx(), layout.tx()];
    let id_width = frames.iter().map(|frame| frame.id.as_str().chars().count()).fold(1, usize::max);
    let mut archive = ZipWriter::new(output);

    let shape = if layout.tx() == 1 { &shape[..3] } else { &shape };
    write_member(&mut archive, "csi", "<c8", shape, |out| {
        for frame in frames {
            for position in 0..subcarriers.len() {
                for rx in 0..layout.rx() {
                    for tx in 0..layout.tx() {
                        let value = frame.values[(tx * layout.rx() + rx) * subcarriers.len() + position];
                        out.write_all([value.re.to_le_bytes(), value.im.to_le_bytes()].as_flattened())?;
                    }
                }
            }
        }
        Ok(())
    })?;
    write_member(&mut archive, "id", &format!("<U{id_width}"), &[count], |out| {
        let padded =
            frames.iter().flat_map(|frame| frame.id.as_str().chars().chain(std::iter::repeat('\0')).take(id_width));
        padded.map(u32::from).try_for_each(|point| out.write_all(&point.to_le_bytes()))
    })?;
    write_member(&mut archive, "time", "<f8", &[count], |out| {
        frames.iter().try_for_each(|frame| out.write_all(&frame.time_s.to_le_bytes()))
    })?;
    write_member(&mut archive, "subcarrier", "<i4", &[subcarriers.len()], |out| {
        subcarriers.iter().try_for_each(|&index| out.write_all(&i32::from(index).to_le_bytes()))
    })?;
    Ok(archive.finish().map_err(io::Error::from)?.flush()?)
}

fn write_member<W: Write + Seek>(
    archive: &mut ZipWriter<W>,
    name: &str,
    description: &str,
    shape: &[usize],
    write_elements: impl FnOnce(&mut BufWriter<&mut ZipWriter<W>>) -> io::Result<()>,
) -> io::Result<()> {
    // As in NumPy, every member may pass 4 GB.
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::STORE).large_file(true);
    archive.start_file(format!("{name}.npy"), options)?;
    let mut out = BufWriter::with_capacity(1 << 16, archive);
    npy::write_header(&mut out, description, shape)?;
    write_elements(&mut out)?;
    out.flush()
}
