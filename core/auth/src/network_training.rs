//! Runs a network's trainer as a [`Training`].

use tlpha_csi::protocol::{Fit, Progress};
use tlpha_nets::{Dataset, Network, TrainSettings, Trainer};

use crate::{AuthError, Authenticator, Training};

struct NetworkTraining<F> {
    trainer: Trainer,
    epochs: u32,
    into_authenticator: F,
}

/// Trains `network`, and hands the result to `into_authenticator`.
pub fn train(
    network: Network,
    dataset: Dataset,
    settings: TrainSettings,
    into_authenticator: impl FnOnce(Network) -> Box<dyn Authenticator> + Send + 'static,
) -> Result<Box<dyn Training>, AuthError> {
    let epochs = settings.epochs;
    Ok(Box::new(NetworkTraining { trainer: Trainer::new(network, dataset, settings)?, epochs, into_authenticator }))
}

impl<F: FnOnce(Network) -> Box<dyn Authenticator> + Send> Training for NetworkTraining<F> {
    fn step(&mut self) -> Option<Progress> {
        let report = self.trainer.step()?;
        let done = report.step as f32 / report.total_steps as f32;
        let fit = Fit { epoch: done * self.epochs as f32, loss: report.loss, accuracy: report.accuracy };
        Some(Progress { done, fit: Some(fit) })
    }

    fn finish(self: Box<Self>) -> (Box<dyn Authenticator>, Vec<String>) {
        ((self.into_authenticator)(self.trainer.finish()), Vec::new())
    }
}
