//! Covariances and their inverses over the grid, and the search for the delay at which a shape fits one best.

use std::f32::consts::{PI, TAU};

use nalgebra::DMatrix;
use num_complex::Complex64;
use serde::{Deserialize, Serialize};
use tlpha_csi::{
    Complex32,
    random::{Generator, complex_normal},
};

use crate::grid::{Grid, MAX_CELLS, Shape, delayed, narrow, ramp, widen};

/// How far past its theoretical edge the strongest mode of pure noise may lie.
const NOISE_EDGE_ROOM: f32 = 1.1;

/// The upper triangle, by rows. Entry `lag` of row `i` is at column `i + lag`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hermitian(Vec<Vec<Complex32>>);

/// The value of xᴴAx at its lowest over all delays of x, and the phase slope that gives it.
pub struct Fit {
    pub value: f32,
    pub slope: f32,
}

impl Hermitian {
    pub fn from_fn(cells: usize, entry: impl Fn(usize, usize) -> Complex32) -> Self {
        Self((0..cells).map(|row| (0..cells - row).map(|lag| entry(row, lag)).collect()).collect())
    }

    pub fn zero(cells: usize) -> Self {
        Self::from_fn(cells, |_, _| Complex32::ZERO)
    }

    /// The mean of x xᴴ.
    pub fn covariance<'a>(cells: usize, shapes: impl Iterator<Item = &'a Shape>) -> Self {
        let (mut sum, mut count) = (Self::zero(cells), 0.0f32);
        for shape in shapes {
            count += 1.0;
            for (at, row) in sum.0.iter_mut().enumerate() {
                let first = shape[at];
                row.iter_mut().zip(&shape[at..]).for_each(|(entry, second)| *entry += first * second.conj());
            }
        }
        sum.scaled(count.max(1.0).recip())
    }

    /// Fits best at the delay where a shape is most like this one.
    pub fn matched_filter(shape: &Shape) -> Self {
        Self::covariance(shape.len(), [shape].into_iter()).scaled(-1.0)
    }

    pub fn is_valid(&self, cells: usize) -> bool {
        self.0.iter().map(Vec::len).eq((1..=cells).rev()) && self.entries().all(|entry| entry.norm_sqr() < 1e16)
    }

    fn entries(&self) -> impl Iterator<Item = &Complex32> {
        self.0.iter().flatten()
    }

    pub fn add(&mut self, other: &Self, weight: f32) {
        self.0.iter_mut().flatten().zip(other.entries()).for_each(|(entry, more)| *entry += more * weight);
    }

    pub fn scaled(&self, factor: f32) -> Self {
        Self::from_fn(self.0.len(), |row, lag| self.0[row][lag] * factor)
    }

    /// The covariance of the same shapes, each delayed by `slope`.
    pub fn delayed(&self, slope: f32) -> Self {
        let turns: Vec<Complex32> = ramp(-slope).take(self.0.len()).collect();
        Self::from_fn(self.0.len(), |row, lag| self.0[row][lag] * turns[lag])
    }

    /// The covariance of the same shapes after further scattering, over about 1/bandwidth of delay. The radio's own
    /// filter is kept, so this describes other senders that the same receiver might hear.
    pub fn blurred(&self) -> Self {
        let cells = self.0.len();
        Self::from_fn(cells, |row, lag| self.0[row][lag] * (-0.5 * (PI * lag as f32 / cells as f32).powi(2)).exp())
    }

    /// A short summary, near for covariances that are near: the diagonal and the middle row.
    pub fn signature(&self) -> Vec<Complex32> {
        self.0.iter().map(|row| row[0]).chain(self.0[self.0.len() / 2].iter().copied()).collect()
    }

    pub fn fit(&self, grid: &Grid, shape: &[Complex32]) -> Fit {
        let mut sums = [Complex32::ZERO; MAX_CELLS];
        for &at in &grid.occupied {
            let first = shape[at].conj();
            for ((sum, entry), second) in sums.iter_mut().zip(&self.0[at]).zip(&shape[at..]) {
                *sum += first * (entry * second);
            }
        }
        lowest(grid, &sums[..grid.cells()])
    }

    pub fn align(&self, grid: &Grid, shape: &[Complex32]) -> Shape {
        delayed(shape, self.fit(grid, shape).slope)
    }

    /// The one delay that best fits all the shapes behind a covariance.
    pub fn common_slope(&self, grid: &Grid, covariance: &Self) -> f32 {
        let mut sums = vec![Complex32::ZERO; grid.cells()];
        for (row, other) in self.0.iter().zip(&covariance.0) {
            sums.iter_mut().zip(row.iter().zip(other)).for_each(|(sum, (entry, other))| *sum += entry * other.conj());
        }
        lowest(grid, &sums).slope
    }

    fn dense(&self, grid: &Grid) -> DMatrix<Complex64> {
        let size = grid.occupied.len();
        DMatrix::from_fn(size, size, |row, column| match (grid.occupied[row], grid.occupied[column]) {
            (row, column) if row == column => f64::from(self.0[row][0].re).into(),
            (row, column) if row < column => widen(self.0[row][column - row]),
            (row, column) => widen(self.0[column][row - column]).conj(),
        })
    }

    pub fn modes(&self, grid: &Grid) -> Modes {
        let size = grid.occupied.len();
        // Adding the identity keeps the vectors, and spares the iteration eigenvalues at zero.
        let eigen = (self.dense(grid) + DMatrix::identity(size, size)).symmetric_eigen();
        let mode = |number: usize| {
            let mut vector = vec![Complex32::ZERO; grid.cells()];
            let column = eigen.eigenvectors.column(number);
            grid.occupied.iter().zip(&column).for_each(|(&cell, &value)| vector[cell] = narrow(value));
            Mode { power: ((eigen.eigenvalues[number] - 1.0) * size as f64).max(0.0) as f32, vector }
        };
        let mut modes: Vec<Mode> = (0..size).map(mode).collect();
        modes.sort_by(|a, b| b.power.total_cmp(&a.power));
        Modes(modes)
    }
}

