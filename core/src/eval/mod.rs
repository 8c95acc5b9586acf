//! Splits, metrics, and the papers' experiments as data.
