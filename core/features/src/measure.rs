//! The Conv-LSTM paper's two-dimensional measure vector (2D-MV), equations 3 to 6.

use tlpha_csi::Frame;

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

    /// With `remove_gain`, each chain gets unit mean power. Phase and timing leave amplitudes alone.
    pub fn of(frame: &Frame, remove_gain: bool) -> Self {
        let mut values = Vec::with_capacity(frame.values.len());
        for chain in frame.chains() {
            let powers = chain.iter().map(|value| f64::from(value.re).powi(2) + f64::from(value.im).powi(2));
            let mean = powers.clone().sum::<f64>() / chain.len() as f64;
            let scale = if remove_gain && mean > 0.0 { mean.recip() } else { 1.0 };
            values.extend(powers.map(|power| (power * scale).sqrt() as f32));
        }
        Self::new(values)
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
