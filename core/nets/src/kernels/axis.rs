//! Winograd's minimal filtering along one axis (Lavin and Gray, 2016): y = Aᵀ[(G g) ⊙ (Bᵀ d)].
//!
//! `mul_add` only ever scales by a power of two here, so fusing it changes no bit.

use fearless_simd::prelude::*;

/// The most values on either side of a transform.
pub(super) const SPAN: usize = 6;

/// One of the three transforms. Gradients go back through its transpose.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// Bᵀ, from inputs to points.
    Input,
    /// G, from taps to points.
    Filter,
    /// Aᵀ, from points to outputs.
    Output,
}

pub(super) trait Axis: Sync {
    const POINTS: usize;
    const INPUTS: usize = Self::POINTS;
    const TAPS: usize = 3;
    const OUTPUTS: usize;
    /// How far a tile's first input lies before its first output.
    const LEAD: usize = (Self::INPUTS - Self::OUTPUTS) / 2;

    /// Bᵀ, G or A. Values past a side's length are ignored.
    fn to_points<S: Simd>(stage: Stage, values: [S::f32s; SPAN]) -> [S::f32s; SPAN];
    /// B, Gᵀ or Aᵀ.
    fn from_points<S: Simd>(stage: Stage, points: [S::f32s; SPAN]) -> [S::f32s; SPAN];

    /// The products that a line of `length` outputs takes.
    fn products(length: usize) -> usize {
        length.div_ceil(Self::OUTPUTS) * Self::POINTS
    }

    #[inline(always)]
    fn length(stage: Stage) -> usize {
        match stage {
            Stage::Input => Self::INPUTS,
            Stage::Filter => Self::TAPS,
            Stage::Output => Self::OUTPUTS,
        }
    }
}

/// F(4, 3) at the points 0, 1, -1, 2, -2 and ∞: four outputs from six products.
pub(super) struct Four;

impl Axis for Four {
    const POINTS: usize = 6;
    const OUTPUTS: usize = 4;

    #[inline(always)]
    fn to_points<S: Simd>(stage: Stage, [a, b, c, d, e, f]: [S::f32s; SPAN]) -> [S::f32s; SPAN] {
        // Each pair of opposite points is an even part plus and minus an odd part.
        let (first, [even, odd], [far_even, far_odd], last) = match stage {
            Stage::Input => {
                let (far_even, far_odd) = (e - c, (d - b) + (d - b));
                let near = [c.mul_add(-4.0, e), b.mul_add(-4.0, d)];
                ((a - c).mul_add(4.0, far_even), near, [far_even, far_odd], (d - b).mul_add(-4.0, f - d))
            }
            Stage::Filter => {
                let near = [(a + c) * (-1.0 / 6.0), b * (-1.0 / 6.0)];
                (a * 0.25, near, [c.mul_add(4.0, a) * (1.0 / 24.0), b * (1.0 / 12.0)], c)
            }
            Stage::Output => (a, [a + c, b + d], [c.mul_add(4.0, a), d.mul_add(8.0, b + b)], d),
        };
        [first, even + odd, even - odd, far_even + far_odd, far_even - far_odd, last]
    }

    #[inline(always)]
    fn from_points<S: Simd>(stage: Stage, [first, b, c, d, e, last]: [S::f32s; SPAN]) -> [S::f32s; SPAN] {
        let (even, odd, far_even, far_odd) = (b + c, b - c, d + e, d - e);
        match stage {
            Stage::Input => [
                first * 4.0,
                (last - odd).mul_add(4.0, far_odd * -2.0),
                (first + even).mul_add(-4.0, -(first + far_even)),
                last.mul_add(-4.0, far_odd.mul_add(2.0, odd - last)),
                first + even + far_even,
                last,
            ],
            Stage::Filter => {
                let top = first * 0.25 + even.mul_add(-4.0, far_even) * (1.0 / 24.0);
                let middle = odd.mul_add(-2.0, far_odd) * (1.0 / 12.0);
                [top, middle, (far_even - even) * (1.0 / 6.0) + last, last, last, last]
            }
            Stage::Output => [
                first + even + far_even,
                far_odd.mul_add(2.0, odd),
                far_even.mul_add(4.0, even),
                far_odd.mul_add(8.0, odd) + last,
                last,
                last,
            ],
        }
    }
}

