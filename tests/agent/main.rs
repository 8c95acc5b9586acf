//! The real binary, driven as its users drive it.

mod commands;
mod guard;
mod lab;
mod streaming;
mod support;
