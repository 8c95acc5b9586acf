//! Adam, fused or as burn has it.

use burn::optim::{AdamConfig, GradientsParams, ModuleOptimizer};
use burn::tensor::Gradients;

use crate::kernels::{ADAM_FLOOR, Adam};
use crate::layer::Layer;
use crate::network::Execution;

pub(crate) enum Optimizer {
    Fused(Adam),
    Stock(ModuleOptimizer),
}

impl Optimizer {
    pub fn new(execution: Execution) -> Self {
        match execution {
            Execution::Stock => Self::Stock(AdamConfig::new().with_epsilon(ADAM_FLOOR).init()),
            _ => Self::Fused(Adam::default()),
        }
    }

    pub fn step(&mut self, learning_rate: f64, layers: Vec<Layer>, gradients: Gradients) -> Vec<Layer> {
        match self {
            Self::Fused(adam) => adam.step(learning_rate, layers, gradients),
            Self::Stock(adam) => {
                let gradients = GradientsParams::from_grads(gradients, &layers);
                adam.step(learning_rate, layers, gradients)
            }
        }
    }
}
