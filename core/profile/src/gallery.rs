//! Frames in whitened form, and the distances between them.

use serde::{Deserialize, Serialize};
use tlpha_csi::Complex32;

/// Whitened coordinates kept per chain.
pub const MODES: usize = 16;
/// Added to each chain's distance before averaging, so that matching one antenna exactly is not enough.
const CHAIN_FLOOR: f32 = 0.05;
/// Below this a distance is rounding error.
const LEAST_DISTANCE: f32 = 1e-5;

#[derive(Clone, Serialize, Deserialize)]
pub struct Chain {
    /// The whitened shape, with unit norm. Split so that products vectorise.
    re: [f32; MODES],
    im: [f32; MODES],
    /// The chain's amplitude. The squares sum to 1 over a frame.
    level: f32,
}

impl Chain {
    pub fn new(coordinates: impl Iterator<Item = Complex32>, level: f32) -> Self {
        let mut chain = Self { re: [0.0; MODES], im: [0.0; MODES], level };
        for (at, value) in coordinates.enumerate() {
            (chain.re[at], chain.im[at]) = (value.re, value.im);
        }
        let scale = chain.product(&chain).re.sqrt().max(1e-12).recip();
        chain.re.iter_mut().chain(&mut chain.im).for_each(|value| *value *= scale);
        chain
    }

    fn product(&self, other: &Self) -> Complex32 {
        let (mut re, mut im) = ([0.0f32; 4], [0.0f32; 4]);
        for block in 0..MODES / 4 {
            for lane in 0..4 {
                let at = 4 * block + lane;
                re[lane] += self.re[at] * other.re[at] + self.im[at] * other.im[at];
                im[lane] += self.im[at] * other.re[at] - self.re[at] * other.im[at];
            }
        }
        Complex32::new(re.iter().sum(), im.iter().sum())
    }
}

/// What is remembered of one frame.
#[derive(Clone, Serialize, Deserialize)]
pub struct Template(pub Vec<Chain>);

/// How the chains of two frames are compared with one another.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Balance {
    Levels,
    LevelsAndPhases,
}

impl Template {
    pub fn is_valid(&self, chains: usize) -> bool {
        let bounded = |chain: &Chain| chain.re.iter().chain(&chain.im).chain([&chain.level]).all(|it| it.abs() < 2.0);
        self.0.len() == chains && self.0.iter().all(bounded)
    }

    /// The share of each chain's whitened energy that the other frame leaves unexplained, from 0 to 1.
    /// The mean is geometric, so one chain that fades or is misaligned does not outweigh the rest.
    pub fn distance(&self, other: &Self) -> f32 {
        let unexplained = |(a, b): (&Chain, &Chain)| (1.0 - a.product(b).norm_sqr()).max(0.0) + CHAIN_FLOOR;
        let product: f32 = self.0.iter().zip(&other.0).map(unexplained).product();
        let mean = if self.0.len() == 1 { product } else { product.powf((self.0.len() as f32).recip()) };
        (mean - CHAIN_FLOOR).max(LEAST_DISTANCE)
    }

    /// The same for the pattern over the antennas.
    pub fn balance_distance(&self, other: &Self, balance: Balance) -> f32 {
        let turn = |a: &Chain, b: &Chain| match balance {
            Balance::Levels => Complex32::ONE,
            Balance::LevelsAndPhases => {
                let product = a.product(b);
                product / product.norm_sqr().sqrt().max(1e-12)
            }
        };
        let overlap: Complex32 = self.0.iter().zip(&other.0).map(|(a, b)| turn(a, b) * (a.level * b.level)).sum();
        (1.0 - overlap.norm_sqr()).max(LEAST_DISTANCE)
    }

    /// The position of the nearest, and the log of its distance, which is 0 in an empty gallery.
    pub fn nearest(&self, gallery: &[Self]) -> (usize, f32) {
        let distances = gallery.iter().map(|other| self.distance(other)).enumerate();
        let (position, least) = distances.fold((0, 1.0), |best, next| if next.1 < best.1 { next } else { best });
        (position, least.ln())
    }

    pub fn nearest_balance(&self, gallery: &[Self], balance: Balance) -> f32 {
        gallery.iter().map(|other| self.balance_distance(other, balance)).fold(1.0, f32::min)
    }
}

/// Splits frames into groups that no chain of near neighbours joins, largest first. "Near" is a third of the way,
/// in the logarithm, from unrelated to the usual distance between neighbours, so it needs no scale of its own.
pub fn groups(templates: &[Template]) -> Vec<Vec<usize>> {
    let distances: Vec<Vec<f32>> =
        templates.iter().map(|a| templates.iter().map(|b| a.distance(b)).collect()).collect();
    let nearest = |(at, row): (usize, &Vec<f32>)| row[..at].iter().chain(&row[at + 1..]).copied().fold(1.0, f32::min);
    let near = crate::quantile(distances.iter().enumerate().map(nearest), 0.5).cbrt();
    let mut left: Vec<usize> = (0..templates.len()).collect();
    let mut groups = Vec::new();
    while let Some(first) = left.pop() {
        let (mut group, mut visited) = (vec![first], 0);
        while let Some(&member) = group.get(visited) {
            group.extend(left.extract_if(.., |other| distances[member][*other] <= near));
            visited += 1;
        }
        groups.push(group);
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups
}
