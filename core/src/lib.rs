//! Physical-layer authentication from channel state information.
