#![doc = include_str!("../README.md")]

mod capture;
pub mod engine;
pub mod eval;
pub mod live;
pub mod stage;
pub mod survey;

pub use capture::{OpenOptions, open_capture, sigmf_datasets};
pub use tlpha_auth as auth;
pub use tlpha_channel as channel;
pub use tlpha_csi::{self as csi, protocol};
pub use tlpha_features as features;
pub use tlpha_formats as formats;
pub use tlpha_iq as iq;
pub use tlpha_nets as nets;
pub use tlpha_phy as phy;
