//! Capture files to CSI frames, and back.
