//! The papers' networks as burn modules, the fused kernels that run them, and one steppable training loop.

mod architecture;
#[cfg(test)]
mod checks;
mod error;
mod execution;
mod fast;
mod frozen;
mod kernels;
mod layer;
mod loss;
mod network;
mod plan;
mod stock;
mod tensors;
mod trainer;

pub use architecture::{Architecture, NetworkConfig};
pub use error::NetworkError;
pub use execution::Execution;
#[doc(hidden)]
pub use kernels::workloads;
pub use network::{Network, Weights};
pub use trainer::{Dataset, StepReport, TrainSettings, Trainer};
