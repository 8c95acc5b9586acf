//! The commands that measure methods.
