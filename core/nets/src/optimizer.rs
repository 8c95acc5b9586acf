//! Adam, with Keras's constants.

use burn::optim::{AdamConfig, GradientsParams, ModuleOptimizer};
use burn::tensor::Gradients;

use crate::layer::Layer;
use crate::network::Execution;

pub(crate) struct Optimizer(ModuleOptimizer);

impl Optimizer {
    pub fn new(_: Execution) -> Self {
        Self(AdamConfig::new().with_epsilon(1e-7).init())
    }

    pub fn step(&mut self, learning_rate: f64, layers: Vec<Layer>, gradients: Gradients) -> Vec<Layer> {
        let gradients = GradientsParams::from_grads(gradients, &layers);
        self.0.step(learning_rate, layers, gradients)
    }
}
