//! Adam in one pass over each parameter.

use std::collections::BTreeMap;

use burn::backend::flex::FlexTensor;
use burn::backend::{Flex, TensorMetadata};
use burn::module::{Module, ModuleMapper, Param, ParamId};
use burn::tensor::{Gradients, Tensor};

use super::buffer::{Buffer, slice};
use super::lanes::vectorized;

/// Keras's ε.
pub(crate) const ADAM_FLOOR: f32 = 1e-7;
const DECAYS: [f32; 2] = [0.9, 0.999];
/// Smaller moments become zero. Those of a dead unit would otherwise decay into slow subnormal numbers.
const LEAST_MOMENT: f32 = 1e-30;

#[derive(Default)]
pub(crate) struct Adam {
    /// Each parameter's running mean of the gradient, and of its square.
    moments: BTreeMap<ParamId, [Vec<f32>; 2]>,
    /// The weight that all steps so far have in each running mean.
    filled: [f64; 2],
}

impl Adam {
    pub fn step<M: Module>(&mut self, learning_rate: f64, module: M, gradients: Gradients) -> M {
        for (filled, decay) in self.filled.iter_mut().zip(DECAYS) {
            *filled += (1.0 - *filled) * f64::from(1.0 - decay);
        }
        let root = self.filled[1].sqrt();
        let (rate, floor) = ((learning_rate * root / self.filled[0]) as f32, ADAM_FLOOR * root as f32);
        module.map(&mut Update { adam: self, gradients, rate, floor })
    }
}

struct Update<'a> {
    adam: &'a mut Adam,
    gradients: Gradients,
    rate: f32,
    floor: f32,
}

fn primitive<const D: usize>(tensor: Tensor<D>) -> FlexTensor {
    tensor.without_autodiff().try_into_primitive::<Flex>().expect("fused kernels run on flex").to_contiguous()
}

impl Update<'_> {
    fn apply(&mut self, id: ParamId, weights: &[f32], slopes: &[f32]) -> Buffer {
        let [means, squares] =
            self.adam.moments.entry(id).or_insert_with(|| [(); 2].map(|()| vec![0.0; weights.len()]));
        let (rate, floor) = (self.rate, self.floor);
        let blend = |old: f32, new: f32, decay: f32| {
            let blended = old * decay + new * (1.0 - decay);
            if blended.abs() < LEAST_MOMENT { 0.0 } else { blended }
        };
        let mut updated = Buffer::stale(weights.len());
        let values = updated.iter_mut().zip(weights.iter().zip(slopes)).zip(means.iter_mut().zip(squares));
        vectorized!(_ => for ((updated, (&weight, &slope)), (mean, square)) in values {
            let moments = (blend(*mean, slope, DECAYS[0]), blend(*square, slope * slope, DECAYS[1]));
            (*mean, *square) = moments;
            *updated = weight - rate * moments.0 / (moments.1.sqrt() + floor);
        });
        updated
    }
}

impl ModuleMapper for Update<'_> {
    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let id = parameter.id;
        parameter.map(|weights| {
            let Some(slopes) = weights.grad_remove(&mut self.gradients) else { return weights };
            let weights = primitive(weights);
            let updated = self.apply(id, slice(&weights), slice(&primitive(slopes)));
            Tensor::from_primitive::<Flex>(updated.into_tensor(weights.shape())).autodiff().require_grad()
        })
    }
}
