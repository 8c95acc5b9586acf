//! The threshold test that the TL-PHA paper compares with: a frame must lie near the last accepted one.

use std::{collections::BTreeMap, sync::Arc};

use tlpha_csi::{
    Complex32, DeviceId, Frame, Layout,
    protocol::{Judgement, Reason, Settings},
};
use tlpha_features::Aligner;

use crate::{
    AuthError, Authenticator, Lesson, Stored, Training,
    authenticator::{Finished, take_rows},
};

const USUAL_BUDGET: f32 = 0.01;

pub struct ThresholdTest {
    settings: Settings,
    aligner: Aligner,
    devices: BTreeMap<DeviceId, Reference>,
}

struct Reference {
    /// From the distances between the enrolment's neighbouring frames.
    threshold: f32,
    last_accepted: Vec<Complex32>,
}

impl ThresholdTest {
    pub fn new(settings: Settings, layout: &Arc<Layout>, stored: Option<Stored>) -> Result<Self, AuthError> {
        let (mut arrays, mut devices) = (stored.unwrap_or_default().arrays, BTreeMap::new());
        let names: Vec<String> = arrays.keys().cloned().collect();
        for (name, id) in names.iter().filter_map(|name| Some((name, name.strip_prefix("reference.")?))) {
            let row = take_rows(&mut arrays, name, 1 + 2 * layout.values_per_frame())?;
            let last_accepted = bytemuck::cast_slice(&row[1..=2 * layout.values_per_frame()]).to_vec();
            devices.insert(id.into(), Reference { threshold: row[0], last_accepted });
        }
        Ok(Self { settings, aligner: Aligner::new(layout), devices })
    }

    fn prepare(&mut self, frame: &Frame) -> Vec<Complex32> {
        let mut values = frame.values.clone();
        if self.settings.align {
            self.aligner.align(&mut values);
        }
        values
    }
}

/// ‖new − reference‖² / ‖reference‖².
fn distance(reference: &[Complex32], new: &[Complex32]) -> f32 {
    let difference: f32 = reference.iter().zip(new).map(|(old, new)| (old - new).norm_sqr()).sum();
    difference / reference.iter().map(Complex32::norm_sqr).sum::<f32>()
}

impl Authenticator for ThresholdTest {
    fn devices(&self) -> Vec<DeviceId> {
        self.devices.keys().cloned().collect()
    }

    /// The score is the distance less the threshold.
    fn judge(&mut self, frame: &Frame) -> Judgement {
        let values = self.prepare(frame);
        let Some(reference) = self.devices.get_mut(&frame.id) else { return Judgement::unscored(Reason::NotEnrolled) };
        let threshold = self.settings.threshold.unwrap_or(reference.threshold);
        let judgement =
            Judgement::from_score(distance(&reference.last_accepted, &values) - threshold, Reason::Mismatch);
        if judgement.is_accepted() {
            reference.last_accepted = values;
        }
        judgement
    }

    fn learn(mut self: Box<Self>, lesson: Lesson) -> Result<Box<dyn Training>, AuthError> {
        let budget = self.settings.false_alarm_budget.unwrap_or(USUAL_BUDGET);
        for (id, frames) in lesson {
            let mut frames: Vec<Vec<Complex32>> = frames.iter().map(|frame| self.prepare(frame)).collect();
            let mut distances: Vec<f32> = frames.windows(2).map(|pair| distance(&pair[0], &pair[1])).collect();
            let refused = (budget * distances.len() as f32) as usize;
            let threshold = *distances.select_nth_unstable_by(refused, |a, b| b.total_cmp(a)).1;
            self.devices.insert(id, Reference { threshold, last_accepted: frames.pop().unwrap_or_default() });
        }
        Ok(Box::new(Finished(self, Vec::new())))
    }

    fn remove(&mut self, id: &DeviceId) {
        self.devices.remove(id);
    }

    fn expected(&self, id: &DeviceId) -> Vec<Complex32> {
        self.devices.get(id).map(|reference| reference.last_accepted.clone()).unwrap_or_default()
    }

    fn store(&self) -> Stored {
        let array = |(id, reference): (&DeviceId, &Reference)| {
            let row = [&[reference.threshold], bytemuck::cast_slice(&reference.last_accepted)].concat();
            (format!("reference.{id}"), (vec![row.len()], row))
        };
        Stored { arrays: self.devices.iter().map(array).collect(), ..Stored::default() }
    }
}
