//! Convolution three rows tall as one small matrix product per Winograd point, with a quarter of the multiplications.
//! The backward pass is the forward pass transposed, so one transform of the output's gradient serves both gradients.

use std::marker::PhantomData;

use fearless_simd::prelude::*;

use super::axis::{Axis, Four, SPAN, Stage};
use super::buffer::Buffer;
use super::convolution::{Convolution, InputGradient, Method};
use super::lanes::{LANES, load, store, vectorized};
use super::matrix::{Matrix, transpose_padded};
use crate::plan::Extent;

/// Runs the body with `$index` at each value below `$count`, written out so that tiles can stay in registers.
macro_rules! unrolled {
    ($index:ident < $count:expr => $body:expr) => {
        unrolled!($index, $count, $body, 0 1 2 3 4 5)
    };
    ($index:ident, $count:expr, $body:expr, $($value:literal)*) => {
        $({
            let $index: usize = $value;
            if $index < $count {
                $body;
            }
        })*
    };
}

/// Rows always use F(4, 3), and columns use `Columns`.
pub(super) struct Winograd<Columns>(pub PhantomData<Columns>);

/// Tiles of a stack of maps. A filter is one map, with a pixel for each tap.
#[derive(Clone, Copy)]
struct Tiles {
    map: Extent,
    first: usize,
    count: usize,
}

impl Tiles {
    /// Points lie `[point][tile][channel]`. The spare line keeps a tile's points from sharing one cache set.
    fn point_stride(self) -> usize {
        self.count * self.map.channels + LANES
    }

    fn matrix(self, points: &[f32], point: usize) -> Matrix<'_> {
        Matrix::new(&points[point * self.point_stride()..], self.count, self.map.channels)
    }
}

/// Where a tile lies: the offset of its corner, which may wrap below zero, and which rows and columns are in the map.
struct Place {
    corner: usize,
    rows: [bool; SPAN],
    columns: [bool; SPAN],
}

impl<Columns: Axis> Winograd<Columns> {
    const POINTS: usize = Four::POINTS * Columns::POINTS;

    fn grid(map: Extent) -> [usize; 2] {
        [map.height.div_ceil(Four::OUTPUTS), map.width.div_ceil(Columns::OUTPUTS)]
    }

    #[inline(always)]
    fn place(stage: Stage, map: Extent, tile: usize) -> Place {
        let [down, across] = Self::grid(map);
        let (sample, top, left) = (tile / (down * across), tile / across % down, tile % across);
        let (top, left) = (top * Four::OUTPUTS, left * Columns::OUTPUTS);
        let (top, left) = match stage {
            Stage::Input => (top.wrapping_sub(Four::LEAD), left.wrapping_sub(Columns::LEAD)),
            Stage::Filter => (0, (map.width - Columns::TAPS) / 2),
            Stage::Output => (top, left),
        };
        let pixel = (sample * map.height).wrapping_add(top).wrapping_mul(map.width).wrapping_add(left);
        Place {
            corner: pixel.wrapping_mul(map.channels),
            rows: std::array::from_fn(|row| top.wrapping_add(row) < map.height),
            columns: std::array::from_fn(|column| left.wrapping_add(column) < map.width),
        }
    }

    /// The check that the transforms' unchecked loads and stores rest on.
    fn check(tiles: Tiles, maps: &[f32], points: &[f32]) {
        let samples = (tiles.first + tiles.count).div_ceil(Self::grid(tiles.map).iter().product());
        assert!(tiles.map.channels.is_multiple_of(LANES) && samples * tiles.map.values() <= maps.len());
        assert!(Self::POINTS * tiles.point_stride() <= points.len());
    }

    #[inline(always)]
    fn to_points<S: Simd>(simd: S, stage: Stage, tiles: Tiles, maps: &[f32], points: &mut [f32]) {
        Self::check(tiles, maps, points);
        let (Extent { width, channels, .. }, zero) = (tiles.map, S::f32s::splat(simd, 0.0));
        for tile in 0..tiles.count {
            let place = Self::place(stage, tiles.map, tiles.first + tile);
            for channel in (0..channels / S::f32s::LEN).map(|vector| vector * S::f32s::LEN) {
                let mut half = [[zero; SPAN]; SPAN];
                unrolled!(row < Four::length(stage) => if place.rows[row] {
                    let mut line = [zero; SPAN];
                    unrolled!(column < Columns::length(stage) => if place.columns[column] {
                        let offset = place.corner.wrapping_add((row * width + column) * channels + channel);
                        // SAFETY: the pixel is in its map, and `check` found the map in `maps`.
                        line[column] = unsafe { load(simd, maps, offset) };
                    });
                    half[row] = Columns::to_points::<S>(stage, line);
                });
                unrolled!(column < Columns::POINTS => {
                    let mut line = [zero; SPAN];
                    unrolled!(row < SPAN => line[row] = half[row][column]);
                    let line = Four::to_points::<S>(stage, line);
                    unrolled!(row < Four::POINTS => {
                        let offset = (row * Columns::POINTS + column) * tiles.point_stride() + tile * channels;
                        // SAFETY: `check` found room for every point of every tile.
                        unsafe { store::<S>(points, offset + channel, line[row]) };
                    });
                });
            }
        }
    }

