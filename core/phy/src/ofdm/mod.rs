//! The stages that Wi-Fi and the sounder share, in the order that a sample meets them:
//! `scan`, `detect`, `synchronise`, `spectrum`, `denoise`, `equalise`, `mode`, `code`.

pub mod bits;
pub mod code;
pub mod denoise;
pub mod detect;
pub mod equalise;
pub mod grid;
pub mod mode;
pub mod scan;
pub mod spectrum;
pub mod synchronise;

use tlpha_csi::Complex32;

/// The level that both transmitters send at, 14 dB below full scale so that OFDM's peaks do not clip.
/// Channel estimates are relative to it: a plain wire from our transmitter measures 1.
pub const TRANSMIT_RMS: f32 = 0.2;

/// Independent accumulators let the compiler vectorise sums and recurrences.
const LANES: usize = 8;

/// Σ a·conj(b).
pub fn inner_product(a: &[Complex32], b: &[Complex32]) -> Complex32 {
    let ((a_groups, a_rest), (b_groups, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [Complex32::ZERO; LANES];
    for (a, b) in a_groups.iter().zip(b_groups) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane].conj();
        }
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b.conj())).sum()
}

pub fn energy(values: &[Complex32]) -> f32 {
    inner_product(values, values).re
}

/// Sets `out[n]` to `first`·exp(j·`step_rad`·n). For a few hundred values only, since rounding builds up.
pub fn fill_phasors(first: Complex32, step_rad: f32, out: &mut [Complex32]) {
    let step = Complex32::cis(step_rad);
    let mut group = [first; LANES];
    for lane in 1..LANES {
        group[lane] = group[lane - 1] * step;
    }
    let stride = step.powu(LANES as u32);
    for out in out.as_chunks_mut::<LANES>().0 {
        *out = group;
        group = group.map(|phasor| phasor * stride);
    }
}

pub fn multiply(values: &mut [Complex32], factors: &[Complex32]) {
    values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
}
