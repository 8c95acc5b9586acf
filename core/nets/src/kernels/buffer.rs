//! Aligned storage that is reused, since fresh pages cost more than the arithmetic that fills them.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use burn::backend::flex::{FlexTensor, Layout};
use burn::tensor::{DType, Shape};
use burn_std::{AccessError, AccessPolicy, AllocationController, AllocationProperty, Bytes};

use super::lanes::{LANES, vectorized};

/// Each thread keeps at most 512 MiB, and this many buffers of a size.
const MOST_SPARE_VALUES: usize = 1 << 27;
const MOST_SPARES_OF_A_SIZE: usize = 32;

#[derive(Default)]
struct Spares {
    /// Indexed by the base-2 logarithm of the capacity.
    by_size: [Vec<Vec<f32>>; 32],
    values: usize,
}

thread_local! {
    static SPARES: RefCell<Spares> = RefCell::default();
}

/// Frees the buffers that this thread keeps for reuse.
pub(crate) fn release_spare_buffers() {
    // While a thread ends, they may be gone already.
    let _ = SPARES.try_with(RefCell::take);
}

/// Values that start on a cache line.
#[derive(Debug)]
pub(crate) struct Buffer {
    storage: Vec<f32>,
    start: usize,
    length: usize,
}

fn size_class(length: usize) -> usize {
    length.next_power_of_two().ilog2() as usize
}

impl Buffer {
    /// A buffer that holds whatever its last user left.
    #[inline]
    pub fn stale(length: usize) -> Self {
        if length == 0 { Self { storage: Vec::new(), start: 0, length } } else { Self::reused(length) }
    }

    fn reused(length: usize) -> Self {
        let class = size_class(length);
        let spare = SPARES
            .with_borrow_mut(|spares| spares.by_size[class].pop().inspect(|storage| spares.values -= storage.len()));
        let storage = spare.unwrap_or_else(|| vec![0.0; (1 << class) + LANES]);
        let start = storage.as_ptr().addr().wrapping_neg() / size_of::<f32>() % LANES;
        Self { storage, start, length }
    }

    pub fn zeros(length: usize) -> Self {
        let mut buffer = Self::stale(length);
        buffer.fill(0.0);
        buffer
    }

    pub fn copied(values: &[f32]) -> Self {
        let mut buffer = Self::stale(values.len());
        buffer.copy_from_slice(values);
        buffer
    }

    /// Copies rows of `from` values into rows of `to`, cut short or padded with zeros.
    pub fn restrided(values: &[f32], from: usize, to: usize) -> Self {
        if from == to {
            return Self::copied(values);
        }
        let length = values.len() / from * to;
        let mut buffer = if to > from { Self::zeros(length) } else { Self::stale(length) };
        let rows = buffer.chunks_exact_mut(to).zip(values.chunks_exact(from));
        rows.for_each(|(target, source)| target[..from.min(to)].copy_from_slice(&source[..from.min(to)]));
        buffer
    }

    /// Like [`Self::restrided`], with no copy if the rows stay as they are.
    pub fn into_restrided(self, from: usize, to: usize) -> Self {
        if from == to { self } else { Self::restrided(&self, from, to) }
    }

    pub fn plus(mut self, other: Self) -> Self {
        vectorized!(_ => add(&mut self, &other));
        self
    }

    /// A tensor that gives its storage back when it is dropped.
    pub fn into_tensor(self, shape: impl Into<Shape>) -> FlexTensor {
        let length_bytes = size_of_val::<[f32]>(&self);
        // SAFETY: the controller exposes exactly these bytes, all initialised, and a `Buffer` is `Send` and `Sync`.
        let bytes = unsafe { Bytes::from_controller(Box::new(self), length_bytes) };
        FlexTensor::new(bytes, Layout::contiguous(shape.into()), DType::F32)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.length == 0 {
            return;
        }
        // While a thread ends its spares may be gone, and the storage is simply freed.
        let _ = SPARES.try_with(|spares| {
            let Spares { by_size, values } = &mut *spares.borrow_mut();
            let shelf = &mut by_size[size_class(self.length)];
            if shelf.len() < MOST_SPARES_OF_A_SIZE && *values + self.storage.len() <= MOST_SPARE_VALUES {
                *values += self.storage.len();
                shelf.push(std::mem::take(&mut self.storage));
            }
        });
    }
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.storage[self.start..][..self.length]
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..][..self.length]
    }
}

impl AllocationController for Buffer {
    fn alloc_align(&self) -> usize {
        align_of::<f32>()
    }

    fn property(&self) -> AllocationProperty {
        AllocationProperty::Native
    }

    fn memory(&self, _: AccessPolicy) -> Result<&[MaybeUninit<u8>], AccessError> {
        // SAFETY: the same memory, borrowed for as long, as a type with no alignment and no invalid value.
        Ok(unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), size_of_val::<[f32]>(self)) })
    }

    unsafe fn memory_mut(&mut self, _: AccessPolicy) -> Result<&mut [MaybeUninit<u8>], AccessError> {
        let length_bytes = size_of_val::<[f32]>(self);
        // SAFETY: as above. The caller promises to write only initialised bytes, and any such bytes are a valid f32.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.as_mut_ptr().cast(), length_bytes) })
    }
}

#[inline(always)]
pub(super) fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// The values of a tensor that `to_contiguous` gave.
pub(super) fn slice(tensor: &FlexTensor) -> &[f32] {
    tensor.storage()
}
