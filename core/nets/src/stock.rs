//! A layer's steps on burn's stock operations: the reference for the fused kernels.

use burn::tensor::activation::{elu, relu, sigmoid};
use burn::tensor::module::{avg_pool2d, batch_norm, batch_norm_train, conv2d, linear, max_pool2d};
use burn::tensor::ops::{AvgPoolOptions, ConvOptions, MaxPoolOptions};
use burn::tensor::{Tensor, s};

use crate::architecture::{Activation, Cell, Operation, POINT, WHOLE_MAP, Window};
use crate::layer::{Features, Layer, Moments, Norm, Operations, Pooled, VARIANCE_FLOOR};
use crate::tensors::{values, vector};

pub(crate) struct Stock {
    /// Whether batch norm uses the batch's own moments.
    pub training: bool,
}

// Both are views that undo each other, so a chain of stock layers stays in burn's own layout and copies nothing.
fn channels_first(map: Tensor<4>) -> Tensor<4> {
    map.permute([0, 3, 1, 2])
}

fn channels_last(map: Tensor<4>) -> Tensor<4> {
    map.permute([0, 2, 3, 1])
}

fn clipped(window: Window, map: &Tensor<4>) -> Window {
    let [_, height, width, _] = map.dims();
    [window[0].min(height), window[1].min(width)]
}

fn max_pool(input: Tensor<4>, window: Window) -> Tensor<4> {
    let options = MaxPoolOptions::new(clipped(window, &input)).with_ceil_mode(true);
    channels_last(max_pool2d(channels_first(input), options))
}

fn average_pool(input: Tensor<4>, window: Window) -> Tensor<4> {
    let options = AvgPoolOptions::new(clipped(window, &input)).with_ceil_mode(true).with_count_include_pad(false);
    channels_last(avg_pool2d(channels_first(input), options))
}

fn convolve(layer: &Layer, input: Tensor<4>) -> Tensor<4> {
    let (kernel, bias) = (layer.kernel.val(), Some(layer.bias.val()));
    if let Operation::Convolution(window) = layer.plan.spec.operation {
        let padding = window.map(|length| ((length - 1) / 2, length / 2));
        let options = ConvOptions { padding, ..ConvOptions::new(POINT, [0, 0], POINT, 1) };
        return conv2d(channels_first(input), kernel.permute([3, 2, 0, 1]), bias, options);
    }
    let [samples, height, width, inputs] = input.dims();
    let outputs = kernel.dims()[3];
    let product = linear(input.reshape([samples * height * width, inputs]), kernel.reshape([inputs, outputs]), bias);
    channels_first(product.reshape([samples, height, width, outputs]))
}

impl Stock {
    fn normalize(&self, norm: &Norm, map: Tensor<4>) -> (Tensor<4>, Option<Moments>) {
        let (gamma, beta, floor) = (norm.gamma.val(), norm.beta.val(), f64::from(VARIANCE_FLOOR));
        if self.training {
            let batch = batch_norm_train(map, gamma, beta, floor);
            return (batch.output, Some(Moments { mean: values(batch.mean), variance: values(batch.variance) }));
        }
        let Moments { mean, variance } = norm.moments.clone();
        (batch_norm(map, gamma, beta, vector(mean), vector(variance), floor), None)
    }
}

impl Operations for Stock {
    fn block(&self, layer: &Layer, input: Tensor<4>) -> (Pooled, Option<Moments>) {
        let map = convolve(layer, input);
        let (map, moments) = match &layer.norm {
            Some(norm) => self.normalize(norm, map),
            None => (map, None),
        };
        let map = channels_last(match layer.plan.spec.activation {
            Activation::Identity => map,
            Activation::Relu => relu(map),
            Activation::Elu => elu(map, 1.0),
        });
        let spec = &layer.plan.spec;
        let averages = spec.global_average.then(|| average_pool(map.clone(), WHOLE_MAP));
        let map = if spec.max_pool == POINT { map } else { max_pool(map, spec.max_pool) };
        let map = if spec.average_pool == POINT { map } else { average_pool(map, spec.average_pool) };
        ((map, averages), moments)
    }

    fn flatten(&self, map: Tensor<4>, averages: &mut Features) -> Tensor<4> {
        let [samples, height, width, channels] = map.dims();
        let flat = map.reshape([samples, 1, 1, height * width * channels]);
        if averages.is_empty() { flat } else { Tensor::cat([flat].into_iter().chain(averages.drain(..)).collect(), 3) }
    }

    fn recur(&self, cell: Cell, gates: Tensor<4>, recurrent: Tensor<2>) -> Tensor<4> {
        let [samples, steps, _, width] = gates.dims();
        let units = width / cell.gates();
        let mut hidden = Tensor::<2>::zeros([samples, units], &gates.device());
        let mut state = hidden.clone();
        for step in 0..steps {
            let sums = gates.clone().slice(s![.., step]).reshape([samples, width]) + hidden.matmul(recurrent.clone());
            let gate = |index: usize| sums.clone().narrow(1, index * units, units);
            hidden = match cell {
                Cell::Elman => gate(0).tanh(),
                Cell::Lstm => {
                    state = sigmoid(gate(1)) * state + sigmoid(gate(0)) * gate(2).tanh();
                    sigmoid(gate(3)) * state.clone().tanh()
                }
            };
        }
        hidden.reshape([samples, 1, 1, units])
    }
}
