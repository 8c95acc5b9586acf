//! The matrix product under every convolution, dense layer and recurrence.
//!
//! The `gemm` crate packs its operands, which costs too much at these sizes, and its sums' order varies with
//! the shape and the processor. Here each sum runs in order of depth.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::lanes::{LANES, load, store, vectorized};

/// Deep products go in slices, each with about this many values of the right operand, which then stay in cache.
const SLICE_VALUES: usize = 8192;
const LEAST_SLICE_DEPTH: usize = 32;

/// A view of `rows` x `columns` values.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    /// The distances between rows, and between columns.
    steps: [usize; 2],
}

impl<'a> Matrix<'a> {
    pub fn strided(values: &'a [f32], rows: usize, columns: usize, stride: usize) -> Self {
        assert!(rows > 0 && (rows - 1) * stride + columns <= values.len());
        Self { values, rows, columns, steps: [stride, 1] }
    }

    pub fn new(values: &'a [f32], rows: usize, columns: usize) -> Self {
        Self::strided(values, rows, columns, columns)
    }

    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, steps: [self.steps[1], self.steps[0]], ..self }
    }

    /// Writes `self` x `right` to `output`. The rows of `right` must be whole groups, and not transposed.
    pub fn multiply(self, right: Matrix, output: &mut [f32]) {
        Product { left: self, right, adds: false }.run(output);
    }

    /// Like [`Self::multiply`], but adds to `output`.
    pub fn add_product(self, right: Matrix, output: &mut [f32]) {
        Product { left: self, right, adds: true }.run(output);
    }
}

/// Transposes each `rows` x `columns` matrix in `values`, and pads both sides with zeros to whole groups.
pub(super) fn transpose_padded(values: &[f32], rows: usize, columns: usize) -> Buffer {
    let (height, width) = (columns.next_multiple_of(LANES), rows.next_multiple_of(LANES));
    let mut transposed = Buffer::zeros(values.len() / (rows * columns) * height * width);
    for (target, source) in transposed.chunks_exact_mut(height * width).zip(values.chunks_exact(rows * columns)) {
        for (band, source) in source.chunks(LANES * columns).enumerate() {
            for (column, line) in target.chunks_exact_mut(width).take(columns).enumerate() {
                for (value, row) in line[band * LANES..].iter_mut().zip(source.chunks_exact(columns)) {
                    *value = row[column];
                }
            }
        }
    }
    transposed
}

struct Product<'a> {
    left: Matrix<'a>,
    right: Matrix<'a>,
    adds: bool,
}

impl Product<'_> {
    fn run(&self, output: &mut [f32]) {
        let Self { left, right, .. } = self;
        assert!(left.columns == right.rows && right.steps[1] == 1 && right.columns.is_multiple_of(LANES));
        assert!(left.rows * right.columns <= output.len());
        vectorized!(simd => self.run_with(simd, output));
    }

    #[inline(always)]
    fn run_with<S: Simd>(&self, simd: S, output: &mut [f32]) {
        // Only AVX-512 has the registers for tiles of eight rows.
        let tall = if S::f32s::LEN == LANES { self.left.rows / 8 * 8 } else { 0 };
        let short = self.left.rows / 4 * 4;
        let slice = (SLICE_VALUES >> self.right.columns.ilog2()).max(LEAST_SLICE_DEPTH);
        for start in (0..self.right.rows).step_by(slice) {
            let depth = start..self.right.rows.min(start + slice);
            self.band::<S, 8, 2>(simd, 0..tall, &depth, output);
            self.band::<S, 4, 2>(simd, tall..short, &depth, output);
            self.band::<S, 1, 4>(simd, short..self.left.rows, &depth, output);
        }
    }

    #[inline(always)]
    fn band<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        rows: Range<usize>,
        depth: &Range<usize>,
        output: &mut [f32],
    ) {
        let mut column = 0;
        while !rows.is_empty() && column < self.right.columns {
            let wide = column + VECTORS * S::f32s::LEN <= self.right.columns;
            for tile in 0..rows.len() / ROWS {
                let corner = [rows.start + tile * ROWS, column];
                match wide {
                    true => self.tile::<S, ROWS, VECTORS>(simd, corner, depth.clone(), output),
                    false => self.tile::<S, ROWS, 1>(simd, corner, depth.clone(), output),
                }
            }
            column += if wide { VECTORS * S::f32s::LEN } else { S::f32s::LEN };
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        [top, left_edge]: [usize; 2],
        depth: Range<usize>,
        output: &mut [f32],
    ) {
        let column = |vector: usize| left_edge + vector * S::f32s::LEN;
        let place = |row: usize, vector: usize| (top + row) * self.right.columns + column(vector);
        let zero = S::f32s::splat(simd, 0.0);
        let mut sums = [[zero; VECTORS]; ROWS];
        // SAFETY: `band` keeps the tile within the product, whose columns are whole vectors. `Matrix::strided`
        // checked that both operands hold their rows and columns, and `run` that the output does.
        unsafe {
            if self.adds || depth.start > 0 {
                for (row, sums) in sums.iter_mut().enumerate() {
                    for (vector, sum) in sums.iter_mut().enumerate() {
                        *sum = load(simd, output, place(row, vector));
                    }
                }
            }
            for index in depth {
                let mut right = [zero; VECTORS];
                for (vector, right) in right.iter_mut().enumerate() {
                    *right = load(simd, self.right.values, index * self.right.steps[0] + column(vector));
                }
                for (row, sums) in sums.iter_mut().enumerate() {
                    let left =
                        *self.left.values.get_unchecked((top + row) * self.left.steps[0] + index * self.left.steps[1]);
                    for (sum, &right) in sums.iter_mut().zip(&right) {
                        *sum += right * left;
                    }
                }
            }
            for (row, sums) in sums.iter().enumerate() {
                for (vector, &sum) in sums.iter().enumerate() {
                    store::<S>(output, place(row, vector), sum);
                }
            }
        }
    }
}
