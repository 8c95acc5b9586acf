//! The TL-PHA paper's data augmentation: SWDA (Algorithm 5) and BSDA (Algorithm 6).

use rand::RngExt;
use tlpha_csi::{
    protocol::{Augmentation, SwdaWeights},
    random::{Generator, normal},
};

/// Weights are divided by their sum, so one near zero would blow the sample up.
const SMALLEST_WEIGHT_SUM: f32 = 0.5;

/// New matrices U made from one device's `matrices`, which are aligned and in time order.
pub fn augment(kind: Augmentation, matrices: &[f32], shape: (usize, usize), random: &mut Generator) -> Vec<f32> {
    let (rows, columns) = shape;
    let matrices: Vec<&[f32]> = matrices.chunks_exact(rows * columns).collect();
    match kind {
        Augmentation::None => Vec::new(),
        Augmentation::Swda { theta, weights } => swda(&matrices, theta as usize, weights, random),
        Augmentation::Bsda { eta } => bsda(&matrices, eta as usize, rows / 2 * columns),
    }
}

/// Equation 15: each run of θ neighbours gives one randomly weighted mean.
fn swda(matrices: &[&[f32]], theta: usize, kind: SwdaWeights, random: &mut Generator) -> Vec<f32> {
    let mut made = Vec::new();
    for neighbours in matrices.windows(theta) {
        let start = made.len();
        made.resize(start + neighbours[0].len(), 0.0);
        for (matrix, weight) in neighbours.iter().zip(weights_summing_to_one(theta, kind, random)) {
            made[start..].iter_mut().zip(*matrix).for_each(|(sum, value)| *sum += weight * value);
        }
    }
    made
}

fn weights_summing_to_one(count: usize, kind: SwdaWeights, random: &mut Generator) -> Vec<f32> {
    loop {
        let draw = |_| match kind {
            SwdaWeights::Uniform => random.random(),
            SwdaWeights::Normal => normal(random),
        };
        let weights: Vec<f32> = (0..count).map(draw).collect();
        let sum: f32 = weights.iter().sum();
        if sum.abs() >= SMALLEST_WEIGHT_SUM {
            return weights.into_iter().map(|weight| weight / sum).collect();
        }
    }
}

/// Equations 19 to 21: the first of η neighbours swaps its upper half with each of the others.
fn bsda(matrices: &[&[f32]], eta: usize, upper_half: usize) -> Vec<f32> {
    let mut made = Vec::new();
    for neighbours in matrices.windows(eta) {
        for other in &neighbours[1..] {
            for (upper, lower) in [(&neighbours[0], other), (other, &neighbours[0])] {
                made.extend(upper[..upper_half].iter().chain(&lower[upper_half..]));
            }
        }
    }
    made
}

#[cfg(test)]
mod tests {
    use tlpha_csi::random::generator;

    use super::*;

    #[test]
    fn swda_weights_sum_to_one_and_only_normal_ones_go_negative() {
        // Unit vectors in turn make each new sample its own three weights.
        let matrices: Vec<f32> = (0..300).map(|n| f32::from(n % 3 == n / 3 % 3)).collect();
        for weights in [SwdaWeights::Uniform, SwdaWeights::Normal] {
            let made = augment(Augmentation::Swda { theta: 3, weights }, &matrices, (3, 1), &mut generator(1, 0));
            assert_eq!(made.len() / 3, 100 - 3 + 1);
            assert!(made.chunks(3).all(|sample| (sample.iter().sum::<f32>() - 1.0).abs() < 1e-5));
            assert!(made.iter().all(|weight| weight.abs() < 10.0));
            assert_eq!(made.iter().any(|&weight| weight < 0.0), weights == SwdaWeights::Normal);
        }
    }

    #[test]
    fn bsda_swaps_halves_and_makes_equation_21s_count() {
        let random = &mut generator(1, 0);
        let made = augment(Augmentation::Bsda { eta: 2 }, &[1., 2., 3., 4., 5., 6., 7., 8.], (2, 2), random);
        assert_eq!(made, [1., 2., 7., 8., 5., 6., 3., 4.]);
        let made = augment(Augmentation::Bsda { eta: 4 }, &[0.0; 60], (3, 2), random);
        assert_eq!(made.len() / 6, (10 - 4 + 1) * (2 * 4 - 2));
    }
}
