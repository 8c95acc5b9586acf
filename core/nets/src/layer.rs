//! The burn module that every network is a stack of.

use std::sync::Arc;

use burn::module::{Module, Param};
use burn::tensor::Tensor;

use crate::architecture::{Cell, Operation};
use crate::plan::{LayerPlan, Role};
use crate::tensors::{tensor, values};

/// Added to a variance before batch norm divides by its root.
pub(crate) const VARIANCE_FLOOR: f32 = 1e-5;

/// A batch's feature map, then the global averages set aside so far. Each is `[samples, height, width, channels]`.
pub(crate) type Features = Vec<Tensor<4>>;

/// A layer's map, and its global averages if it sets them aside.
pub(crate) type Pooled<T = Tensor<4>> = (T, Option<T>);

/// Each channel's mean and biased variance.
#[derive(Clone, Debug, Default)]
pub(crate) struct Moments {
    pub mean: Vec<f32>,
    pub variance: Vec<f32>,
}

#[derive(Module, Debug)]
pub(crate) struct Layer {
    /// `[window rows, window columns, inputs, outputs]`
    pub kernel: Param<Tensor<4>>,
    pub bias: Param<Tensor<1>>,
    /// `[units, gates x units]`
    pub recurrent: Option<Param<Tensor<2>>>,
    pub norm: Option<Norm>,
    #[module(skip)]
    pub plan: Arc<LayerPlan>,
}

#[derive(Module, Debug)]
pub(crate) struct Norm {
    pub gamma: Param<Tensor<1>>,
    pub beta: Param<Tensor<1>>,
    /// What inference normalises by. Training uses each batch's own moments.
    #[module(skip)]
    pub moments: Moments,
}

/// The steps of a layer, on burn's stock layers or on the fused kernels.
pub(crate) trait Operations {
    /// Convolution, bias, batch norm, activation and pools. Gives the batch's moments if it normalised by them.
    fn block(&self, layer: &Layer, input: Tensor<4>) -> (Pooled, Option<Moments>);
    /// From the input's share of the gates, `[samples, steps, 1, gates x units]`, to the last hidden state.
    fn recur(&self, cell: Cell, gates: Tensor<4>, recurrent: Tensor<2>) -> Tensor<4>;
    /// A dense layer's input: for each sample, the map's values and then the averages, which it takes.
    fn flatten(&self, map: Tensor<4>, averages: &mut Features) -> Tensor<4>;
}

impl Layer {
    /// Builds a layer from `source`, which gives the values of each of the plan's roles.
    pub fn new(plan: LayerPlan, mut source: impl FnMut(&LayerPlan, Role) -> Vec<f32>) -> Self {
        fn parameter<const D: usize>(plan: &LayerPlan, role: Role, values: Vec<f32>) -> Param<Tensor<D>> {
            Param::from_tensor(tensor(values, plan.weight_shape(role)))
        }
        let mut take = |role| source(&plan, role);
        Self {
            kernel: parameter(&plan, Role::Kernel, take(Role::Kernel)),
            bias: parameter(&plan, Role::Bias, take(Role::Bias)),
            recurrent: (plan.roles().contains(&Role::Recurrent))
                .then(|| parameter(&plan, Role::Recurrent, take(Role::Recurrent))),
            norm: plan.spec.batch_norm.then(|| Norm {
                gamma: parameter(&plan, Role::Gamma, take(Role::Gamma)),
                beta: parameter(&plan, Role::Beta, take(Role::Beta)),
                moments: Moments { mean: take(Role::Mean), variance: take(Role::Variance) },
            }),
            plan: Arc::new(plan),
        }
    }

    /// The values of one of the plan's roles.
    pub fn weight(&self, role: Role) -> Vec<f32> {
        match (role, &self.recurrent, &self.norm) {
            (Role::Kernel, ..) => values(self.kernel.val()),
            (Role::Bias, ..) => values(self.bias.val()),
            (Role::Recurrent, Some(recurrent), _) => values(recurrent.val()),
            (Role::Gamma, _, Some(norm)) => values(norm.gamma.val()),
            (Role::Beta, _, Some(norm)) => values(norm.beta.val()),
            (Role::Mean, _, Some(norm)) => norm.moments.mean.clone(),
            (Role::Variance, _, Some(norm)) => norm.moments.variance.clone(),
            _ => unreachable!("{} has no {role:?}", self.plan.name),
        }
    }

    pub fn forward(&self, mut features: Features, operations: &dyn Operations) -> (Features, Option<Moments>) {
        let ((mut map, averages), moments) = operations.block(self, features.remove(0));
        features.extend(averages);
        if let (Operation::Recurrent(cell), Some(recurrent)) = (self.plan.spec.operation, &self.recurrent) {
            map = operations.recur(cell, map, recurrent.val());
        }
        if self.plan.flattens {
            map = operations.flatten(map, &mut features);
        }
        features.insert(0, map);
        (features, moments)
    }
}
