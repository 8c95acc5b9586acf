//! The switch between the fused kernels and burn's stock layers.

use std::fmt::Debug;
use std::sync::OnceLock;

use burn::optim::{AdamConfig, GradientsParams};
use burn::tensor::{Gradients, Tensor};

use crate::fast::Fast;
use crate::kernels::{self, ADAM_FLOOR, Adam, FixedBlock};
use crate::layer::{Features, Layer, Moments};
use crate::stock::Stock;
use crate::tensors::tensor;

/// What runs a network's layers. With the cargo feature `ndarray`, each of these means `Stock`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Execution {
    /// The fused kernels, on two threads where there are threads and enough work. Every network starts so.
    Fast,
    /// The fused kernels on the caller's thread alone, with the same results to the bit.
    /// It is the faster choice when other work already fills the cores.
    FastOneThread,
    /// burn's stock layers and optimiser.
    Stock,
}

/// Takes one Adam step.
pub(crate) type Optimizer = Box<dyn FnMut(Vec<Layer>, Gradients) -> Vec<Layer> + Send>;

/// A trait object, so that a program which never asks for the stock layers does not link them.
pub(crate) trait Runner: Debug + Sync {
    /// Runs a layer for inference if given where its folded form is kept. Otherwise runs it as training does,
    /// with batch norm on the batch's own moments.
    fn forward(
        &self,
        layer: &Layer,
        features: Features,
        folded: Option<&OnceLock<FixedBlock>>,
    ) -> (Features, Option<Moments>);
    /// Every gradient, given that of `logits`.
    fn backward(&self, logits: Tensor<4>, gradient: Vec<f32>) -> Gradients;
    fn optimizer(&self, learning_rate: f64) -> Optimizer;
}

pub(crate) const USUAL_RUNNER: &dyn Runner = Execution::Fast.runner();

impl Execution {
    pub(crate) const fn runner(self) -> &'static dyn Runner {
        match self {
            Self::Fast if !cfg!(feature = "ndarray") => &FastRunner { threads: true },
            Self::FastOneThread if !cfg!(feature = "ndarray") => &FastRunner { threads: false },
            _ => &StockRunner,
        }
    }
}

#[derive(Debug)]
struct FastRunner {
    threads: bool,
}

impl Runner for FastRunner {
    fn forward(
        &self,
        layer: &Layer,
        features: Features,
        folded: Option<&OnceLock<FixedBlock>>,
    ) -> (Features, Option<Moments>) {
        layer.forward(features, &Fast { threads: self.threads, folded })
    }

    fn backward(&self, logits: Tensor<4>, gradient: Vec<f32>) -> Gradients {
        kernels::backward(logits, gradient)
    }

    fn optimizer(&self, learning_rate: f64) -> Optimizer {
        let (mut adam, threads) = (Adam::default(), self.threads);
        Box::new(move |layers, gradients| adam.step(learning_rate, layers, gradients, threads))
    }
}

#[derive(Debug)]
struct StockRunner;

impl Runner for StockRunner {
    fn forward(
        &self,
        layer: &Layer,
        features: Features,
        folded: Option<&OnceLock<FixedBlock>>,
    ) -> (Features, Option<Moments>) {
        layer.forward(features, &Stock { training: folded.is_none() })
    }

    fn backward(&self, logits: Tensor<4>, gradient: Vec<f32>) -> Gradients {
        let slope = tensor(gradient, logits.dims()).autodiff();
        (logits * slope).sum().backward()
    }

    fn optimizer(&self, learning_rate: f64) -> Optimizer {
        let mut adam = AdamConfig::new().with_epsilon(ADAM_FLOOR).init();
        Box::new(move |layers, gradients| {
            let gradients = GradientsParams::from_grads(gradients, &layers);
            adam.step(learning_rate, layers, gradients)
        })
    }
}
