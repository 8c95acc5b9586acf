//! Frames kept in the model, so that a later change of devices can be learned without forgetting these.

use std::{collections::BTreeMap, sync::Arc};

use tlpha_csi::{
    Complex32, DeviceId, Frame, Layout,
    random::{Generator, index},
};
use tlpha_nets::Weights;

use crate::AuthError;

/// A device keeps about this many values, within the two bounds below.
const VALUES_PER_DEVICE: usize = 20_000;
const FEWEST: usize = 10;
const MOST: usize = 100;
const PREFIX: &str = "examples.";

#[derive(Clone, Default)]
pub struct Examples(BTreeMap<DeviceId, Vec<Frame>>);

impl Examples {
    /// Keeps some of `frames`, evenly spread and ending with the last.
    pub fn keep(&mut self, id: &DeviceId, frames: &[Frame]) {
        let count = (VALUES_PER_DEVICE / frames[0].values.len()).clamp(FEWEST, MOST).min(frames.len());
        self.0.insert(id.clone(), (1..=count).map(|nth| frames[nth * frames.len() / count - 1].clone()).collect());
    }

    pub fn remove(&mut self, id: &DeviceId) {
        self.0.remove(id);
    }

    pub fn ids(&self) -> Vec<DeviceId> {
        self.0.keys().cloned().collect()
    }

    pub fn of(&self, id: &DeviceId) -> &[Frame] {
        self.0.get(id).map_or(&[], Vec::as_slice)
    }

    /// Those of any one other device.
    pub fn of_another(&self, id: &DeviceId, random: &mut Generator) -> Option<&[Frame]> {
        let count = self.0.len() - usize::from(self.0.contains_key(id));
        let mut others = self.0.iter().filter(|(other, _)| *other != id);
        others.nth((count > 0).then(|| index(random, count))?).map(|(_, frames)| frames.as_slice())
    }

    pub fn latest(&self, id: &DeviceId) -> Vec<Complex32> {
        self.of(id).last().map(|frame| frame.values.clone()).unwrap_or_default()
    }

    /// One array `examples.ID` of shape `[frames, values, 2]` for each device.
    pub fn store(&self, arrays: &mut Weights) {
        for (id, frames) in &self.0 {
            let parts = frames.iter().flat_map(|frame| bytemuck::cast_slice(&frame.values)).copied().collect();
            arrays.insert(format!("{PREFIX}{id}"), (vec![frames.len(), frames[0].values.len(), 2], parts));
        }
    }

    /// Takes its arrays out of `arrays`.
    pub fn load(arrays: &mut Weights, layout: &Arc<Layout>) -> Result<Self, AuthError> {
        let mut examples = Self::default();
        for (name, (_, parts)) in arrays.extract_if(.., |name, _| name.starts_with(PREFIX)) {
            let id = DeviceId::from(&name[PREFIX.len()..]);
            let frame = |parts: &[f32]| {
                let values = parts.as_chunks().0.iter().map(|&[re, im]| Complex32::new(re, im)).collect();
                Frame::new(0.0, id.clone(), layout.clone(), values)
            };
            let frames: Vec<Frame> = parts.chunks(2 * layout.values_per_frame()).map(frame).collect();
            if frames.is_empty() || !frames.iter().all(Frame::is_usable) {
                return Err(AuthError::damaged(format!("the frames of {id} do not fit their layout")));
            }
            examples.0.insert(id, frames);
        }
        Ok(examples)
    }
}
