//! What the worker's two wasm modules share. `tlpha-worker` runs the engine, training and the Lab. `tlpha-reader` has
//! the file formats and the receivers, nearly half of the code, and a worker loads it only when it is given files.

pub mod scope;

use tlpha_core::protocol::Batch;

/// A file's next frames, from the reader to the worker, and how the file ended if it did.
pub type Piece = (Batch, Option<Result<(), String>>);