/// F(3, 3) at the points 0, 1, -1, 2 and ∞: three outputs from five products. Three antennas make such widths.
pub(super) struct Three;

impl Axis for Three {
    const POINTS: usize = 5;
    const OUTPUTS: usize = 3;

    #[inline(always)]
    fn to_points<S: Simd>(stage: Stage, [a, b, c, d, e, _]: [S::f32s; SPAN]) -> [S::f32s; SPAN] {
        match stage {
            Stage::Input => {
                let (odd, upper) = (d - b, d - c);
                let (first, last) = ((a - c).mul_add(2.0, odd), odd.mul_add(-2.0, e - c));
                [first, b.mul_add(-2.0, upper), (b - c).mul_add(2.0, upper), odd, last, last]
            }
            Stage::Filter => {
                let far = c.mul_add(4.0, b.mul_add(2.0, a)) * (1.0 / 6.0);
                [a * 0.5, (a + c + b) * -0.5, (a + c - b) * (-1.0 / 6.0), far, c, c]
            }
            Stage::Output => [a, a + c + b, a + c - b, c.mul_add(4.0, b.mul_add(2.0, a)), c, c],
        }
    }

    #[inline(always)]
    fn from_points<S: Simd>(stage: Stage, [first, b, c, far, last, _]: [S::f32s; SPAN]) -> [S::f32s; SPAN] {
        match stage {
            Stage::Input => {
                let (odd, upper) = (last.mul_add(-2.0, first + far), b + c);
                let middle = (first + c).mul_add(-2.0, -(upper + last));
                [first + first, (c - b).mul_add(2.0, -odd), middle, odd + upper, last, last]
            }
            Stage::Filter => {
                let (b, c, far) = (b * -0.5, c * (-1.0 / 6.0), far * (1.0 / 6.0));
                [first * 0.5 + b + c + far, far.mul_add(2.0, b - c), far.mul_add(4.0, b + c) + last, last, last, last]
            }
            Stage::Output => {
                [first + (b + c) + far, far.mul_add(2.0, b - c), far.mul_add(4.0, b + c) + last, last, last, last]
            }
        }
    }
}

/// An axis just two long: both outputs from three products, as the padding needs none.
pub(super) struct Pair;

impl Axis for Pair {
    const POINTS: usize = 3;
    const INPUTS: usize = 2;
    const OUTPUTS: usize = 2;

    #[inline(always)]
    fn to_points<S: Simd>(stage: Stage, [a, b, c, ..]: [S::f32s; SPAN]) -> [S::f32s; SPAN] {
        match stage {
            Stage::Input => [a + b, b, a, a, a, a],
            Stage::Filter => [b, c - b, a - b, a, a, a],
            Stage::Output => [a + b, a, b, a, a, a],
        }
    }

    #[inline(always)]
    fn from_points<S: Simd>(stage: Stage, [a, b, c, ..]: [S::f32s; SPAN]) -> [S::f32s; SPAN] {
        match stage {
            Stage::Input => [a + c, a + b, a, a, a, a],
            Stage::Filter => [c, a - b - c, b, a, a, a],
            Stage::Output => [a + b, a + c, a, a, a, a],
        }
    }
}

/// An axis one long, where only the middle tap counts.
pub(super) struct Single;

impl Axis for Single {
    const POINTS: usize = 1;
    const TAPS: usize = 1;
    const OUTPUTS: usize = 1;

    #[inline(always)]
    fn to_points<S: Simd>(_: Stage, values: [S::f32s; SPAN]) -> [S::f32s; SPAN] {
        values
    }

    #[inline(always)]
    fn from_points<S: Simd>(_: Stage, points: [S::f32s; SPAN]) -> [S::f32s; SPAN] {
        points
    }
}
