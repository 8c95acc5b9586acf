//! Tells whether a radio frame came from the device it claims, from its channel state information (CSI).
//!
//! This crate holds all of tlpha's logic. It builds natively and for wasm, and uses no file, socket or clock.
//!
//! ```
//! use tlpha_core::{auth::Model, channel::Simulation, protocol::{Scenario, Settings}};
//!
//! let mut room = Simulation::new(&Scenario { devices: 2, ..Scenario::office() })?;
//! let (mut model, _warnings) = Model::new(Settings::default()).enroll(room.frames(100))?;
//!
//! let mut later = room.frames(1);
//! assert!(model.judge(&later[0]).is_accepted());
//! later[1].id = later[0].id.clone();
//! assert!(!model.judge(&later[1]).is_accepted());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod capture;
pub mod engine;
pub mod eval;
pub mod live;
pub mod stage;
pub mod survey;

pub use capture::{OpenOptions, is_companion, open_capture, open_iq};
pub use tlpha_auth as auth;
pub use tlpha_channel as channel;
pub use tlpha_csi::{self as csi, protocol};
pub use tlpha_features as features;
pub use tlpha_formats as formats;
pub use tlpha_iq as iq;
pub use tlpha_nets as nets;
pub use tlpha_phy as phy;
