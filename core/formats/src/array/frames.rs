//! Streams an array's frames in bounded memory, wherever its frame axis lies.

use std::sync::Arc;

use tlpha_csi::{ASSUMED_FRAME_RATE_HZ, Complex32, DeviceId, Frame, Layout, LayoutError};

use super::{
    Array, Column, Companions, Plane,
    axes::{Axes, Axis},
    element::Element,
    region::{Cursor, Packing},
};
use crate::{
    FormatError,
    capture::Reader,
    clock::stated_time_s,
    context::{AMPLITUDES_ONLY, CUT_OFF, Context, NO_INDICES},
    limits::{GATHER_BLOCK_BYTES, MAX_GATHER_PASSES},
    nexmon::packet::Bins,
};

/// Frames stored one after another are read this much at a time, to stay in cache.
const STREAM_BLOCK_BYTES: usize = 128 << 10;

/// An array as stored is `[outer][frames][inner]`: the axes slower than the frame axis, and those faster.
#[derive(Clone, Copy)]
struct Storage {
    outer: usize,
    frames: u64,
    inner: usize,
}

/// Holds some consecutive frames of one plane as `[outer][frame][inner][part]`.
struct Block {
    cursor: Cursor,
    offset: u64,
    element: Element,
    bytes: Vec<u8>,
    numbers: Vec<f32>,
}

impl Block {
    fn new(plane: &Plane) -> Self {
        let Plane { region, offset, element } = plane;
        Self { cursor: region.cursor(), offset: *offset, element: *element, bytes: Vec::new(), numbers: Vec::new() }
    }

    /// Loads `count` frames from `first`, and gives how many of them the file holds whole.
    fn load(&mut self, storage: Storage, first: u64, count: usize) -> Result<usize, FormatError> {
        self.numbers.clear();
        let frame_bytes = storage.inner * self.element.bytes;
        for outer in 0..storage.outer {
            self.cursor.move_to(self.offset + (outer as u64 * storage.frames + first) * frame_bytes as u64)?;
            let mut done_bytes = 0;
            while done_bytes < count * frame_bytes {
                let wanted = (count * frame_bytes - done_bytes).min(STREAM_BLOCK_BYTES);
                self.cursor.read_up_to(wanted, &mut self.bytes)?;
                self.element.decode(&self.bytes, &mut self.numbers, |number| number as f32);
                done_bytes += self.bytes.len();
                if self.bytes.len() < wanted {
                    return Ok(if outer + 1 == storage.outer { done_bytes / frame_bytes } else { 0 });
                }
            }
        }
        Ok(count)
    }
}

pub(super) struct ArrayReader {
    layout: Arc<Layout>,
    storage: Storage,
    real: Block,
    imaginary: Option<Block>,
    /// For each value of a frame, its place in `outer` and `inner`.
    places: Vec<(usize, usize)>,
    /// The same step from a real part to its imaginary part, where an axis holds them.
    part_step: Option<(usize, usize)>,
    /// `places` as positions in the loaded block, for its first frame.
    positions: Vec<usize>,
    frames_per_block: usize,
    block_first: u64,
    block_frames: usize,
    block_whole_frames: usize,
    next: u64,
    ids: Option<Column>,
    last_id: Option<(Vec<u8>, DeviceId)>,
    times: Option<Column>,
}

/// Each subcarrier's index and its position along the axis, in ascending order of index.
fn subcarriers(count: u64, companions: &Companions, context: &mut Context) -> Result<Vec<(i16, usize)>, FormatError> {
    let count = i16::try_from(count).map_err(|_| LayoutError::IndexRange)?;
    let indices: Vec<i16> = if let Some(given) = &companions.subcarrier {
        let mut column = given.column("subcarrier", count as u64, false)?;
        let mut next_index = || match column.next_number()? {
            index if index.fract() == 0.0 => Ok(index as i16),
            index => Err(FormatError::Damaged(format!("`subcarrier` holds {index}, which is not a whole number"))),
        };
        (0..count).map(|_| next_index()).collect::<Result<_, _>>()?
    } else if let Some(bins) = Bins::for_count(count as usize).filter(|_| companions.nexmon && !context.options.raw) {
        context.report.note("`csi_buff` is taken as Nexmon's: in FFT order, with null and junk bins to leave out");
        return Ok(bins.kept.indices.iter().copied().zip(bins.kept.positions.iter().copied()).collect());
    } else if context.options.fft_order {
        (0..count).map(|bin| if bin < count - count / 2 { bin } else { bin - count }).collect()
    } else {
        context.report.note(NO_INDICES);
        (0..count).map(|position| position - count / 2).collect()
    };
    let mut subcarriers: Vec<_> = indices.into_iter().zip(0..).collect();
    subcarriers.sort_unstable();
    Ok(subcarriers)
}