pub struct Mode {
    /// The eigenvalue, on the scale where the modes of unit shapes average 1.
    pub power: f32,
    pub vector: Shape,
}

/// A covariance's eigenvectors, strongest first.
pub struct Modes(pub Vec<Mode>);

impl Modes {
    /// Gives all but the first `kept` modes their mean power: the weak ones only tell how strong the noise is.
    pub fn levelled(mut self, kept: usize) -> Self {
        if let Some(rest) = self.0.get_mut(kept..) {
            let mean = rest.iter().map(|mode| mode.power).sum::<f32>() / rest.len() as f32;
            rest.iter_mut().for_each(|mode| mode.power = mean);
        }
        self
    }

    /// The inverse after `floor` is added to every power, scaled to determinant 1. So log(xᴴAx) is the negative
    /// log-likelihood per dimension of x's direction, under an angular Gaussian, up to a constant.
    pub fn precision(&self, floor: f32) -> Hermitian {
        let mean_log = self.0.iter().map(|mode| (mode.power + floor).ln()).sum::<f32>() / self.0.len() as f32;
        self.weighted(|power| mean_log.exp() / (power + floor))
    }

    /// Levels the modes that noise alone explains. Estimated from `shapes` shapes, the powers of pure noise spread up to
    /// the edge of the Marchenko-Pastur law, and a profile that kept them would favour its own frames' noise.
    pub fn denoised(self, shapes: f32) -> Self {
        let edge = NOISE_EDGE_ROOM * (1.0 + (self.0.len() as f32 / shapes).sqrt()).powi(2);
        let is_noise = |&first: &usize| {
            let rest = &self.0[first..];
            rest[0].power * rest.len() as f32 <= edge * rest.iter().map(|mode| mode.power).sum::<f32>()
        };
        let kept = (1..self.0.len()).find(is_noise).unwrap_or(1);
        self.levelled(kept)
    }

    /// A random shape with this covariance.
    pub fn draw(&self, random: &mut Generator) -> Shape {
        let mut shape = vec![Complex32::ZERO; self.0[0].vector.len()];
        for Mode { power, vector } in &self.0 {
            let gain = complex_normal(random) * power.sqrt();
            shape.iter_mut().zip(vector).for_each(|(sum, value)| *sum += gain * value);
        }
        let norm = shape.iter().map(Complex32::norm_sqr).sum::<f32>().sqrt().max(1e-12);
        shape.iter().map(|value| value / norm).collect()
    }

