//! A support vector machine with a Gaussian kernel, trained by linfa.

use linfa::{DatasetBase, traits::Fit};
use ndarray::{Array1, Array2};
use tlpha_nets::{Dataset, Weights};

use super::Shape;
use crate::{AuthError, authenticator::take_rows};

/// The solver holds the kernel of every pair, so it gets an even share of a larger set.
const MOST_SAMPLES: usize = 2000;

#[derive(Clone)]
pub struct Svm {
    /// Rows of a signed weight and a support vector.
    support: Vec<f32>,
    offset: f32,
    inputs: usize,
}

impl Svm {
    /// The inputs must be standardised, since the kernel's width is their number.
    pub fn fit(dataset: &Dataset, shape: Shape) -> Result<Self, AuthError> {
        let inputs = shape.inputs();
        let chosen: Vec<usize> = (0..2)
            .flat_map(|class| {
                let members: Vec<usize> = (0..dataset.labels.len()).filter(|&at| dataset.labels[at] == class).collect();
                let step = (2 * members.len()).div_ceil(MOST_SAMPLES).max(1);
                members.into_iter().step_by(step)
            })
            .collect();
        let records =
            Array2::from_shape_fn((chosen.len(), inputs), |(row, at)| dataset.inputs[chosen[row] * inputs + at]);
        let targets: Array1<bool> = chosen.iter().map(|&at| dataset.labels[at] == 0).collect();
        let parameters = linfa_svm::Svm::<f32, bool>::params().gaussian_kernel(inputs as f32).eps(1e-3);
        let solved =
            parameters.fit(&DatasetBase::new(records.view(), targets.view())).map_err(AuthError::cannot_fit)?;
        let rows = solved.alpha.iter().zip(records.rows()).filter(|(weight, _)| **weight != 0.0);
        let support = rows.flat_map(|(&weight, row)| [weight].into_iter().chain(row.to_vec())).collect();
        Ok(Self { support, offset: solved.rho, inputs })
    }

    pub fn logits(&self, input: &[f32]) -> Vec<f32> {
        let vote = |row: &[f32]| {
            let distance: f32 = row[1..].iter().zip(input).map(|(a, b)| (a - b).powi(2)).sum();
            row[0] * (-distance / self.inputs as f32).exp()
        };
        vec![self.support.chunks_exact(self.inputs + 1).map(vote).sum(), self.offset]
    }

    pub fn store(&self) -> Weights {
        let support = (vec![self.support.len() / (self.inputs + 1), self.inputs + 1], self.support.clone());
        [("support".into(), support), ("offset".into(), (vec![1, 1], vec![self.offset]))].into()
    }

    pub fn load(arrays: &mut Weights, shape: Shape) -> Result<Self, AuthError> {
        let inputs = shape.inputs();
        Ok(Self {
            support: take_rows(arrays, "support", inputs + 1)?,
            offset: take_rows(arrays, "offset", 1)?[0],
            inputs,
        })
    }
}
