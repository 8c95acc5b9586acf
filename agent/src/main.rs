//! The tlpha agent and command line.
fn main() {}
