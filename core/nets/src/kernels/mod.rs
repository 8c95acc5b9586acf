//! Fused kernels, each written once over `fearless_simd` and exposed to burn as a backend extension.
//!
//! Maps are channels-last and vectors run across channels, so no sum's order depends on the vector width.
//! No product is fused with a sum unless it is exact, because wasm cannot fuse. Together these make every
//! result the same to the bit on every target.
#![allow(unsafe_code)]

mod adam;
mod axis;
mod block;
mod buffer;
mod convolution;
mod epilogue;
mod extension;
mod lanes;
mod matrix;
mod patches;
mod plumbing;
mod pool;
mod recurrence;
mod second_thread;
mod split;
mod winograd;
pub mod workloads;

pub(crate) use adam::{ADAM_FLOOR, Adam};
pub(crate) use block::{Block, FixedBlock};
pub(crate) use buffer::release_spare_buffers;
pub(crate) use extension::{backward, block, fixed_block, join, recurrence};
pub(crate) use recurrence::Recurrence;
