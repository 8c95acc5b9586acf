//! Cuts a batch into pieces that stay in cache, and shares them between two threads.
//! The cuts depend on the sizes alone, so the number of threads changes no result.

use std::ops::Range;

use super::second_thread::both;

/// A piece holds whole samples, and about this many pixels.
const PIECE_PIXELS: usize = 2048;
/// Fewer multiplications than this do not repay a second thread.
const LEAST_SHARED_WORK: u64 = 1 << 20;

type Work<'a, T, const N: usize> = &'a (dyn Fn(Range<usize>, [&mut [f32]; N], &mut T) + Sync);

#[derive(Clone, Copy)]
pub(super) struct Split {
    samples: usize,
    /// The first half's samples, which may be all of them.
    first_half: usize,
    piece: usize,
    threads: bool,
}

impl Split {
    pub fn new(samples: usize, pixels: usize, work_per_pixel: usize, threads: bool) -> Self {
        let shared = samples as u64 * pixels as u64 * work_per_pixel as u64 >= LEAST_SHARED_WORK;
        let first_half = if shared { samples.div_ceil(2) } else { samples };
        Self { samples, first_half, piece: (PIECE_PIXELS / pixels).max(1), threads }
    }

    pub fn halves(self) -> usize {
        if self.first_half < self.samples { 2 } else { 1 }
    }

    /// Calls `work` with each piece's samples, its share of each of `outputs`, and its half's entry of `totals`.
    pub fn run<T: Send, const N: usize>(
        self,
        outputs: [&mut [f32]; N],
        totals: &mut [T],
        work: impl Fn(Range<usize>, [&mut [f32]; N], &mut T) + Sync,
    ) {
        // Behind a pointer, `work` is compiled once and not again for each half and each thread.
        self.run_through(outputs, totals, &work);
    }

    #[inline(never)]
    fn run_through<T: Send, const N: usize>(self, outputs: [&mut [f32]; N], totals: &mut [T], work: Work<T, N>) {
        let lengths = outputs.each_ref().map(|output| output.len() / self.samples);
        let take = |rest: &mut [_; N], samples: usize| -> [&mut [f32]; N] {
            std::array::from_fn(|index| {
                let share = <[f32]>::split_off_mut(&mut rest[index], ..samples * lengths[index]);
                share.expect("each output holds every sample")
            })
        };
        let half = |samples: Range<usize>, mut rest, total: &mut T| {
            for start in samples.clone().step_by(self.piece) {
                let piece = start..samples.end.min(start + self.piece);
                work(piece.clone(), take(&mut rest, piece.len()), total);
            }
        };
        let mut rest = outputs;
        let first = take(&mut rest, self.first_half);
        match totals {
            [total, second_total, ..] if self.halves() == 2 => both(
                self.threads,
                || half(0..self.first_half, first, total),
                || half(self.first_half..self.samples, rest, second_total),
            ),
            [total, ..] if self.halves() == 1 => half(0..self.samples, first, total),
            _ => unreachable!("each half has its total"),
        }
    }
}

/// The values of `samples`, of `length` each.
pub(super) fn share<'a>(values: &'a [f32], samples: &Range<usize>, length: usize) -> &'a [f32] {
    &values[samples.start * length..samples.end * length]
}
