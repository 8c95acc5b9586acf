//! The training loop, one batch at a time, so that its caller can report progress or stop.

use burn::module::Module;
use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};
use tlpha_csi::random::{Generator, generator, index};

use crate::error::{NetworkError, check_range};
use crate::execution::Optimizer;
use crate::frozen::FrozenFeatures;
use crate::kernels::release_spare_buffers;
use crate::layer::{Layer, Moments};
use crate::loss::{balancing_weights, cross_entropy};
use crate::network::{FixedLayer, Network, all_finite};
use crate::tensors::values;

/// The most values that one layer may give for one batch.
const MOST_BATCH_VALUES: usize = 1 << 27;
/// Batch-norm statistics are measured on whole batches that hold at least this many samples, if there are as many.
const CALIBRATION_SAMPLES: usize = 256;

/// Inputs one after another, and the class of each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dataset {
    pub inputs: Vec<f32>,
    pub labels: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrainSettings {
    pub epochs: u32,
    /// The most samples in a batch. An epoch's batches differ in size by one at most.
    pub batch: usize,
    pub learning_rate: f64,
    pub seed: u64,
    /// How many layers, from the input on, stay as they are.
    pub frozen_layers: usize,
    /// Whether to weight the loss by the inverse of each class's frequency.
    pub balance_classes: bool,
}

