//! A layer's steps on the fused kernels.

use std::sync::{Arc, OnceLock};

use burn::tensor::Tensor;

use crate::architecture::{Cell, Window};
use crate::kernels::{self, Block, Convolution, Pool, Recurrence};
use crate::layer::{Layer, Moments, Operations, VARIANCE_FLOOR};
use crate::plan::{Extent, Role};
use crate::tensors::vector;

/// A fixed layer made ready for inference: its block, which keeps the packed kernel, and its bias and batch norm
/// folded into one gain and one shift.
#[derive(Debug)]
pub(crate) struct Folded {
    block: Block,
    affine: [Tensor<1>; 2],
}

pub(crate) struct Fast<'a> {
    pub threads: bool,
    /// For inference, where the layer's folded form is kept. Without it, batch norm uses the batch's own moments.
    pub folded: Option<&'a OnceLock<Folded>>,
}

fn new_block(layer: &Layer, max_pool: Window) -> Block {
    let plan = &layer.plan;
    let convolution = Convolution { input: plan.input(), window: plan.window(), outputs: plan.convolved().channels };
    Block::new(convolution, plan.spec.activation, max_pool)
}

fn fold(layer: &Layer, max_pool: Window) -> Folded {
    let mut shift = layer.weight(Role::Bias);
    let mut gain = vec![1.0; shift.len()];
    if let Some(norm) = &layer.norm {
        let (gamma, beta) = (layer.weight(Role::Gamma), layer.weight(Role::Beta));
        for channel in 0..shift.len() {
            gain[channel] = gamma[channel] / (norm.moments.variance[channel] + VARIANCE_FLOOR).sqrt();
            shift[channel] = (shift[channel] - norm.moments.mean[channel]) * gain[channel] + beta[channel];
        }
    }
    Folded { block: new_block(layer, max_pool), affine: [vector(gain), vector(shift)] }
}

impl Fast<'_> {
    fn pool(&self, input: Tensor<4>, window: Window, averages: bool) -> Tensor<4> {
        let [_, height, width, channels] = input.dims();
        kernels::pool(
            Pool { input: Extent { height, width, channels }, window, averages, threads: self.threads },
            input,
        )
    }
}

impl Operations for Fast<'_> {
    fn block(&self, layer: &Layer, input: Tensor<4>, max_pool: Window) -> (Tensor<4>, Option<Moments>) {
        let measured = Arc::new(OnceLock::<Moments>::new());
        let (mut block, affine) = match (self.folded, &layer.norm) {
            (Some(folded), _) => {
                let folded = folded.get_or_init(|| fold(layer, max_pool));
                (folded.block.clone(), folded.affine.clone())
            }
            // Normalising removes the bias, so it has no gradient and only shifts the mean.
            (None, Some(norm)) => {
                let mut block = new_block(layer, max_pool);
                block.batch_moments = Some(measured.clone());
                (block, [norm.gamma.val(), norm.beta.val()])
            }
            (None, None) => (new_block(layer, max_pool), [vector(vec![1.0; layer.bias.dims()[0]]), layer.bias.val()]),
        };
        block.threads = self.threads;
        let output = kernels::block(block, input, layer.kernel.val(), affine);
        let moments = measured.get().map(|Moments { mean, variance }| Moments {
            mean: mean.iter().zip(layer.weight(Role::Bias)).map(|(mean, bias)| mean + bias).collect(),
            variance: variance.clone(),
        });
        (output, moments)
    }

    fn max_pool(&self, input: Tensor<4>, window: Window) -> Tensor<4> {
        self.pool(input, window, false)
    }

    fn average_pool(&self, input: Tensor<4>, window: Window) -> Tensor<4> {
        self.pool(input, window, true)
    }

    fn recur(&self, cell: Cell, gates: Tensor<4>, recurrent: Tensor<2>) -> Tensor<4> {
        kernels::recurrence(Recurrence { cell, steps: gates.dims()[1], units: recurrent.dims()[0] }, gates, recurrent)
    }
}
