//! Rates, the ROC and their intervals. A positive is a refused frame, and every share is in percent.

use super::Measure;

/// Neighbouring frames are alike, so intervals come from leaving out one of this many stretches at a time.
const BLOCKS: usize = 10;
/// The 97.5th percentiles of Student's t with `BLOCKS` − 1 degrees of freedom, and of the normal distribution.
const STUDENT_T: f64 = 2.262;
const NORMAL_Z: f64 = 1.96;

#[derive(Clone, Copy, Debug)]
pub struct Judged {
    pub spoofed: bool,
    pub refused: bool,
    /// Higher is more suspect.
    pub score: f32,
}

/// A test's frames, the most suspect first, each with its stretch.
pub struct Scores(Vec<(Judged, usize)>);

impl Scores {
    /// `frames` are in the order in which they were judged.
    pub fn new(frames: &[Judged]) -> Self {
        let spoofed = frames.iter().filter(|frame| frame.spoofed).count();
        let (totals, mut seen) = ([frames.len() - spoofed, spoofed], [0, 0]);
        let with_block = |&frame: &Judged| {
            let class = usize::from(frame.spoofed);
            seen[class] += 1;
            (frame, (seen[class] - 1) * BLOCKS / totals[class])
        };
        let mut scores: Vec<_> = frames.iter().map(with_block).collect();
        scores.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
        Self(scores)
    }

    /// `None` where the test cannot say, as with a true positive rate and no spoofed frame.
    pub fn value(&self, measure: Measure) -> Option<f64> {
        Some(100.0 * self.share(measure, None)?.0)
    }

    /// A 95% interval: the block jackknife's, and never narrower than Wilson's for independent frames.
    pub fn interval(&self, measure: Measure) -> Option<[f64; 2]> {
        let (share, frames) = self.share(measure, None)?;
        let without: Option<Vec<f64>> = (0..BLOCKS).map(|block| Some(self.share(measure, Some(block))?.0)).collect();
        // If one stretch holds all the evidence, nothing shows how the others would have gone.
        let Some(without) = without else { return Some([0.0, 100.0]) };
        let mean = without.iter().sum::<f64>() / BLOCKS as f64;
        let squares: f64 = without.iter().map(|share| (share - mean).powi(2)).sum();
        let reach = STUDENT_T * (squares * (BLOCKS - 1) as f64 / BLOCKS as f64).sqrt();

        let pull = NORMAL_Z.powi(2) / frames;
        let centre = (share + pull / 2.0) / (1.0 + pull);
        let wilson = (pull * share * (1.0 - share) + pull.powi(2) / 4.0).sqrt() / (1.0 + pull);
        let ends = [(share - reach).min(centre - wilson), (share + reach).max(centre + wilson)];
        Some(ends.map(|end| 100.0 * end.clamp(0.0, 1.0)))
    }

    /// The best true positive rate at each of `false_positive_rates`.
    pub fn roc(&self, false_positive_rates: &[f64]) -> Option<Vec<f64>> {
        let corners = self.corners(None)?;
        let at = |rate: &f64| {
            let next = corners.partition_point(|corner| corner[0] <= rate / 100.0).max(1);
            let [x, y] = corners[next - 1];
            100.0 * corners.get(next).map_or(y, |end| y + (end[1] - y) * (rate / 100.0 - x) / (end[0] - x))
        };
        Some(false_positive_rates.iter().map(at).collect())
    }

    fn frames(&self, without: Option<usize>) -> impl Iterator<Item = &Judged> {
        self.0.iter().filter(move |(_, block)| Some(*block) != without).map(|(frame, _)| frame)
    }

    /// From 0 to 1, with the number of frames that it rests on.
    fn share(&self, measure: Measure, without: Option<usize>) -> Option<(f64, f64)> {
        let mut counts = [[0.0; 2]; 2];
        self.frames(without).for_each(|frame| counts[usize::from(frame.spoofed)][usize::from(frame.refused)] += 1.0);
        let [[true_negatives, false_positives], [false_negatives, true_positives]] = counts;
        let (genuine, spoofed): (f64, f64) = (true_negatives + false_positives, false_negatives + true_positives);
        let ratio = |part: f64, whole: f64| (whole > 0.0).then(|| (part / whole, whole));
        match measure {
            Measure::AuthenticationRate => ratio(true_negatives, genuine),
            Measure::TruePositiveRate => ratio(true_positives, spoofed),
            // With nothing to detect, the rest only repeat the authentication rate.
            Measure::DetectionRate if spoofed > 0.0 => ratio(true_positives + true_negatives, genuine + spoofed),
            Measure::FalsePositiveRate => ratio(false_positives, genuine),
            Measure::FalseDiscoveryRate if spoofed > 0.0 => ratio(false_positives, false_positives + true_positives),
            Measure::Auc => {
                let corners = self.corners(without)?;
                let area = corners.windows(2).map(|side| (side[1][0] - side[0][0]) * side[0][1].midpoint(side[1][1]));
                Some((area.sum::<f64>().min(1.0), genuine.min(spoofed)))
            }
            Measure::EqualErrorRate => {
                let corners = self.corners(without)?;
                let excess = |[false_rate, true_rate]: [f64; 2]| false_rate - (1.0 - true_rate);
                let next = corners.partition_point(|&corner| excess(corner) < 0.0);
                let (start, end) = (corners[next - 1], corners[next]);
                let along = excess(start) / (excess(start) - excess(end));
                Some((start[0] + along * (end[0] - start[0]), genuine + spoofed))
            }
            _ => None,
        }
    }

    /// The ROC from (0, 0) to (1, 1), as false and true positive rates. Equal scores make one sloping side.
    fn corners(&self, without: Option<usize>) -> Option<Vec<[f64; 2]>> {
        let (mut corners, mut counts, mut last) = (Vec::new(), [0.0; 2], None);
        for frame in self.frames(without) {
            if last.replace(frame.score) != Some(frame.score) {
                corners.push(counts);
            }
            counts[usize::from(frame.spoofed)] += 1.0;
        }
        corners.push(counts);
        let scaled = corners.iter().map(|corner| [corner[0] / counts[0], corner[1] / counts[1]]);
        (!counts.contains(&0.0)).then(|| scaled.collect())
    }
}
