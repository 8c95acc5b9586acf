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
/// Weights lie in panels this many columns wide, one after another, so that a product reads them in memory's order.
const PANEL: usize = 2 * LANES;

/// Where each row, or each column, starts.
#[derive(Clone, Copy)]
enum Offsets<'a> {
    Every(usize),
    Listed(&'a [usize]),
}

/// A view of `rows` x `columns` values. Each lies at its row's offset plus its column's.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    offsets: [Offsets<'a>; 2],
}

/// A product's right operand, whose rows are whole groups.
#[derive(Clone, Copy)]
pub(super) struct Right<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_step: usize,
    panel_step: usize,
}

impl<'a> Matrix<'a> {
    pub fn strided(values: &'a [f32], rows: usize, columns: usize, stride: usize) -> Self {
        assert!(rows > 0 && (rows - 1) * stride + columns <= values.len());
        Self { values, rows, columns, offsets: [Offsets::Every(stride), Offsets::Every(1)] }
    }

    pub fn new(values: &'a [f32], rows: usize, columns: usize) -> Self {
        Self::strided(values, rows, columns, columns)
    }

    pub fn gathered(values: &'a [f32], rows: &'a [usize], columns: &'a [usize]) -> Self {
        let farthest = |offsets: &[usize]| offsets.iter().fold(0, |farthest, &offset| offset.max(farthest));
        assert!(vectorized!(_ => farthest(rows)) + farthest(columns) < values.len());
        Self { values, rows: rows.len(), columns: columns.len(), offsets: [rows, columns].map(Offsets::Listed) }
    }

    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, offsets: [self.offsets[1], self.offsets[0]], ..self }
    }

    /// Writes `self` x `right` to `output`.
    pub fn multiply(self, right: Right, output: &mut [f32]) {
        Product { left: self, right, adds: false }.run(output);
    }

    /// Like [`Self::multiply`], but adds to `output`.
    pub fn add_product(self, right: Right, output: &mut [f32]) {
        Product { left: self, right, adds: true }.run(output);
    }
}

impl<'a> Right<'a> {
    pub fn strided(values: &'a [f32], rows: usize, columns: usize, stride: usize) -> Self {
        assert!(rows > 0 && columns.is_multiple_of(LANES) && (rows - 1) * stride + columns <= values.len());
        Self { values, rows, columns, row_step: stride, panel_step: PANEL }
    }

    pub fn new(values: &'a [f32], rows: usize, columns: usize) -> Self {
        Self::strided(values, rows, columns, columns)
    }

    /// One matrix as [`panels`] or [`transposed_panels`] left it.
    pub fn panels(values: &'a [f32], rows: usize, columns: usize) -> Self {
        let row_step = panel_width(columns);
        let panel_step = if row_step == PANEL { rows * PANEL } else { PANEL };
        Self { row_step, panel_step, ..Self::new(values, rows, columns) }
    }
}

/// Columns that do not divide into panels stay as one.
fn panel_width(columns: usize) -> usize {
    if columns.is_multiple_of(PANEL) { PANEL } else { columns }
}

/// Lays each `rows` x `columns` matrix in `values` out in panels, with its rows padded with zeros to whole groups.
pub(super) fn panels(values: &[f32], rows: usize, columns: usize) -> Buffer {
    let width = columns.next_multiple_of(LANES);
    if width <= PANEL || panel_width(width) != PANEL {
        return Buffer::restrided(values, columns, width);
    }
    let padded = (width != columns).then(|| Buffer::restrided(values, columns, width));
    let source = padded.as_deref().unwrap_or(values);
    let mut packed = Buffer::stale(source.len());
    for (target, source) in packed.chunks_exact_mut(rows * width).zip(source.chunks_exact(rows * width)) {
        let target = target.as_chunks_mut::<PANEL>().0;
        for (row, line) in source.chunks_exact(width).enumerate() {
            for (panel, run) in line.as_chunks().0.iter().enumerate() {
                target[panel * rows + row] = *run;
            }
        }
    }
    packed
}