    /// How many equally noisy shapes these are worth, judged by what lies past the first `kept` modes. A chain in a
    /// fade is noisier than the rest, and then fewer shapes make up most of the noise.
    pub fn effective_count<'a>(&self, shapes: impl Iterator<Item = &'a Shape>, kept: usize) -> f32 {
        let (mut sum, mut squares) = (0.0, 0.0);
        for shape in shapes {
            let along = |mode: &Mode| mode.vector.iter().zip(shape).map(|(a, b)| a.conj() * b).sum::<Complex32>();
            let weak = &self.0[kept.min(self.0.len() - 1)..];
            let noise = weak.iter().map(|mode| along(mode).norm_sqr()).sum::<f32>() + 1e-12;
            (sum, squares) = (sum + noise, squares + noise * noise);
        }
        (sum * sum / squares).max(1.0)
    }

    pub fn matrix(&self) -> Hermitian {
        self.weighted(|power| power / self.0.len() as f32)
    }

    fn weighted(&self, weight: impl Fn(f32) -> f32) -> Hermitian {
        let mut sum = Hermitian::zero(self.0[0].vector.len());
        for Mode { power, vector } in &self.0 {
            let weight = weight(*power);
            for (at, row) in sum.0.iter_mut().enumerate() {
                let first = vector[at] * weight;
                row.iter_mut().zip(&vector[at..]).for_each(|(entry, second)| *entry += first * second.conj());
            }
        }
        sum
    }
}

/// Minimises sums[0] + 2 Re Σ sums[lag] e^(j lag slope): one FFT over all slopes, then Newton's method.
fn lowest(grid: &Grid, sums: &[Complex32]) -> Fit {
    let bins = grid.to_delay.len();
    let mut buffer = vec![Complex32::ZERO; bins + grid.to_delay.get_inplace_scratch_len()];
    let (values, scratch) = buffer.split_at_mut(bins);
    values[1..sums.len()].copy_from_slice(&sums[1..]);
    grid.to_delay.process_with_scratch(values, scratch);
    let least = values.iter().fold(f32::INFINITY, |least, value| if value.re < least { value.re } else { least });
    let bin_width = TAU / bins as f32;
    let mut slope = values.iter().position(|value| value.re == least).unwrap_or(0) as f32 * bin_width;
    let mut value = least;
    for _ in 0..2 {
        let (mut level, mut descent, mut curvature) = (0.0, 0.0, 0.0);
        for (lag, (sum, turn)) in sums.iter().zip(ramp(slope)).enumerate().skip(1) {
            let (term, lag) = (sum * turn, lag as f32);
            level += term.re;
            descent += lag * term.im;
            curvature -= lag * lag * term.re;
        }
        let step = if curvature > 0.0 { (descent / curvature).clamp(-bin_width, bin_width) } else { 0.0 };
        value = level - descent * step + 0.5 * curvature * step * step;
        slope += step;
    }
    Fit { value: sums[0].re + 2.0 * value, slope }
}

#[cfg(test)]
mod tests {
    use tlpha_csi::{
        Layout,
        random::{complex_normal, generator},
    };

    use super::*;

    #[test]
    fn the_search_finds_the_least_of_the_true_inverse_form() {
        for seed in 0..40 {
            let subcarriers: Vec<i16> = (-(seed as i16 % 30) - 2..=5).filter(|&index| index != 0).collect();
            let grid = Grid::new(&Layout::new(subcarriers.clone(), None, 1, 1).unwrap());
            let random = &mut generator(seed, 0);
            let mut draw = || grid.shape(&subcarriers.iter().map(|_| complex_normal(random)).collect::<Vec<_>>()).0;
            let shapes: Vec<Shape> = (0..=seed % 7).map(|_| draw()).collect();
            let covariance = Hermitian::covariance(grid.cells(), shapes.iter());
            let size = subcarriers.len();
            let floored = covariance.dense(&grid) + DMatrix::identity(size, size).scale(0.1 / size as f64);
            let inverse =
                floored.clone().try_inverse().unwrap().scale(floored.determinant().re.powf(1.0 / size as f64));
            let precision = covariance.modes(&grid).precision(0.1);
            assert!((precision.dense(&grid) - &inverse).norm() < 1e-3 * inverse.norm(), "seed {seed}");

            let probe = delayed(&shapes[0], seed as f32);
            let column = DMatrix::from_fn(size, 1, |row, _| widen(shapes[0][grid.occupied[row]]));
            let undelayed = (column.adjoint() * &inverse * column)[0].re as f32;
            let found = precision.fit(&grid, &probe).value;
            assert!((0.9 * undelayed..1.01 * undelayed).contains(&found), "seed {seed}: {found}, {undelayed}");
        }
    }
}
