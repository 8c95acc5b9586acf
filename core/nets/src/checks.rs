//! Checks the fused kernels' values and gradients, the optimiser and the loss against stock burn.

use burn::module::{Module, ModuleVisitor, Param};
use burn::nn::loss::CrossEntropyLossConfig;
use burn::tensor::{Gradients, Int, Tensor};
use tlpha_csi::random::{Generator, generator, index, normal};

use crate::architecture::Activation::{Elu, Identity, Relu};
use crate::architecture::{Cell, LayerSpec, WHOLE_MAP, convolution, dense, recurrent};
use crate::execution::Execution;
use crate::layer::Layer;
use crate::loss::{balancing_weights, cross_entropy};
use crate::plan::{Extent, LayerPlan, Role};
use crate::tensors::{tensor, values};

/// Of the largest value compared.
const TOLERANCE: f32 = 2e-4;

fn normals(generator: &mut Generator, count: usize, deviation: f32) -> Vec<f32> {
    (0..count).map(|_| normal(generator) * deviation).collect()
}

#[track_caller]
fn assert_close(fast: &[f32], stock: &[f32], context: &str) {
    assert_eq!(fast.len(), stock.len(), "{context}");
    let limit = TOLERANCE * stock.iter().fold(0.1_f32, |largest, value| largest.max(value.abs()));
    for (position, (fast, stock)) in fast.iter().zip(stock).enumerate() {
        assert!((fast - stock).abs() <= limit, "{context}: value {position} is {fast}, not {stock}");
    }
}

/// Every weight is random, so batch norm's gains have both signs.
fn random_layer(spec: LayerSpec, input: Extent, generator: &mut Generator) -> Layer {
    let plan = LayerPlan { name: "layer".to_owned(), spec, entering: vec![input], flattens: true };
    Layer::new(plan, |plan, role| {
        let shape = plan.weight_shape(role);
        let inputs: usize = shape[..shape.len() - 1].iter().product();
        normals(generator, shape.iter().product(), (inputs as f32).sqrt().recip())
    })
}

struct Collect<'a>(&'a Gradients, Vec<Option<Vec<f32>>>);

impl ModuleVisitor for Collect<'_> {
    fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
        self.1.push(parameter.val().grad(self.0).map(values));
    }
}

/// The output, the input's gradient, each parameter's gradient and the batch's moments.
fn run(execution: Execution, layer: &Layer, input: &Tensor<4>) -> Vec<Option<Vec<f32>>> {
    let (layer, input) = (layer.clone().train(), input.clone().autodiff().require_grad());
    let (mut features, moments) = execution.runner().forward(&layer, vec![input.clone()], None);
    let output = features.remove(0);
    let slopes = normals(&mut generator(5, 0), output.shape().num_elements(), 1.0);
    let gradients = execution.runner().backward(output.clone(), slopes);
    let mut results = Collect(&gradients, vec![Some(values(output)), input.grad(&gradients).map(values)]);
    layer.visit(&mut results);
    results.1.extend(moments.into_iter().flat_map(|moments| [Some(moments.mean), Some(moments.variance)]));
    results.1
}

fn compare(spec: LayerSpec, extent: Extent, samples: usize, input: Vec<f32>, generator: &mut Generator) {
    let (layer, input) = (random_layer(spec, extent, generator), tensor(input, extent.batch_shape(samples)));
    let (fast, stock) = (run(Execution::Fast, &layer, &input), run(Execution::Stock, &layer, &input));
    assert_eq!(fast.len(), stock.len());
    for (result, (fast, stock)) in fast.iter().zip(&stock).enumerate() {
        let context = format!("result {result} of {spec:?} on {samples} x {extent:?}");
        match fast {
            Some(fast) => assert_close(fast, stock.as_ref().unwrap(), &context),
            None => assert!(spec.batch_norm && result == 3, "only a normalised bias has no gradient: {context}"),
        }
    }
}

/// Compares on the smallest maps, then on random odd and even ones.
fn compare_on_many_shapes(spec: LayerSpec, channels: usize, widest: usize) {
    let generator = &mut generator(1, 0);
    let mut shapes = vec![(1, 1), (1, 2), (2, 1), (2, 2), (4, 4), (13, 2), (9, 1), (5, 3), (7, 6), (6, 8)];
    shapes.extend((0..6).map(|_| (1 + index(generator, 19), 1 + index(generator, 11))));
    for (height, width) in shapes {
        let (extent, samples) = (Extent { height, width: width.min(widest), channels }, 5 + index(generator, 5));
        compare(spec, extent, samples, normals(generator, samples * extent.values(), 1.0), generator);
    }
}

#[test]
fn winograd_convolutions_match() {
    compare_on_many_shapes(convolution([3, 3], 32, Identity), 16, usize::MAX);
    compare_on_many_shapes(convolution([3, 3], 48, Elu), 64, usize::MAX);
    compare_on_many_shapes(convolution([3, 1], 32, Relu), 16, 1);
}

#[test]
fn patch_convolutions_match() {
    for (window, inputs, outputs) in
        [([1, 1], 1, 16), ([1, 1], 32, 32), ([3, 3], 1, 64), ([4, 4], 1, 8), ([2, 2], 8, 16), ([1, 1], 8, 8)]
    {
        compare_on_many_shapes(convolution(window, outputs, Relu), inputs, usize::MAX);
    }
    compare_on_many_shapes(convolution([3, 1], 16, Elu), 2, 1);
}

