//! rustfft's planner is generic, so each crate that calls it gets its own copy of every algorithm: about 100 kB of
//! gzipped wasm each. This crate holds the only copy.

use std::sync::Arc;

use rustfft::FftDirection;

/// Neither direction is normalised.
pub type Fft = Arc<dyn rustfft::Fft<f32>>;

pub fn forward(length: usize) -> Fft {
    plan(length, FftDirection::Forward)
}

pub fn inverse(length: usize) -> Fft {
    plan(length, FftDirection::Inverse)
}

#[inline(never)]
fn plan(length: usize, direction: FftDirection) -> Fft {
    #[cfg(not(target_arch = "wasm32"))]
    let mut planner = rustfft::FftPlanner::new();
    // The general planner would bring the scalar algorithms along.
    #[cfg(target_arch = "wasm32")]
    let mut planner = rustfft::FftPlannerWasmSimd::new().expect("wasm is built with SIMD");
    planner.plan_fft(length, direction)
}
