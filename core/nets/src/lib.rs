//! The papers' networks in burn, their kernels and their training.
