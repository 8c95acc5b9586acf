//! What the methods see of a frame: aligned values, the matrix U, the 2D-MV, and augmented sets.

mod align;
mod augment;
mod matrix;
mod measure;

pub use align::Aligner;
pub use augment::augment;
pub use matrix::{append_matrix_u, matrix_u_shape};
pub use measure::{Amplitudes, append_2d_mv};
