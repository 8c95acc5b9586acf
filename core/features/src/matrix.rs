//! The real matrix U = [Re H, Im H] of the TL-PHA paper's equations 3 to 5.

use tlpha_csi::{Complex32, Layout};

/// Rows m = subcarriers x transmit antennas, and columns 2n = twice the receive antennas.
pub fn matrix_u_shape(layout: &Layout) -> (usize, usize) {
    (layout.subcarriers().len() * layout.tx(), 2 * layout.rx())
}

/// Appends U, row by row, for a frame's `values`.
pub fn append_matrix_u(layout: &Layout, values: &[Complex32], matrix: &mut Vec<f32>) {
    let subcarriers = layout.subcarriers().len();
    matrix.reserve(2 * values.len());
    for from_one_antenna in values.chunks_exact(subcarriers * layout.rx()) {
        for position in 0..subcarriers {
            let row = || from_one_antenna[position..].iter().step_by(subcarriers);
            matrix.extend(row().map(|value| value.re).chain(row().map(|value| value.im)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_subcarriers_by_transmitter_and_real_parts_come_first() {
        let layout = Layout::centred(2, None, 2, 2).unwrap();
        let values: Vec<_> = (1..=8).map(|n| Complex32::new(n as f32, -n as f32)).collect();
        let mut matrix = Vec::new();
        append_matrix_u(&layout, &values, &mut matrix);
        assert_eq!(matrix_u_shape(&layout), (4, 4));
        assert_eq!(matrix, [1., 3., -1., -3., 2., 4., -2., -4., 5., 7., -5., -7., 6., 8., -6., -8.]);
    }
}
