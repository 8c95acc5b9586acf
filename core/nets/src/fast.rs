//! A layer's steps on the fused kernels.

use std::sync::OnceLock;

use burn::tensor::Tensor;

use crate::architecture::Cell;
use crate::kernels::{self, Block, FixedBlock, Recurrence};
use crate::layer::{Features, Layer, Moments, Operations, Pooled, VARIANCE_FLOOR};
use crate::plan::Role;
use crate::tensors::vector;

pub(crate) struct Fast<'a> {
    pub threads: bool,
    /// For inference, where the layer's folded form is kept. Without it, batch norm uses the batch's own moments.
    pub folded: Option<&'a OnceLock<FixedBlock>>,
}

/// A fixed layer made ready for inference, with its bias and batch norm folded into one gain and one shift.
fn fold(layer: &Layer) -> FixedBlock {
    let mut shift = layer.weight(Role::Bias);
    let mut gain = vec![1.0; shift.len()];
    if let Some(norm) = &layer.norm {
        let (gamma, beta) = (layer.weight(Role::Gamma), layer.weight(Role::Beta));
        for channel in 0..shift.len() {
            gain[channel] = gamma[channel] / (norm.moments.variance[channel] + VARIANCE_FLOOR).sqrt();
            shift[channel] = (shift[channel] - norm.moments.mean[channel]) * gain[channel] + beta[channel];
        }
    }
    Block::new(&layer.plan, false, false).fixed(&layer.weight(Role::Kernel), &gain, &shift)
}

impl Operations for Fast<'_> {
    fn block(&self, layer: &Layer, input: Tensor<4>) -> (Pooled, Option<Moments>) {
        if let Some(folded) = self.folded {
            return (kernels::fixed_block(folded.get_or_init(|| fold(layer)), input, self.threads), None);
        }
        let block = Block::new(&layer.plan, layer.norm.is_some(), self.threads);
        let measured = block.batch_moments.clone();
        let affine = match &layer.norm {
            // Normalising removes the bias, so it has no gradient and only shifts the mean.
            Some(norm) => [norm.gamma.val(), norm.beta.val()],
            None => [vector(vec![1.0; layer.bias.dims()[0]]), layer.bias.val()],
        };
        let outputs = kernels::block(block, input, layer.kernel.val(), affine);
        let moments = measured.as_deref().and_then(OnceLock::get).map(|Moments { mean, variance }| Moments {
            mean: mean.iter().zip(layer.weight(Role::Bias)).map(|(mean, bias)| mean + bias).collect(),
            variance: variance.clone(),
        });
        (outputs, moments)
    }

    /// The kernels take sizes from the plan, so a map alone needs no new shape.
    fn flatten(&self, map: Tensor<4>, averages: &mut Features) -> Tensor<4> {
        averages.drain(..).fold(map, kernels::join)
    }

    fn recur(&self, cell: Cell, gates: Tensor<4>, recurrent: Tensor<2>) -> Tensor<4> {
        let (steps, units) = (gates.dims()[1], recurrent.dims()[0]);
        kernels::recurrence(Recurrence { cell, steps, units, threads: self.threads }, gates, recurrent)
    }
}
