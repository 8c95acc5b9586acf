//! Adam in one pass over each parameter.

use std::collections::BTreeMap;

use burn::backend::{Flex, TensorMetadata};
use burn::module::{Module, ModuleMapper, Param, ParamId};
use burn::tensor::{Gradients, Tensor};

use super::buffer::{Buffer, slice};
use super::extension::primitive;
use super::lanes::vectorized;
use super::split::Split;

/// Keras's ε.
pub(crate) const ADAM_FLOOR: f32 = 1e-7;
const DECAYS: [f32; 2] = [0.9, 0.999];
/// Smaller moments become zero. Those of a dead unit would otherwise decay into slow subnormal numbers.
const LEAST_MOMENT: f32 = 1e-30;
/// What a step costs per weight, counted in multiplications.
const WEIGHT_WORK: usize = 16;

#[derive(Default)]
pub(crate) struct Adam {
    /// Each parameter's running mean of the gradient, and of its square.
    moments: BTreeMap<ParamId, [Vec<f32>; 2]>,
    /// The weight that all steps so far have in each running mean.
    filled: [f64; 2],
}

impl Adam {
    pub fn step<M: Module>(&mut self, learning_rate: f64, module: M, gradients: Gradients, threads: bool) -> M {
        for (filled, decay) in self.filled.iter_mut().zip(DECAYS) {
            *filled += (1.0 - *filled) * f64::from(1.0 - decay);
        }
        let root = self.filled[1].sqrt();
        let (rate, floor) = ((learning_rate * root / self.filled[0]) as f32, ADAM_FLOOR * root as f32);
        module.map(&mut Update { adam: self, gradients, step: Step { rate, floor, threads } })
    }
}

struct Update<'a> {
    adam: &'a mut Adam,
    gradients: Gradients,
    step: Step,
}

/// What one step does to every weight.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub rate: f32,
    pub floor: f32,
    pub threads: bool,
}

impl Step {
    /// Moves the two running means on, and gives the new weights.
    pub fn apply(self, weights: &[f32], slopes: &[f32], [means, squares]: &mut [Vec<f32>; 2]) -> Buffer {
        let Self { rate, floor, threads } = self;
        let blend = |old: f32, new: f32, decay: f32| {
            let blended = old * decay + new * (1.0 - decay);
            if blended.abs() < LEAST_MOMENT { 0.0 } else { blended }
        };
        let mut updated = Buffer::stale(weights.len());
        let split = Split::new(weights.len(), 1, WEIGHT_WORK, threads);
        split.run([&mut updated, means, squares], &mut [(); 2], |piece, [updated, means, squares], ()| {
            let given = weights[piece.clone()].iter().zip(&slopes[piece]);
            let values = updated.iter_mut().zip(given).zip(means.iter_mut().zip(squares));
            vectorized!(_ => for ((updated, (&weight, &slope)), (mean, square)) in values {
                let moments = (blend(*mean, slope, DECAYS[0]), blend(*square, slope * slope, DECAYS[1]));
                (*mean, *square) = moments;
                *updated = weight - rate * moments.0 / (moments.1.sqrt() + floor);
            });
        });
        updated
    }
}

impl ModuleMapper for Update<'_> {
    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let id = parameter.id;
        parameter.map(|weights| {
            let Some(slopes) = weights.grad_remove(&mut self.gradients) else { return weights };
            let weights = primitive(weights.without_autodiff());
            let zeros = || [(); 2].map(|()| vec![0.0; slice(&weights).len()]);
            let moments = self.adam.moments.entry(id).or_insert_with(zeros);
            let updated = self.step.apply(slice(&weights), slice(&primitive(slopes.without_autodiff())), moments);
            Tensor::from_primitive::<Flex>(updated.into_tensor(weights.shape())).autodiff().require_grad()
        })
    }
}