    /// Input tiles overlap, so that stage adds to `maps`. The others overwrite it.
    #[inline(always)]
    fn from_points<S: Simd>(simd: S, stage: Stage, tiles: Tiles, points: &[f32], maps: &mut [f32]) {
        Self::check(tiles, maps, points);
        let (Extent { width, channels, .. }, zero) = (tiles.map, S::f32s::splat(simd, 0.0));
        for tile in 0..tiles.count {
            let place = Self::place(stage, tiles.map, tiles.first + tile);
            for channel in (0..channels / S::f32s::LEN).map(|vector| vector * S::f32s::LEN) {
                let mut half = [[zero; SPAN]; SPAN];
                unrolled!(column < Columns::POINTS => {
                    let mut line = [zero; SPAN];
                    unrolled!(row < Four::POINTS => {
                        let offset = (row * Columns::POINTS + column) * tiles.point_stride() + tile * channels;
                        // SAFETY: `check` found every point of every tile.
                        line[row] = unsafe { load(simd, points, offset + channel) };
                    });
                    let line = Four::from_points::<S>(stage, line);
                    unrolled!(row < SPAN => half[row][column] = line[row]);
                });
                unrolled!(row < Four::length(stage) => if place.rows[row] {
                    let line = Columns::from_points::<S>(stage, half[row]);
                    unrolled!(column < Columns::length(stage) => if place.columns[column] {
                        let offset = place.corner.wrapping_add((row * width + column) * channels + channel);
                        // SAFETY: the pixel is in its map, and `check` found the map in `maps`.
                        unsafe {
                            let adds = stage == Stage::Input;
                            let value = if adds { line[column] + load(simd, maps, offset) } else { line[column] };
                            store::<S>(maps, offset, value);
                        }
                    });
                });
            }
        }
    }

    fn input_points(tiles: Tiles, input: &[f32]) -> Buffer {
        let mut points = Self::points(tiles);
        vectorized!(simd => Self::to_points(simd, Stage::Input, tiles, input, &mut points));
        points
    }

    fn points(tiles: Tiles) -> Buffer {
        Buffer::stale(Self::POINTS * tiles.point_stride())
    }

    fn filter(shape: &Convolution) -> Tiles {
        let [height, width] = shape.window;
        Tiles { map: Extent { height, width, channels: shape.input.channels * shape.outputs }, first: 0, count: 1 }
    }

    /// Runs of input and output tiles: few enough to stay in cache, and enough to repay reading the filter.
    fn runs(shape: &Convolution, input: &[f32]) -> impl Iterator<Item = (Tiles, Tiles)> {
        let total = input.len() / shape.input.values() * Self::grid(shape.input).iter().product::<usize>();
        let run = shape.outputs.clamp(32, 128);
        (0..total).step_by(run).map(move |first| {
            let tiles = Tiles { map: shape.input, first, count: run.min(total - first) };
            (tiles, Tiles { map: shape.padded_output(), ..tiles })
        })
    }

    /// At each point, multiplies the `from` tiles by that point's matrix of `filter`.
    fn mix(from: Tiles, points: &[f32], filter: &[f32], to: Tiles) -> Buffer {
        let mut mixed = Self::points(to);
        let filters = filter.chunks_exact(filter.len() / Self::POINTS);
        for (point, (mixed, filter)) in mixed.chunks_exact_mut(to.point_stride()).zip(filters).enumerate() {
            from.matrix(points, point).multiply(Matrix::new(filter, from.map.channels, to.map.channels), mixed);
        }
        mixed
    }
}

impl<Columns: Axis> Method for Winograd<Columns> {
    fn packed_length(&self, shape: &Convolution) -> usize {
        Self::POINTS * Self::filter(shape).point_stride()
    }

    fn pack(&self, shape: &Convolution, kernel: &[f32]) -> Buffer {
        let mut packed = Self::points(Self::filter(shape));
        vectorized!(simd => Self::to_points(simd, Stage::Filter, Self::filter(shape), kernel, &mut packed));
        packed
    }

    fn pack_transposed(&self, shape: &Convolution, kernel: &[f32]) -> Buffer {
        self.pack(shape, &transpose_padded(kernel, shape.input.channels, shape.outputs))
    }

    fn unpack_gradient(&self, shape: &Convolution, packed: &[f32]) -> Buffer {
        let mut kernel = Buffer::zeros(Self::filter(shape).map.values());
        vectorized!(simd => Self::from_points(simd, Stage::Filter, Self::filter(shape), packed, &mut kernel));
        kernel
    }

    fn forward(&self, shape: &Convolution, packed: &[f32], input: &[f32], output: &mut [f32]) {
        for (inputs, outputs) in Self::runs(shape, input) {
            let mixed = Self::mix(inputs, &Self::input_points(inputs, input), packed, outputs);
            vectorized!(simd => Self::from_points(simd, Stage::Output, outputs, &mixed, output));
        }
    }

    fn backward(
        &self,
        shape: &Convolution,
        input: &[f32],
        gradient: &[f32],
        packed_gradient: &mut [f32],
        mut input_gradient: Option<InputGradient>,
    ) {
        if let Some(target) = &mut input_gradient {
            target.values.fill(0.0);
        }
        for (inputs, outputs) in Self::runs(shape, input) {
            let mut slopes = Self::points(outputs);
            vectorized!(simd => Self::to_points(simd, Stage::Output, outputs, gradient, &mut slopes));
            let points = Self::input_points(inputs, input);
            for (point, sums) in packed_gradient.chunks_exact_mut(Self::filter(shape).point_stride()).enumerate() {
                inputs.matrix(&points, point).transposed().add_product(outputs.matrix(&slopes, point), sums);
            }
            drop(points);
            if let Some(InputGradient { transposed, values }) = &mut input_gradient {
                let mixed = Self::mix(outputs, &slopes, transposed, inputs);
                vectorized!(simd => Self::from_points(simd, Stage::Input, inputs, &mixed, values));
            }
        }
    }
}
