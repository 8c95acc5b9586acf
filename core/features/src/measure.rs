//! The Conv-LSTM paper's two-dimensional measure vector (2D-MV), equations 3 to 6.

use tlpha_csi::Complex32;

/// A frame's amplitudes, with the sums that comparing them needs.
#[derive(Clone, Debug)]
pub struct Amplitudes {
    values: Vec<f32>,
    mean: f32,
    /// The norm of the values less their mean.
    spread: f32,
}

impl Amplitudes {
    pub fn new(values: Vec<f32>) -> Self {
        let mean = values.iter().sum::<f32>() / values.len() as f32;
        let spread = values.iter().map(|value| (value - mean).powi(2)).sum::<f32>().sqrt();
        Self { values, mean, spread }
    }

    pub fn of(values: &[Complex32]) -> Self {
        Self::new(values.iter().map(|value| value.norm_sqr().sqrt()).collect())
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The Euclidean distance (equation 3) and the Pearson correlation (equation 4), zero if either is flat.
    fn measure(&self, other: &Self) -> [f32; 2] {
        let (squared, covariance) =
            self.values.iter().zip(&other.values).fold((0.0, 0.0), |sums, (a, b)| {
                (sums.0 + (a - b).powi(2), sums.1 + (a - self.mean) * (b - other.mean))
            });
        let spreads = self.spread * other.spread;
        [f32::sqrt(squared), if spreads > 0.0 { covariance / spreads } else { 0.0 }]
    }
}

/// Appends the M x 2 matrix of equation 5: `query` measured against each frame of the window.
pub fn append_2d_mv<'a>(window: impl IntoIterator<Item = &'a Amplitudes>, query: &Amplitudes, matrix: &mut Vec<f32>) {
    matrix.extend(window.into_iter().flat_map(|known| known.measure(query)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_distance_and_correlation_for_each_frame_of_the_window() {
        let window = [vec![2., 4., 6.], vec![3., 2., 1.], vec![1., 1., 1.]].map(Amplitudes::new);
        let mut matrix = Vec::new();
        append_2d_mv(&window, &Amplitudes::new(vec![1., 2., 3.]), &mut matrix);
        let expected = [14f32.sqrt(), 1.0, 8f32.sqrt(), -1.0, 5f32.sqrt(), 0.0];
        assert_eq!(matrix.len(), 6);
        assert!(matrix.iter().zip(expected).all(|(got, want)| (got - want).abs() < 1e-6), "{matrix:?}");
    }
}
