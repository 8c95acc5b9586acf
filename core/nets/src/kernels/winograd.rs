//! Convolution three rows tall as one small matrix product per Winograd point, with a quarter of the multiplications.
//! The backward pass is the forward pass transposed, so one transform of the output's gradient serves both gradients.

use std::marker::PhantomData;

use fearless_simd::prelude::*;

use super::axis::{Axis, Four, SPAN, Stage};
use super::buffer::Buffer;
use super::convolution::{Convolution, InputGradient, Method};
use super::lanes::{LANES, load, store, vectorized};
use super::matrix::{Matrix, Right, panels, transposed_panels};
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

    fn right(self, points: &[f32], point: usize) -> Right<'_> {
        Right::new(&points[point * self.point_stride()..], self.count, self.map.channels)
    }

    fn matrix(self, points: &[f32], point: usize) -> Matrix<'_> {
        Matrix::new(&points[point * self.point_stride()..], self.count, self.map.channels)
    }
}

/// Where one vector of a tile's channels lies, and which of the tile's rows and columns are in the map.
struct Place {
    /// The offset of the first pixel, which may wrap below zero.
    corner: usize,
    first_point: usize,
    rows: [bool; SPAN],
    columns: [bool; SPAN],
}

impl Place {
    #[inline(always)]
    fn pixel(&self, Tiles { map, .. }: Tiles, row: usize, column: usize) -> usize {
        self.corner.wrapping_add((row * map.width + column) * map.channels)
    }

    #[inline(always)]
    fn point(&self, tiles: Tiles, point: usize) -> usize {
        self.first_point + point * tiles.point_stride()
    }
}

impl<Columns: Axis> Winograd<Columns> {
    const POINTS: usize = Four::POINTS * Columns::POINTS;

    fn grid(map: Extent) -> [usize; 2] {
        [map.height.div_ceil(Four::OUTPUTS), map.width.div_ceil(Columns::OUTPUTS)]
    }

    /// Visits each vector of each tile, after the check that the transforms' unchecked loads and stores rest on:
    /// that the maps and the points have room for every tile.
    #[inline(always)]
    fn for_each_place<S: Simd>(stage: Stage, tiles: Tiles, [maps, points]: [usize; 2], mut visit: impl FnMut(Place)) {
        let (map, [down, across]) = (tiles.map, Self::grid(tiles.map));
        let samples = (tiles.first + tiles.count).div_ceil(down * across);
        assert!(map.channels.is_multiple_of(LANES) && samples * map.values() <= maps);
        assert!(Self::POINTS * tiles.point_stride() <= points);
        for index in 0..tiles.count {
            let tile = tiles.first + index;
            let (sample, top, left) = (tile / (down * across), tile / across % down, tile % across);
            let (top, left) = (top * Four::OUTPUTS, left * Columns::OUTPUTS);
            let (top, left) = match stage {
                Stage::Input => (top.wrapping_sub(Four::LEAD), left.wrapping_sub(Columns::LEAD)),
                Stage::Filter => (0, (map.width - Columns::TAPS) / 2),
                Stage::Output => (top, left),
            };
            let pixel = (sample * map.height).wrapping_add(top).wrapping_mul(map.width).wrapping_add(left);
            let rows = std::array::from_fn(|row| top.wrapping_add(row) < map.height);
            let columns = std::array::from_fn(|column| left.wrapping_add(column) < map.width);
            for channel in (0..map.channels / S::f32s::LEN).map(|vector| vector * S::f32s::LEN) {
                let corner = pixel.wrapping_mul(map.channels).wrapping_add(channel);
                visit(Place { corner, first_point: index * map.channels + channel, rows, columns });
            }
        }
    }

