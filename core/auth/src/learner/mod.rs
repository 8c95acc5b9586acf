//! What turns labelled inputs into a function from an input to one logit per class.
//!
//! Each of the papers' methods is a choice of features and one of these.

mod mixtures;
mod svm;

pub use mixtures::Projection;
use tlpha_csi::protocol::{Fit, Progress};
use tlpha_nets::{Architecture, Dataset, Network, NetworkConfig, TrainSettings, Trainer, Weights};

use self::{mixtures::Mixtures, svm::Svm};
use crate::{AuthError, Authenticator, Training, authenticator::Finished};

/// Without a setting, training takes this many epochs, or as many as keep it within these steps.
const USUAL_EPOCHS: usize = 30;
const STEP_BOUNDS: [usize; 2] = [200, 1500];

#[derive(Clone, Copy)]
pub enum Learner {
    Network(Architecture),
    /// For two classes.
    Svm,
    Mixtures(Projection),
}

/// One input is `rows` x `columns` values.
#[derive(Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    pub columns: usize,
    pub classes: usize,
}

#[derive(Clone)]
pub enum Fitted {
    Network(Network),
    Svm(Svm),
    Mixtures(Mixtures),
}

/// A learner with all that it needs.
pub struct Task {
    pub learner: Learner,
    pub shape: Shape,
    pub dataset: Dataset,
    /// The network to go on from. Without it one is drawn from the seed.
    pub start: Option<Network>,
    pub settings: TrainSettings,
}

pub fn usual_epochs(samples: usize, batch: usize) -> u32 {
    let per_epoch = samples.div_ceil(batch).max(1);
    (USUAL_EPOCHS * per_epoch).clamp(STEP_BOUNDS[0], STEP_BOUNDS[1]).div_ceil(per_epoch) as u32
}

impl Shape {
    fn of_network(self, architecture: Architecture) -> NetworkConfig {
        NetworkConfig { architecture, rows: self.rows, columns: self.columns, classes: self.classes }
    }

    fn inputs(self) -> usize {
        self.rows * self.columns
    }
}

enum Started {
    Network(Box<Trainer>),
    Done(Fitted),
}

impl Task {
    fn start(self) -> Result<Started, AuthError> {
        Ok(match self.learner {
            Learner::Svm => Started::Done(Fitted::Svm(Svm::fit(&self.dataset, self.shape)?)),
            Learner::Mixtures(projection) => Started::Done(Fitted::Mixtures(Mixtures::fit(
                &self.dataset,
                self.shape,
                projection,
                self.settings.seed,
            )?)),
            Learner::Network(architecture) => {
                let fresh = || Network::new(self.shape.of_network(architecture), self.settings.seed);
                let network = self.start.map_or_else(fresh, Ok)?;
                Started::Network(Box::new(Trainer::new(network, self.dataset, self.settings)?))
            }
        })
    }

    /// Learns in steps, and hands the result to `wrap`.
    pub fn training(
        self,
        wrap: impl Fn(Fitted) -> Box<dyn Authenticator> + Send + 'static,
    ) -> Result<Box<dyn Training>, AuthError> {
        let epochs = self.settings.epochs;
        Ok(match self.start()? {
            Started::Network(trainer) => Box::new(NetworkTraining { trainer, epochs, wrap }),
            Started::Done(fitted) => Box::new(Finished(wrap(fitted), Vec::new())),
        })
    }

    /// Learns at once.
    pub fn run(self) -> Result<Fitted, AuthError> {
        Ok(match self.start()? {
            Started::Network(mut trainer) => {
                while trainer.step().is_some() {}
                Fitted::Network(trainer.finish())
            }
            Started::Done(fitted) => fitted,
        })
    }
}

impl Fitted {
    pub fn logits(&self, input: &[f32]) -> Vec<f32> {
        match self {
            Self::Network(network) => network.logits(input),
            Self::Svm(svm) => svm.logits(input),
            Self::Mixtures(mixtures) => mixtures.logits(input),
        }
    }

    pub fn network(&self) -> Option<&Network> {
        if let Self::Network(network) = self { Some(network) } else { None }
    }

    pub fn store(&self) -> Weights {
        match self {
            Self::Network(network) => network.weights(),
            Self::Svm(svm) => svm.store(),
            Self::Mixtures(mixtures) => mixtures.store(),
        }
    }

    pub fn load(learner: Learner, shape: Shape, mut arrays: Weights) -> Result<Self, AuthError> {
        Ok(match learner {
            Learner::Network(architecture) => {
                Self::Network(Network::from_weights(shape.of_network(architecture), &arrays)?)
            }
            Learner::Svm => Self::Svm(Svm::load(&mut arrays, shape)?),
            Learner::Mixtures(_) => Self::Mixtures(Mixtures::load(&mut arrays, shape)?),
        })
    }
}

struct NetworkTraining<F> {
    trainer: Box<Trainer>,
    epochs: u32,
    wrap: F,
}

impl<F: Fn(Fitted) -> Box<dyn Authenticator> + Send> Training for NetworkTraining<F> {
    fn step(&mut self) -> Option<Progress> {
        let report = self.trainer.step()?;
        let share = |whole: u32| (report.step as f64 * f64::from(whole) / report.total_steps as f64) as f32;
        let fit = Fit { epoch: share(self.epochs), loss: report.loss, accuracy: report.accuracy };
        Some(Progress { done: share(1), fit: Some(fit) })
    }

    fn preview(&self) -> Option<Box<dyn Authenticator>> {
        Some((self.wrap)(Fitted::Network(self.trainer.network())))
    }

    fn finish(self: Box<Self>) -> (Box<dyn Authenticator>, Vec<String>) {
        ((self.wrap)(Fitted::Network(self.trainer.finish())), Vec::new())
    }
}
