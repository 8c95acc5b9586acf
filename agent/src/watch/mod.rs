//! The agent as the judge: the engine on a thread of its own, its stored state, and its outputs.

mod judge;
mod lines;
mod metrics;
mod mqtt;
mod scribe;
pub mod settings;
mod store;

pub use judge::Judge;
pub use store::Store;
