//! IQ samples to CSI frames, and back.

pub mod upper;