impl ArrayReader {
    pub fn new(csi: &Array, axes: &Axes, companions: &Companions, context: &mut Context) -> Result<Self, FormatError> {
        let length = |axis| axes.length(axis, &csi.shape);
        let size = |axis| usize::try_from(length(axis)).unwrap_or(usize::MAX);
        // Checks the sizes as stored, before any bin is left out.
        Layout::centred(size(Axis::Subcarrier), None, size(Axis::Rx), size(Axis::Tx))?;
        let subcarriers = subcarriers(length(Axis::Subcarrier), companions, context)?;
        let indices: Vec<i16> = subcarriers.iter().map(|&(index, _)| index).collect();
        let layout = context.layout(&indices, None, size(Axis::Rx), size(Axis::Tx))?;

        let mut fastest_first = axes.0.clone();
        if !csi.column_major {
            fastest_first.reverse();
        }
        let mut storage = Storage { outer: 1, frames: length(Axis::Frame), inner: 1 };
        let (mut steps, mut past_frames) = ([(0, 0); 5], false);
        for axis in fastest_first {
            if axis == Axis::Frame {
                past_frames = true;
            } else if past_frames {
                steps[axis as usize] = (storage.outer, 0);
                storage.outer *= size(axis);
            } else {
                steps[axis as usize] = (0, storage.inner);
                storage.inner *= size(axis);
            }
        }
        let mut places = Vec::with_capacity(layout.values_per_frame());
        for chain in 0..layout.chains() {
            places.extend(subcarriers.iter().map(|&(_, position)| {
                let moves =
                    [(Axis::Subcarrier, position), (Axis::Rx, chain % layout.rx()), (Axis::Tx, chain / layout.rx())];
                moves.iter().fold((0, 0), |(outer, inner), &(axis, count)| {
                    (outer + count * steps[axis as usize].0, inner + count * steps[axis as usize].1)
                })
            }));
        }

        let frame_bytes = storage.outer * storage.inner * if csi.is_complex() { 8 } else { 4 };
        let block_bytes = if storage.outer == 1 { STREAM_BLOCK_BYTES } else { GATHER_BLOCK_BYTES };
        let frames_per_block = (block_bytes / frame_bytes).max(1);
        if storage.outer > 1 && csi.values.region.packing != Packing::Stored {
            let what = "the frame count of a compressed array not stored frame by frame (save it uncompressed)";
            FormatError::check_limit(what, storage.frames, frames_per_block as u64 * MAX_GATHER_PASSES)?;
        }
        if !csi.is_complex() && axes.position(Axis::Part).is_none() {
            context.report.note(AMPLITUDES_ONLY);
        }
        if companions.time.is_none() {
            context.report.note_assumed_rate();
        }
        let column = |array: &Option<Array>, name, text_allowed| {
            array.as_ref().map(|array| array.column(name, storage.frames, text_allowed)).transpose()
        };
        Ok(Self {
            layout,
            storage,
            real: Block::new(&csi.values),
            imaginary: csi.imaginary.as_ref().map(Block::new),
            places,
            part_step: axes.position(Axis::Part).map(|_| steps[Axis::Part as usize]),
            positions: Vec::new(),
            frames_per_block,
            block_first: 0,
            block_frames: 0,
            block_whole_frames: 0,
            next: 0,
            ids: column(&companions.id, "id", true)?,
            last_id: None,
            times: column(&companions.time, "time", false)?,
        })
    }

    fn position(&self, (outer, inner): (usize, usize)) -> usize {
        (outer * self.block_frames * self.storage.inner + inner) * self.real.element.parts()
    }

    fn load_block(&mut self) -> Result<(), FormatError> {
        let count = (self.storage.frames - self.next).min(self.frames_per_block as u64) as usize;
        self.block_whole_frames = self.real.load(self.storage, self.next, count)?;
        if let Some(imaginary) = &mut self.imaginary {
            self.block_whole_frames = self.block_whole_frames.min(imaginary.load(self.storage, self.next, count)?);
        }
        self.block_first = self.next;
        if std::mem::replace(&mut self.block_frames, count) != count {
            self.positions = self.places.iter().map(|&place| self.position(place)).collect();
        }
        Ok(())
    }

    fn values(&self, frame_in_block: usize) -> Vec<Complex32> {
        let start = self.position((0, frame_in_block * self.storage.inner));
        let real = &self.real.numbers[start..];
        let imaginary = match (&self.imaginary, self.part_step) {
            (Some(block), _) => &block.numbers[start..],
            (None, Some(step)) => &real[self.position(step)..],
            (None, None) if self.real.element.parts() == 2 => &real[1..],
            (None, None) => return self.positions.iter().map(|&position| real[position].into()).collect(),
        };
        self.positions.iter().map(|&position| Complex32::new(real[position], imaginary[position])).collect()
    }

    fn next_id(&mut self, context: &mut Context) -> Result<DeviceId, FormatError> {
        let Some(ids) = &mut self.ids else { return Ok(context.file_id()) };
        let element = ids.element;
        let item = ids.next_item()?;
        Ok(match &self.last_id {
            Some((last, id)) if last == item => id.clone(),
            _ => self.last_id.insert((item.to_vec(), context.text_id(&element.text(item)))).1.clone(),
        })
    }
}

impl Reader for ArrayReader {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError> {
        if self.next == self.storage.frames {
            return Ok(None);
        }
        if self.next == self.block_first + self.block_frames as u64 {
            self.load_block()?;
        }
        let frame_in_block = (self.next - self.block_first) as usize;
        if frame_in_block >= self.block_whole_frames {
            context.report.skip_many(CUT_OFF, self.storage.frames - self.next);
            return Ok(None);
        }
        let time_s = match &mut self.times {
            Some(times) => stated_time_s(times.next_number()?, &mut context.report),
            None => self.next as f64 / ASSUMED_FRAME_RATE_HZ,
        };
        self.next += 1;
        Ok(Some(Frame::new(time_s, self.next_id(context)?, self.layout.clone(), self.values(frame_in_block))))
    }
}