#[test]
fn batch_norm_and_pools_match() {
    let normalized = convolution([3, 3], 32, Elu).batch_norm();
    compare_on_many_shapes(normalized, 16, usize::MAX);
    compare_on_many_shapes(normalized.max_pool([2, 2]).average_pool([2, 2]), 32, usize::MAX);
    compare_on_many_shapes(normalized.global_average().max_pool([2, 2]), 3, usize::MAX);
    compare_on_many_shapes(normalized.average_pool(WHOLE_MAP), 16, usize::MAX);
    compare_on_many_shapes(convolution([3, 1], 16, Relu).max_pool([2, 1]), 2, 1);
    compare_on_many_shapes(convolution([4, 4], 8, Relu).average_pool([4, 4]), 1, usize::MAX);
    compare_on_many_shapes(convolution([2, 2], 8, Elu).global_average(), 3, usize::MAX);
    compare_on_many_shapes(convolution([1, 1], 8, Elu).batch_norm().global_average(), 2, usize::MAX);
    let every_pool = convolution([3, 3], 16, Elu).global_average().max_pool([2, 2]).average_pool([2, 2]);
    compare_on_many_shapes(every_pool, 1, usize::MAX);
}

#[test]
fn recurrences_match() {
    compare_on_many_shapes(recurrent(Cell::Lstm, 32), 16, 1);
    compare_on_many_shapes(recurrent(Cell::Elman, 32), 2, 1);
}

#[test]
fn dense_layers_match() {
    let generator = &mut generator(2, 0);
    for (inputs, outputs, samples) in [(1040, 21, 13), (16, 1, 1), (300, 512, 37), (64, 2, 4), (90, 60, 3)] {
        compare(
            dense(outputs, Elu),
            Extent::vector(inputs),
            samples,
            normals(generator, samples * inputs, 1.0),
            generator,
        );
    }
}

#[test]
fn a_batch_split_over_threads_and_pieces_matches() {
    let (generator, extent) = (&mut generator(3, 0), Extent { height: 67, width: 15, channels: 16 });
    let spec = convolution([3, 3], 64, Elu).batch_norm().global_average().average_pool([2, 2]);
    compare(spec, extent, 9, normals(generator, 9 * extent.values(), 1.0), generator);
    let sequence = Extent { height: 150, width: 1, channels: 2 };
    compare(recurrent(Cell::Lstm, 32), sequence, 31, normals(generator, 31 * sequence.values(), 1.0), generator);
}

#[test]
fn equal_inputs_share_one_gradient_in_a_max_pool() {
    let (generator, extent) = (&mut generator(4, 0), Extent { height: 7, width: 5, channels: 2 });
    let input = (0..3 * extent.values()).map(|_| index(generator, 2) as f32).collect();
    compare(convolution([1, 1], 16, Elu).batch_norm().max_pool([2, 2]), extent, 3, input, generator);
}

#[test]
fn saturated_activations_match() {
    let (generator, extent) = (&mut generator(5, 0), Extent { height: 1, width: 1, channels: 1 });
    // Stock ELU's gradient is NaN once e^x overflows, so its inputs stop short of that.
    compare(convolution([1, 1], 16, Elu), extent, 2, vec![-25.0, 25.0], generator);
    for cell in [Cell::Lstm, Cell::Elman] {
        compare(recurrent(cell, 32), extent, 4, vec![-300.0, -20.0, 20.0, 300.0], generator);
    }
}

#[test]
fn fused_adam_matches() {
    let generator = &mut generator(6, 0);
    let layer = random_layer(dense(21, Elu), Extent::vector(32), generator);
    let input: Tensor<4> = tensor(normals(generator, 8 * 32, 1.0), [8, 1, 1, 32]).autodiff();
    let [fast, stock] = [Execution::Fast, Execution::Stock].map(|execution| {
        let (mut optimizer, mut layers) = (execution.runner().optimizer(0.01), vec![layer.clone().train()]);
        for _ in 0..20 {
            let output = Execution::Stock.runner().forward(&layers[0], vec![input.clone()], None).0.remove(0);
            layers = optimizer(layers, (output.clone() * output).sum().backward());
        }
        layers[0].weight(Role::Kernel)
    });
    assert_ne!(fast, layer.weight(Role::Kernel));
    assert_close(&fast, &stock, "kernel");
}

#[test]
fn the_balanced_loss_matches() {
    let labels = [0, 2, 2, 2, 1, 2, 0];
    let (logits, weights) = (normals(&mut generator(7, 0), 7 * 4, 3.0), balancing_weights(&labels, 4));
    assert_close(&weights[..3], &[7.0 / 6.0, 7.0 / 3.0, 7.0 / 12.0], "weights");
    let ours = cross_entropy(logits.clone(), &labels.map(|label| label as usize), &weights);

    let logits: Tensor<2> = tensor(logits, [7, 4]).autodiff().require_grad();
    let targets = Tensor::<1, Int>::from_data(labels.map(|label| label as i32), &logits.device());
    let loss = CrossEntropyLossConfig::new()
        .with_weights(Some(weights))
        .init(&logits.device())
        .forward(logits.clone(), targets);
    assert_close(&ours.gradient, &values(logits.grad(&loss.backward()).unwrap()), "gradient");
    assert_close(&[ours.total / 7.0], &values(loss), "loss");
}