/// Like [`panels`] of each matrix's transpose, with both sides padded.
pub(super) fn transposed_panels(values: &[f32], rows: usize, columns: usize) -> Buffer {
    let (height, width) = (columns.next_multiple_of(LANES), rows.next_multiple_of(LANES));
    let (panel, length) = (panel_width(width), values.len() / (rows * columns) * height * width);
    let mut transposed = if length == values.len() { Buffer::stale(length) } else { Buffer::zeros(length) };
    for (target, source) in transposed.chunks_exact_mut(height * width).zip(values.chunks_exact(rows * columns)) {
        for (band, source) in source.chunks(LANES * columns).enumerate() {
            let target = &mut target[band * LANES / panel * height * panel..];
            for (column, line) in target.chunks_exact_mut(panel).take(columns).enumerate() {
                for (value, row) in line[band * LANES % panel..].iter_mut().zip(source.chunks_exact(columns)) {
                    *value = row[column];
                }
            }
        }
    }
    transposed
}

impl Offsets<'_> {
    /// # Safety
    /// `index` must be one of the matrix's rows, or columns.
    #[inline(always)]
    unsafe fn at(self, index: usize) -> usize {
        match self {
            Self::Every(step) => index * step,
            // SAFETY: `Matrix::gathered` counted the rows and columns by these lists.
            Self::Listed(offsets) => unsafe { *offsets.get_unchecked(index) },
        }
    }
}

struct Product<'a> {
    left: Matrix<'a>,
    right: Right<'a>,
    adds: bool,
}

impl Product<'_> {
    fn run(&self, output: &mut [f32]) {
        let Self { left, right, .. } = self;
        assert!(left.columns == right.rows && left.rows * right.columns <= output.len());
        vectorized!(simd => self.run_with(simd, output));
    }

    #[inline(always)]
    fn run_with<S: Simd>(&self, simd: S, output: &mut [f32]) {
        let short = self.left.rows / 4 * 4;
        // AVX-512 has the registers for tiles of eight rows, and AVX2 for six. Those go in pairs, so fours fit the rest.
        let tall = match S::f32s::LEN {
            LANES => self.left.rows / 8 * 8,
            8 => self.left.rows / 12 * 12,
            _ => short,
        };
        let slice = (SLICE_VALUES >> self.right.row_step.min(self.right.columns).ilog2()).max(LEAST_SLICE_DEPTH);
        for start in (0..self.right.rows).step_by(slice) {
            let depth = start..self.right.rows.min(start + slice);
            match S::f32s::LEN {
                LANES => self.band::<S, 8, 2>(simd, 0..tall, &depth, output),
                8 => self.band::<S, 6, 2>(simd, 0..tall, &depth, output),
                // With four lanes, a group's whole width is the quicker tile.
                _ => self.band::<S, 2, 4>(simd, 0..tall, &depth, output),
            }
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
        // A tile no wider than a panel lies within one.
        let source = |vector: usize| match VECTORS * S::f32s::LEN <= PANEL {
            true => left_edge / PANEL * self.right.panel_step + left_edge % PANEL + vector * S::f32s::LEN,
            false => column(vector) / PANEL * self.right.panel_step + column(vector) % PANEL,
        };
        let zero = S::f32s::splat(simd, 0.0);
        let mut sums = [[zero; VECTORS]; ROWS];
        // SAFETY: `band` keeps the tile within the product, whose columns are whole vectors. The operands'
        // constructors checked that they hold their rows and columns, and `run` that the output does.
        unsafe {
            if self.adds || depth.start > 0 {
                for (row, sums) in sums.iter_mut().enumerate() {
                    for (vector, sum) in sums.iter_mut().enumerate() {
                        *sum = load(simd, output, place(row, vector));
                    }
                }
            }
            let mut lines = [self.left.values; ROWS];
            for (row, line) in lines.iter_mut().enumerate() {
                *line = line.get_unchecked(self.left.offsets[0].at(top + row)..);
            }
            for index in depth {
                let offset = self.left.offsets[1].at(index);
                let mut right = [zero; VECTORS];
                for (vector, right) in right.iter_mut().enumerate() {
                    *right = load(simd, self.right.values, index * self.right.row_step + source(vector));
                }
                for (line, sums) in lines.iter().zip(&mut sums) {
                    let left = *line.get_unchecked(offset);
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
