//! Experiments: a settings file expands into independent seeded runs, whose findings become figures.
//!
//! The results are the same however the runs are shared out, and in whatever order they report.
//!
//! ```
//! use tlpha_core::{eval::{Captures, Experiment, Results}, protocol::lab::Recipe};
//!
//! let text = "methods = ['profile']\nspoofers.kind = 'strangers'\nscenario.devices = 2".into();
//! let experiment = Experiment::new(&Recipe { text, ..Recipe::default() })?;
//! let mut results = Results::new(experiment.clone());
//! for run in 0..experiment.outline().runs {
//!     experiment.run(run, &Captures::default(), &|| 0.0, &mut |finding| results.add(finding))?;
//! }
//! assert_eq!(results.figures().tables[0].rows.len(), 1);
//! # Ok::<(), tlpha_core::eval::EvalError>(())
//! ```

mod data;
mod error;
mod experiment;
mod export;
mod features;
mod figures;
mod kept;
mod measure;
mod metrics;
mod presets;
mod results;
mod run;
mod staging;
mod sweep;
mod trial;

pub use data::Captures;
pub use error::EvalError;
pub use experiment::Experiment;
pub use kept::{Kept, KeptError};
pub use measure::Measure;
pub use metrics::{Judged, Scores};
pub use presets::presets;
pub use results::{Finding, Results};