impl Default for TrainSettings {
    fn default() -> Self {
        Self { epochs: 30, batch: 32, learning_rate: 1e-3, seed: 0, frozen_layers: 0, balance_classes: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepReport {
    /// The epoch of this step, counted from 1.
    pub epoch: u32,
    /// The steps done so far, this one included.
    pub step: u64,
    pub total_steps: u64,
    /// The mean over this epoch so far.
    pub loss: f32,
    /// The fraction of this epoch's samples so far that were classified correctly.
    pub accuracy: f32,
    pub epoch_ended: bool,
}

pub struct Trainer {
    start: Network,
    settings: TrainSettings,
    frozen: FrozenFeatures,
    trained: Vec<Layer>,
    optimizer: Optimizer,
    labels: Vec<u32>,
    class_weights: Vec<f32>,
    generator: Generator,
    /// This epoch's order of the samples.
    order: Vec<usize>,
    steps_done: u64,
    epoch: EpochTotals,
}

#[derive(Default)]
struct EpochTotals {
    loss: f64,
    correct: usize,
    samples: usize,
}

impl Trainer {
    pub fn new(network: Network, dataset: Dataset, settings: TrainSettings) -> Result<Self, NetworkError> {
        check_dataset(&network, &dataset)?;
        check_settings(&network, &settings, dataset.labels.len())?;
        let Dataset { inputs, labels } = dataset;
        let classes = network.config().classes;
        Ok(Self {
            frozen: FrozenFeatures::new(network.clone(), settings.frozen_layers, inputs),
            trained: network.layers[settings.frozen_layers..].iter().map(|fixed| fixed.layer.clone().train()).collect(),
            optimizer: network.runner.optimizer(settings.learning_rate),
            class_weights: match settings.balance_classes {
                true => balancing_weights(&labels, classes),
                false => vec![1.0; classes],
            },
            generator: generator(settings.seed, 1),
            order: (0..labels.len()).collect(),
            steps_done: 0,
            epoch: EpochTotals::default(),
            start: network,
            settings,
            labels,
        })
    }

    pub fn total_steps(&self) -> u64 {
        self.batches() * u64::from(self.settings.epochs)
    }

    /// Trains on one batch. Gives `None` once every epoch is done.
    pub fn step(&mut self) -> Option<StepReport> {
        if self.steps_done == self.total_steps() {
            return None;
        }
        let (epoch, batch) = (self.steps_done / self.batches(), self.steps_done % self.batches());
        if batch == 0 {
            self.begin_epoch();
        }
        self.learn(batch);
        self.steps_done += 1;
        Some(StepReport {
            epoch: epoch as u32 + 1,
            step: self.steps_done,
            total_steps: self.total_steps(),
            loss: (self.epoch.loss / self.epoch.samples as f64) as f32,
            accuracy: self.epoch.correct as f32 / self.epoch.samples as f32,
            epoch_ended: batch + 1 == self.batches(),
        })
    }

    /// The network as it stands. It costs about three steps when batch norm is being trained, and leaves the
    /// training as it would have been.
    pub fn network(&self) -> Network {
        let mut network = self.start.clone();
        if self.steps_done > 0 {
            let mut layers = self.trained.valid();
            self.calibrate(&mut layers);
            network.layers.splice(self.settings.frozen_layers.., layers.into_iter().map(FixedLayer::new));
        }
        network
    }

    /// The network as it stands, whether or not every step was taken.
    pub fn finish(self) -> Network {
        self.network()
    }

    fn batches(&self) -> u64 {
        self.labels.len().div_ceil(self.settings.batch) as u64
    }

    /// Batches share the samples evenly, since a last batch of one or two would unsettle batch norm.
    fn batch_samples(&self, batch: u64) -> &[usize] {
        let boundary = |batch: u64| (batch * self.order.len() as u64 / self.batches()) as usize;
        &self.order[boundary(batch)..boundary(batch + 1)]
    }

    fn begin_epoch(&mut self) {
        self.epoch = EpochTotals::default();
        for last in (1..self.order.len()).rev() {
            self.order.swap(last, index(&mut self.generator, last + 1));
        }
    }

    fn learn(&mut self, batch: u64) {
        let samples = &self.batch_samples(batch).to_vec();
        self.frozen.remember(samples);
        let mut features = self.frozen.batch(samples).into_iter().map(Tensor::autodiff).collect();
        for layer in &self.trained {
            features = self.start.runner.forward(layer, features, None).0;
        }
        let logits = features.remove(0);
        let labels: Vec<usize> = samples.iter().map(|&sample| self.labels[sample] as usize).collect();
        let loss = cross_entropy(values(logits.clone()), &labels, &self.class_weights);
        let gradients = self.start.runner.backward(logits, loss.gradient);
        self.trained = (self.optimizer)(std::mem::take(&mut self.trained), gradients);

        self.epoch.loss += f64::from(loss.total);
        self.epoch.correct += loss.correct;
        self.epoch.samples += samples.len();
    }

    /// Measures batch norm's statistics under the present weights. A running average would still describe
    /// earlier weights, and after a short training that ruins inference.
    fn calibrate(&self, layers: &mut [Layer]) {
        let Some(last) = layers.iter().rposition(|layer| layer.norm.is_some()) else { return };
        let mut measured = vec![Vec::new(); last + 1];
        for batch in 0..self.batches().min(CALIBRATION_SAMPLES.div_ceil(self.settings.batch) as u64) {
            let mut features = self.frozen.batch(self.batch_samples(batch));
            for (layer, measured) in layers.iter().zip(&mut measured) {
                let moments;
                (features, moments) = self.start.runner.forward(layer, features, None);
                measured.extend(moments);
            }
        }
        for (layer, measured) in layers.iter_mut().zip(&measured) {
            if let Some(norm) = &mut layer.norm {
                norm.moments = pool_moments(measured);
            }
        }
    }
}

impl Drop for Trainer {
    fn drop(&mut self) {
        release_spare_buffers();
    }
}

/// The moments of several batches of about one size, taken together.
fn pool_moments(batches: &[Moments]) -> Moments {
    let average = |term: &dyn Fn(&Moments) -> f32| batches.iter().map(term).sum::<f32>() / batches.len() as f32;
    let (mean, variance) = (0..batches[0].mean.len())
        .map(|channel| {
            let mean = average(&|batch| batch.mean[channel]);
            let offset = |batch: &Moments| batch.mean[channel] - mean;
            (mean, average(&|batch| batch.variance[channel] + offset(batch) * offset(batch)))
        })
        .unzip();
    Moments { mean, variance }
}

fn check_dataset(network: &Network, Dataset { inputs, labels }: &Dataset) -> Result<(), NetworkError> {
    let input_length = network.input_length();
    check_range("number of training samples", labels.len() as u64, 1, u32::MAX.into())?;
    if labels.len().checked_mul(input_length) != Some(inputs.len()) {
        return Err(NetworkError::MisshapenDataset { labels: labels.len(), input_length, values: inputs.len() });
    }
    let highest = labels.iter().copied().max().unwrap_or(0);
    check_range("highest label", highest.into(), 0, network.config().classes as u64 - 1)?;
    match inputs.chunks(input_length).position(|input| !all_finite(input)) {
        Some(sample) => Err(NetworkError::InvalidSample(sample)),
        None => Ok(()),
    }
}

fn check_settings(network: &Network, settings: &TrainSettings, samples: usize) -> Result<(), NetworkError> {
    let widest = network.layers.iter().map(|fixed| fixed.layer.plan.convolved().values()).max().unwrap_or(1);
    let largest_batch = (MOST_BATCH_VALUES / widest) as u64;
    check_range("batch size", settings.batch.min(samples) as u64, 1, largest_batch)?;
    check_range("number of frozen layers", settings.frozen_layers as u64, 0, network.layers.len() as u64 - 1)?;
    if settings.learning_rate > 0.0 && settings.learning_rate <= 1.0 {
        Ok(())
    } else {
        Err(NetworkError::InvalidLearningRate(settings.learning_rate))
    }
}
