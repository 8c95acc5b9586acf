//! Sizes and counts beyond which input is refused. `Layout` holds the limits on one frame.

/// One record of a binary capture. PicoScenes records can carry a burst of baseband samples.
pub const MAX_RECORD_BYTES: usize = 32 << 20;
/// One line of a text capture.
pub const MAX_LINE_BYTES: usize = 8 << 20;
pub const MAX_ID_BYTES: usize = 1024;
/// Distinct layouts in one capture.
pub const MAX_LAYOUTS: usize = 1024;
/// Devices that a summary lists one by one.
pub const MAX_DEVICES: usize = 10_000;
/// Arrays in one `.npz` or `.mat` file.
pub const MAX_ARRAYS: usize = 10_000;
/// One array, after inflating.
pub const MAX_ARRAY_BYTES: u64 = 64 << 30;
/// CSI inflates a few times. An array over [`INFLATION_FREE_BYTES`] may inflate this many times.
pub const MAX_INFLATION: u64 = 100;
pub const INFLATION_FREE_BYTES: u64 = 128 << 20;
/// An array whose frames are not stored one after another is gathered in blocks of this size.
pub const GATHER_BLOCK_BYTES: usize = 128 << 20;
/// A compressed array is inflated anew for each such block, at most this often.
pub const MAX_GATHER_PASSES: u64 = 16;
/// An array of a MAT v7.3 file is held in memory whole.
pub const MAX_HDF5_BYTES: u64 = 1 << 30;
/// The text ids of a MAT file are held in memory too.
pub const MAX_MAT_ID_CHARACTERS: u64 = 32 << 20;
