//! One Gaussian mixture for each class, trained by linfa, after a projection to a few dimensions.

use linfa::{DatasetBase, traits::Fit};
use linfa_clustering::GaussianMixtureModel;
use linfa_linalg::{cholesky::Cholesky, qr::QRInto};
use ndarray::{Array2, ArrayView2, Axis};
use tlpha_csi::random::{generator, normal};
use tlpha_nets::{Dataset, Weights};

use super::Shape;
use crate::{AuthError, authenticator::take_rows};

const MOST_COMPONENTS: usize = 3;
/// A component needs this many samples for each dimension.
const SAMPLES_PER_DIMENSION: usize = 5;
/// Added to each variance. The projected inputs have unit variance.
const REGULARISATION: f64 = 1e-3;
/// Far from every class the widest would win. With a floor they tie, and a tie is a refusal.
const LEAST_LOGIT: f32 = -100.0;
const POWER_ITERATIONS: usize = 20;

#[derive(Clone, Copy)]
pub enum Projection {
    /// The mean of each column: for a 2D-MV, one distance and one correlation.
    ColumnMeans,
    /// The leading eigenvectors of the covariance.
    Pca(usize),
    /// The Karhunen-Loève transform: those of the autocorrelation, with the mean left in.
    Klt(usize),
}

#[derive(Clone)]
pub struct Mixtures {
    shape: Shape,
    /// One row for each dimension.
    basis: Vec<f32>,
    /// Rows of a class, a log weight, a mean, and the rows of the precision's upper Cholesky factor.
    components: Vec<f32>,
}

impl Mixtures {
    pub fn fit(dataset: &Dataset, shape: Shape, projection: Projection, seed: u64) -> Result<Self, AuthError> {
        let inputs = ArrayView2::from_shape((dataset.labels.len(), shape.inputs()), &dataset.inputs);
        let inputs = inputs.expect("a dataset has one input for each label").mapv(f64::from);
        let basis = basis(&inputs, shape, projection, seed)?;
        let basis = &basis / &inputs.dot(&basis).std_axis(Axis(0), 0.0).mapv(|spread| spread.max(1e-9));
        let projected = inputs.dot(&basis);
        let mut components = Vec::new();
        for class in 0..shape.classes as u32 {
            let members: Vec<usize> = (0..dataset.labels.len()).filter(|&at| dataset.labels[at] == class).collect();
            let mixture = fit_mixture(projected.select(Axis(0), &members))?;
            for ((weight, mean), precision) in
                mixture.weights().iter().zip(mixture.means().rows()).zip(mixture.precisions().outer_iter())
            {
                let factor = precision.cholesky().map_err(AuthError::cannot_fit)?;
                let head = [f64::from(class), weight.ln() + factor.diag().mapv(f64::ln).sum()];
                let values = head.into_iter().chain(mean.iter().chain(factor.t()).copied());
                components.extend(values.map(|value| value as f32));
            }
        }
        Ok(Self { shape, basis: basis.t().iter().map(|&value| value as f32).collect(), components })
    }

    /// Log likelihoods, less a constant.
    pub fn logits(&self, input: &[f32]) -> Vec<f32> {
        let point: Vec<f32> = self.basis.chunks_exact(input.len()).map(|axis| dot(axis, input)).collect();
        let mut logits = vec![LEAST_LOGIT; self.shape.classes];
        for component in self.components.chunks_exact(component_length(point.len())) {
            let (mean, factor) = component[2..].split_at(point.len());
            let offset: Vec<f32> = point.iter().zip(mean).map(|(value, mean)| value - mean).collect();
            let distance: f32 = factor.chunks_exact(point.len()).map(|row| dot(row, &offset).powi(2)).sum();
            if let Some(sum) = logits.get_mut(component[0] as usize) {
                let term = component[1] - distance / 2.0;
                *sum = sum.max(term) + (-(*sum - term).abs()).exp().ln_1p();
            }
        }
        logits
    }

    pub fn store(&self) -> Weights {
        let rows = |values: &Vec<f32>, length: usize| (vec![values.len() / length, length], values.clone());
        let components = rows(&self.components, component_length(self.basis.len() / self.shape.inputs()));
        [("basis".into(), rows(&self.basis, self.shape.inputs())), ("components".into(), components)].into()
    }

    pub fn load(arrays: &mut Weights, shape: Shape) -> Result<Self, AuthError> {
        let basis = take_rows(arrays, "basis", shape.inputs())?;
        let components = take_rows(arrays, "components", component_length(basis.len() / shape.inputs()))?;
        Ok(Self { shape, basis, components })
    }
}

fn component_length(dimensions: usize) -> usize {
    dimensions.saturating_mul(dimensions + 1).saturating_add(2)
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// One column for each dimension. Power iteration spares forming a matrix of inputs x inputs.
fn basis(inputs: &Array2<f64>, shape: Shape, projection: Projection, seed: u64) -> Result<Array2<f64>, AuthError> {
    let (dimensions, data) = match projection {
        Projection::ColumnMeans => {
            let pick = |(input, column)| f64::from(input % shape.columns == column);
            return Ok(Array2::from_shape_fn((shape.inputs(), shape.columns), pick));
        }
        Projection::Pca(dimensions) => (dimensions, inputs - inputs.sum_axis(Axis(0)) / inputs.nrows() as f64),
        Projection::Klt(dimensions) => (dimensions, inputs.clone()),
    };
    let (random, dimensions) = (&mut generator(seed, 0), dimensions.min(data.ncols()).min(data.nrows() - 1));
    let mut basis = Array2::from_shape_simple_fn((data.ncols(), dimensions), || f64::from(normal(random)));
    for _ in 0..POWER_ITERATIONS {
        basis = data.t().dot(&data.dot(&basis)).qr_into().map_err(AuthError::cannot_fit)?.generate_q();
    }
    Ok(basis)
}

/// With as many components as the samples bear and EM converges for.
fn fit_mixture(samples: Array2<f64>) -> Result<GaussianMixtureModel<f64>, AuthError> {
    let most = (samples.nrows() / (SAMPLES_PER_DIMENSION * samples.ncols())).min(MOST_COMPONENTS);
    let samples = DatasetBase::from(samples);
    let fit = |components| GaussianMixtureModel::params(components).reg_covariance(REGULARISATION).fit(&samples);
    (2..=most)
        .rev()
        .find_map(|components| fit(components).ok())
        .map_or_else(|| fit(1), Ok)
        .map_err(AuthError::cannot_fit)
}
