//! Authentication methods behind one trait, and the model that holds one of them per layout.

mod authenticator;
mod classifier;
mod error;
mod examples;
mod file;
mod learner;
mod learning;
mod methods;
mod model;
mod profile;
mod threshold;
mod windowed;

pub use authenticator::{Authenticator, Finished, Lesson, Stored, Training};
pub use error::AuthError;
pub use file::{MAX_MODEL_BYTES, MODEL_FORMAT_VERSION};
pub use learning::Learning;
pub use methods::OwnMethod;
pub use model::Model;
