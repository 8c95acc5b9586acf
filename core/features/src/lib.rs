//! What the methods see of a frame.
