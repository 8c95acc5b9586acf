//! Simulated radio channels, devices and attackers.
//!
//! ```
//! use tlpha_channel::Simulation;
//! use tlpha_csi::protocol::{Attack, AttackKind, Scenario};
//!
//! let mut simulation = Simulation::new(&Scenario::office())?;
//! let genuine = simulation.frames(200);
//! simulation.attack(Attack { victim: genuine[0].id.clone(), kind: AttackKind::Stranger })?;
//! assert_eq!(simulation.round().iter().filter(|arrival| arrival.staged_spoof).count(), 1);
//! # Ok::<(), tlpha_channel::SimulationError>(())
//! ```

mod attacker;
mod impairments;
mod jakes;
mod medium;
mod ofdm;
mod rayleigh;
mod room;
mod simulation;
mod strangers;
mod tapped_delay_line;

pub use simulation::{Simulation, SimulationError};
pub use strangers::simulated_stranger;
