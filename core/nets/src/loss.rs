//! Softmax cross-entropy, with its gradient in closed form.

/// A class this far below the best counts as impossible, which keeps slow subnormal numbers out of the gradients.
const NEGLIGIBLE_LOGIT: f32 = -28.0;

pub(crate) struct BatchLoss {
    /// The sum over the batch of each sample's weighted loss.
    pub total: f32,
    pub correct: usize,
    /// The gradient of the batch's mean loss with respect to the logits.
    pub gradient: Vec<f32>,
}

/// Weights that give every class with samples the same share of the loss, and average 1 over the samples.
pub(crate) fn balancing_weights(labels: &[u32], classes: usize) -> Vec<f32> {
    let mut counts = vec![0_usize; classes];
    for &label in labels {
        counts[label as usize] += 1;
    }
    let share = labels.len() as f32 / counts.iter().filter(|&&count| count > 0).count() as f32;
    counts.iter().map(|&count| share / count.max(1) as f32).collect()
}

pub(crate) fn cross_entropy(mut logits: Vec<f32>, labels: &[usize], class_weights: &[f32]) -> BatchLoss {
    let (mut total, mut correct) = (0.0, 0);
    for (row, &label) in logits.chunks_mut(class_weights.len()).zip(labels) {
        let best = (0..row.len()).fold(0, |best, class| if row[class] > row[best] { class } else { best });
        let (highest, labelled) = (row[best], row[label]);
        // libm gives the same bits on every target, which the standard library does not promise.
        for value in row.iter_mut() {
            *value = if *value - highest < NEGLIGIBLE_LOGIT { 0.0 } else { libm::expf(*value - highest) };
        }
        let sum: f32 = row.iter().sum();
        total += class_weights[label] * (libm::logf(sum) + (highest - labelled));
        correct += usize::from(best == label);
        let weight = class_weights[label] / labels.len() as f32;
        for (class, value) in row.iter_mut().enumerate() {
            *value = weight * (*value / sum - f32::from(class == label));
        }
    }
    BatchLoss { total, correct, gradient: logits }
}
