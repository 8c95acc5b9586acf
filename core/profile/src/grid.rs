//! Brings the chains of any layout onto one small, evenly spaced grid of frequencies.

use num_complex::Complex64;
use tlpha_csi::{Complex32, Layout};
use tlpha_fft::Fft;

/// More subcarriers are averaged into this many cells, which still resolves 64 paths.
pub const MAX_CELLS: usize = 64;
/// Delays tried per 1/bandwidth, before the best is refined.
const OVERSAMPLING: usize = 8;

/// One chain on the grid, with unit norm. Cells without a subcarrier are zero, and so is all of a dead chain.
pub type Shape = Vec<Complex32>;

#[derive(Clone)]
pub struct Grid {
    /// Each subcarrier's distance from the lowest, in the largest unit that keeps them whole.
    offsets: Vec<usize>,
    /// The commonest distance between neighbours.
    step: usize,
    cell_width: usize,
    /// Makes noise equally strong in every cell.
    cell_weights: Vec<f64>,
    /// The cells that hold a subcarrier.
    pub occupied: Vec<usize>,
    pub to_delay: Fft,
}

impl Grid {
    pub fn new(layout: &Layout) -> Self {
        let lowest = layout.subcarriers()[0];
        let mut offsets: Vec<usize> = layout.subcarriers().iter().map(|index| index.abs_diff(lowest).into()).collect();
        let unit = offsets.iter().fold(0, |unit, &offset| common_divisor(unit, offset)).max(1);
        offsets.iter_mut().for_each(|offset| *offset /= unit);
        let mut steps: Vec<usize> = offsets.windows(2).map(|pair| pair[1] - pair[0]).collect();
        steps.sort_unstable();
        let step = steps.chunk_by(|a, b| a == b).rev().max_by_key(|run| run.len()).map_or(1, |run| run[0]);
        let span = offsets[offsets.len() - 1] + 1;
        let cell_width = span.div_ceil(MAX_CELLS);
        let mut counts = vec![0.0f64; span.div_ceil(cell_width)];
        offsets.iter().for_each(|offset| counts[offset / cell_width] += 1.0);
        Self {
            offsets,
            step,
            cell_width,
            cell_weights: counts.iter().map(|count| count.max(1.0).sqrt().recip()).collect(),
            occupied: (0..counts.len()).filter(|&cell| counts[cell] > 0.0).collect(),
            to_delay: tlpha_fft::inverse((OVERSAMPLING * counts.len()).next_power_of_two()),
        }
    }

    pub fn cells(&self) -> usize {
        self.cell_weights.len()
    }

    /// Removes the chain's gain and mean delay, and returns its norm too. In f64, since values may have any size.
    pub fn shape(&self, chain: &[Complex32]) -> (Shape, f64) {
        let neighbours = chain.windows(2).zip(self.offsets.windows(2)).filter(|(_, at)| at[1] - at[0] == self.step);
        let slope: Complex64 = neighbours.map(|(pair, _)| widen(pair[0]) * widen(pair[1]).conj()).sum();
        let step = Complex64::cis(slope.arg() / self.step as f64);
        let mut sums = [Complex64::ZERO; MAX_CELLS];
        let (mut turn, mut reached) = (Complex64::ONE, 0);
        for (&offset, &value) in self.offsets.iter().zip(chain) {
            (reached..offset).for_each(|_| turn *= step);
            reached = offset;
            let cell = offset / self.cell_width;
            sums[cell] += widen(value) * turn * self.cell_weights[cell];
        }
        let sums = &sums[..self.cells()];
        let norm = sums.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
        let scale = if norm > 0.0 { norm.recip() } else { 0.0 };
        (sums.iter().map(|&sum| narrow(sum * scale)).collect(), norm)
    }
}

/// 1, e^(j slope), e^(2j slope) and so on: what a delay multiplies the cells by.
pub fn ramp(slope: f32) -> impl Iterator<Item = Complex32> {
    let step = Complex32::cis(slope);
    std::iter::successors(Some(Complex32::ONE), move |turn| Some(turn * step))
}

pub fn delayed(shape: &[Complex32], slope: f32) -> Shape {
    shape.iter().zip(ramp(slope)).map(|(value, turn)| value * turn).collect()
}

pub fn widen(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}

pub fn narrow(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}

fn common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