    #[rustfmt::skip]
    #[inline(always)]
    fn to_points<S: Simd>(simd: S, stage: Stage, tiles: Tiles, maps: &[f32], points: &mut [f32]) {
        let zero = S::f32s::splat(simd, 0.0);
        Self::for_each_place::<S>(stage, tiles, [maps.len(), points.len()], #[inline(always)] |place| {
            let mut half = [[zero; SPAN]; SPAN];
            unrolled!(row < Four::length(stage) => if place.rows[row] {
                let mut line = [zero; SPAN];
                unrolled!(column < Columns::length(stage) => if place.columns[column] {
                    let offset = place.pixel(tiles, row, column);
                    // SAFETY: the pixel is in its map, and `for_each_place` found the map in `maps`.
                    line[column] = unsafe { load(simd, maps, offset) };
                });
                half[row] = Columns::to_points::<S>(stage, line);
            });
            unrolled!(column < Columns::POINTS => {
                let mut line = [zero; SPAN];
                unrolled!(row < SPAN => line[row] = half[row][column]);
                let line = Four::to_points::<S>(stage, line);
                unrolled!(row < Four::POINTS => {
                    let offset = place.point(tiles, row * Columns::POINTS + column);
                    // SAFETY: `for_each_place` found room for every point of every tile.
                    unsafe { store::<S>(points, offset, line[row]) };
                });
            });
        });
    }

    /// Input tiles overlap, so that stage adds to `maps`. The others overwrite it.
    #[rustfmt::skip]
    #[inline(always)]
    fn from_points<S: Simd>(simd: S, stage: Stage, tiles: Tiles, points: &[f32], maps: &mut [f32]) {
        let zero = S::f32s::splat(simd, 0.0);
        Self::for_each_place::<S>(stage, tiles, [maps.len(), points.len()], #[inline(always)] |place| {
            let mut half = [[zero; SPAN]; SPAN];
            unrolled!(column < Columns::POINTS => {
                let mut line = [zero; SPAN];
                unrolled!(row < Four::POINTS => {
                    let offset = place.point(tiles, row * Columns::POINTS + column);
                    // SAFETY: `for_each_place` found every point of every tile.
                    line[row] = unsafe { load(simd, points, offset) };
                });
                let line = Four::from_points::<S>(stage, line);
                unrolled!(row < SPAN => half[row][column] = line[row]);
            });
            unrolled!(row < Four::length(stage) => if place.rows[row] {
                let line = Columns::from_points::<S>(stage, half[row]);
                unrolled!(column < Columns::length(stage) => if place.columns[column] {
                    let offset = place.pixel(tiles, row, column);
                    // SAFETY: the pixel is in its map, and `for_each_place` found the map in `maps`.
                    unsafe {
                        let adds = stage == Stage::Input;
                        let value = if adds { line[column] + load(simd, maps, offset) } else { line[column] };
                        store::<S>(maps, offset, value);
                    }
                });
            });
        });
    }

    fn input_points(tiles: Tiles, input: &[f32]) -> Buffer {
        let mut points = Self::points(tiles);
        vectorized!(simd => Self::to_points(simd, Stage::Input, tiles, input, &mut points));
        points
    }

    fn filter_points(shape: &Convolution, taps: &[f32]) -> Buffer {
        let mut points = Self::points(Self::filter(shape));
        vectorized!(simd => Self::to_points(simd, Stage::Filter, Self::filter(shape), taps, &mut points));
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
            from.matrix(points, point).multiply(Right::panels(filter, from.map.channels, to.map.channels), mixed);
        }
        mixed
    }
}

impl<Columns: Axis> Method for Winograd<Columns> {
    fn packed_length(&self, shape: &Convolution) -> usize {
        Self::POINTS * Self::filter(shape).point_stride()
    }

    fn pack(&self, shape: &Convolution, kernel: &[f32]) -> Buffer {
        Self::filter_points(shape, &panels(kernel, shape.input.channels, shape.outputs))
    }

    fn pack_transposed(&self, shape: &Convolution, kernel: &[f32]) -> Buffer {
        Self::filter_points(shape, &transposed_panels(kernel, shape.input.channels, shape.outputs))
    }

    fn unpack_gradient(&self, shape: &Convolution, packed: Buffer) -> Buffer {
        // `Single` leaves the outer taps of a wider window alone, and they have no gradient.
        let mut kernel = Buffer::zeros(Self::filter(shape).map.values());
        vectorized!(simd => Self::from_points(simd, Stage::Filter, Self::filter(shape), &packed, &mut kernel));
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
                inputs.matrix(&points, point).transposed().add_product(outputs.right(&slopes, point), sums);
            }
            drop(points);
            if let Some(InputGradient { transposed, values }) = &mut input_gradient {
                let mixed = Self::mix(outputs, &slopes, transposed, inputs);
                vectorized!(simd => Self::from_points(simd, Stage::Input, inputs, &mixed, values));
            }
        }
    }
}
