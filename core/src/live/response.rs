//! A frame's amplitudes, thinned for drawing.

use tlpha_csi::{
    Complex32, Frame,
    protocol::{Response, WATERFALL_DB},
};

pub const MOST_CHAINS: usize = 4;
/// Divisible by every number of chains up to that.
pub const WATERFALL_ROWS: usize = 192;
const MOST_POINTS: usize = 64;

pub fn response(frame: &Frame) -> Response {
    let points = frame.layout.subcarriers().len().min(MOST_POINTS);
    frame.chains().take(MOST_CHAINS).map(|chain| levels_db(chain, points)).collect()
}

/// The frame's first chains end to end.
pub fn waterfall_column(frame: &Frame) -> Vec<u8> {
    let ([low, high], chains) = (WATERFALL_DB, response(frame));
    let rows_per_chain = WATERFALL_ROWS / chains.len().max(1);
    let level = |row: usize| {
        let chain = chains.get(row / rows_per_chain)?;
        Some((255.0 * (chain[row % rows_per_chain * chain.len() / rows_per_chain] - low) / (high - low)) as u8)
    };
    (0..WATERFALL_ROWS).map(|row| level(row).unwrap_or(0)).collect()
}

/// In dB about the chain's mean, since the gain changes with every frame. What is not a number lies at the floor.
fn levels_db(chain: &[Complex32], points: usize) -> Vec<f32> {
    let mean = chain.iter().map(Complex32::norm_sqr).sum::<f32>() / chain.len() as f32;
    let level = |point: usize| 10.0 * (chain[point * chain.len() / points].norm_sqr() / mean).log10();
    let [low, high] = WATERFALL_DB;
    (0..points).map(level).map(|db| if db.is_nan() { low } else { db.clamp(low, high) }).collect()
}
