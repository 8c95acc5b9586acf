//! Feeds the trained layers: a training set as the frozen layers leave it, each sample computed once.

use crate::layer::Features;
use crate::network::Network;
use crate::plan::Extent;
use crate::tensors::{tensor, values};

/// Past 1 GiB, further samples go through the frozen layers every time.
const MOST_CACHED_VALUES: usize = 1 << 28;

pub(crate) struct FrozenFeatures {
    network: Network,
    depth: usize,
    inputs: Vec<f32>,
    /// For each of the first samples, the values of each of its feature tensors; empty until first asked for.
    cache: Vec<Vec<Vec<f32>>>,
}

impl FrozenFeatures {
    pub fn new(network: Network, depth: usize, inputs: Vec<f32>) -> Self {
        let mut frozen = Self { network, depth, inputs, cache: Vec::new() };
        if depth > 0 {
            let room = MOST_CACHED_VALUES / frozen.extents().iter().map(|extent| extent.values()).sum::<usize>();
            frozen.cache.resize(room.min(frozen.inputs.len() / frozen.network.input_length()), Vec::new());
        }
        frozen
    }

    /// Computes and keeps the features of those of `samples` that are new.
    pub fn remember(&mut self, samples: &[usize]) {
        let is_new = |&sample: &usize| self.cache.get(sample).is_some_and(Vec::is_empty);
        let new: Vec<usize> = samples.iter().copied().filter(is_new).collect();
        if new.is_empty() {
            return;
        }
        for feature in self.compute(&new) {
            let batch = values(feature);
            for (&sample, feature) in new.iter().zip(batch.chunks(batch.len() / new.len())) {
                self.cache[sample].push(feature.to_vec());
            }
        }
    }

    pub fn batch(&self, samples: &[usize]) -> Features {
        if !samples.iter().all(|&sample| self.cache.get(sample).is_some_and(|cached| !cached.is_empty())) {
            return self.compute(samples);
        }
        let gather = |(index, extent): (usize, &Extent)| {
            let rows: Vec<&[f32]> = samples.iter().map(|&sample| self.cache[sample][index].as_slice()).collect();
            tensor(rows.concat(), extent.batch_shape(samples.len()))
        };
        self.extents().iter().enumerate().map(gather).collect()
    }

    fn extents(&self) -> &[Extent] {
        &self.network.layers[self.depth].layer.plan.entering
    }

    fn compute(&self, samples: &[usize]) -> Features {
        let length = self.network.input_length();
        let rows: Vec<&[f32]> = samples.iter().map(|&sample| &self.inputs[sample * length..][..length]).collect();
        self.network.infer(rows.concat(), self.depth)
    }
}
