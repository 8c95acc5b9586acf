//! The Conv-LSTM paper's Algorithm 1: a frame is measured against the device's last M accepted ones,
//! and one two-class learner, shared by all devices, judges that 2D-MV.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use tlpha_channel::simulated_stranger;
use tlpha_csi::{
    Complex32, DeviceId, Frame, Layout,
    protocol::{Judgement, Reason, Settings},
    random::{Generator, generator, index},
};
use tlpha_features::{Amplitudes, append_2d_mv};
use tlpha_nets::{Dataset, TrainSettings};

use crate::{
    AuthError, Authenticator, Lesson, Stored, Training,
    authenticator::take_rows,
    examples::Examples,
    learner::{Fitted, Learner, Shape, Task, usual_epochs},
};

const USUAL_WINDOW: u32 = 20;
/// The paper's Table 3.
const BATCH: usize = 128;
const LEARNING_RATE: f64 = 5e-3;
const RETRAINING_EPOCHS: u32 = 3;

type Window = VecDeque<Amplitudes>;

#[derive(Clone)]
pub struct Windowed {
    learner: Learner,
    settings: Settings,
    fitted: Option<Fitted>,
    /// The mean and spread of the distance, then of the correlation, in the first training.
    scaling: [f32; 4],
    windows: BTreeMap<DeviceId, Window>,
    examples: Examples,
    /// 2D-MVs of accepted frames, each followed by a stand-in attacker's, since the last retraining.
    recent: Vec<f32>,
    random: Generator,
}

impl Windowed {
    pub fn new(
        learner: Learner,
        settings: Settings,
        layout: &Arc<Layout>,
        stored: Option<Stored>,
    ) -> Result<Self, AuthError> {
        let mut this = Self {
            learner,
            settings,
            fitted: None,
            scaling: [0.0, 1.0, 0.0, 1.0],
            windows: BTreeMap::new(),
            examples: Examples::default(),
            recent: Vec::new(),
            random: generator(settings.seed, 0),
        };
        if let Some(Stored { mut arrays, .. }) = stored {
            let (length, values) = (this.shape().rows, layout.values_per_frame());
            this.examples = Examples::load(&mut arrays, layout)?;
            for id in this.examples.ids() {
                let window = take_rows(&mut arrays, &format!("window.{id}"), length * values)?;
                let frames = window.chunks_exact(values).take(length).map(|frame| Amplitudes::new(frame.to_vec()));
                this.windows.insert(id, frames.collect());
            }
            this.scaling.copy_from_slice(&take_rows(&mut arrays, "scaling", 4)?[..4]);
            this.fitted = Some(Fitted::load(learner, this.shape(), arrays)?);
        }
        Ok(this)
    }

    /// Class 0 is Alice and class 1 is Eve.
    fn shape(&self) -> Shape {
        Shape { rows: self.settings.window.unwrap_or(USUAL_WINDOW) as usize, columns: 2, classes: 2 }
    }

    fn amplitudes(&self, frame: &Frame) -> Amplitudes {
        Amplitudes::of(frame, self.settings.align)
    }

    /// Training needs an attacker and use has none, so another device stands in, or else a simulated one.
    fn stand_in(&mut self, genuine: &Frame) -> Amplitudes {
        match self.examples.of_another(&genuine.id, &mut self.random) {
            Some(frames) => Amplitudes::of(&frames[index(&mut self.random, frames.len())], self.settings.align),
            None => Amplitudes::of(&simulated_stranger(genuine, &mut self.random), self.settings.align),
        }
    }

    /// Slides a window over a device's frames, and appends a genuine and an attacker's 2D-MV at each step.
    /// Returns the last window.
    fn slide(&mut self, frames: &[Frame], pairs: &mut Vec<f32>) -> Window {
        let length = self.shape().rows;
        let (first, later) = frames.split_at(length.min(frames.len() / 2));
        let mut window: Window = first.iter().cycle().take(length).map(|frame| self.amplitudes(frame)).collect();
        for frame in later {
            let genuine = self.amplitudes(frame);
            append_2d_mv(&window, &genuine, pairs);
            append_2d_mv(&window, &self.stand_in(frame), pairs);
            advance(&mut window, genuine);
        }
        window
    }

    fn standardise(&self, measures: &mut [f32]) {
        for (value, scale) in measures.iter_mut().zip(self.scaling.as_chunks::<2>().0.iter().cycle()) {
            *value = (*value - scale[0]) / scale[1];
        }
    }

    fn task(&self, mut pairs: Vec<f32>, epochs: Option<u32>) -> Task {
        self.standardise(&mut pairs);
        let (shape, samples) = (self.shape(), pairs.len() / (2 * self.shape().rows));
        let start = self.fitted.as_ref().and_then(Fitted::network).cloned();
        let settings = TrainSettings {
            epochs: epochs.unwrap_or(usual_epochs(samples, BATCH)),
            batch: BATCH,
            learning_rate: self.settings.learning_rate.unwrap_or(LEARNING_RATE),
            seed: self.settings.seed,
            ..TrainSettings::default()
        };
        let dataset = Dataset { inputs: pairs, labels: [0, 1].into_iter().cycle().take(samples).collect() };
        Task { learner: self.learner, shape, dataset, start, settings }
    }

    /// Section 4's regular retraining, from the method's own verdicts.
    fn rehearse(&mut self, frame: &Frame, genuine: &Amplitudes, every: u32) {
        let attacker = self.stand_in(frame);
        for query in [genuine, &attacker] {
            append_2d_mv(&self.windows[&frame.id], query, &mut self.recent);
        }
        if self.recent.len() >= every as usize * 4 * self.shape().rows {
            let pairs = std::mem::take(&mut self.recent);
            // If these frames cannot be fitted, what was learned before still holds.
            if let Ok(fitted) = self.task(pairs, Some(RETRAINING_EPOCHS)).run() {
                self.fitted = Some(fitted);
            }
        }
    }
}

/// Equation 7.
fn advance(window: &mut Window, accepted: Amplitudes) {
    window.pop_front();
    window.push_back(accepted);
}

fn mean_and_spread(values: impl Iterator<Item = f32> + Clone) -> [f32; 2] {
    let (values, count) = (values.clone().map(f64::from), values.count() as f64);
    let mean = values.clone().sum::<f64>() / count;
    let spread = (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    [mean as f32, if spread > 0.0 { spread as f32 } else { 1.0 }]
}

impl Authenticator for Windowed {
    fn devices(&self) -> Vec<DeviceId> {
        self.examples.ids()
    }

    /// The score is Eve's logit less Alice's (equations 14 to 16).
    fn judge(&mut self, frame: &Frame) -> Judgement {
        let (Some(fitted), Some(window)) = (&self.fitted, self.windows.get(&frame.id)) else {
            return Judgement::unscored(Reason::NotEnrolled);
        };
        let (query, mut measures) = (self.amplitudes(frame), Vec::with_capacity(2 * window.len()));
        append_2d_mv(window, &query, &mut measures);
        self.standardise(&mut measures);
        let logits = fitted.logits(&measures);
        let judgement = Judgement::from_score((logits[1] - logits[0]).next_up(), Reason::Mismatch);
        if judgement.is_accepted() {
            if let Some(every) = self.settings.retrain_every {
                self.rehearse(frame, &query, every);
            }
            self.windows.get_mut(&frame.id).into_iter().zip([query]).for_each(|(window, query)| advance(window, query));
        }
        judgement
    }

    fn learn(mut self: Box<Self>, lesson: Lesson) -> Result<Box<dyn Training>, AuthError> {
        lesson.iter().for_each(|(id, frames)| self.examples.keep(id, frames));
        let mut pairs = Vec::new();
        for id in self.examples.ids() {
            if let Some(frames) = lesson.get(&id) {
                let window = self.slide(frames, &mut pairs);
                self.windows.insert(id, window);
            } else {
                let kept = self.examples.of(&id).to_vec();
                self.slide(&kept, &mut pairs);
            }
        }
        let epochs = if self.fitted.is_some() { self.settings.fine_tuning_epochs } else { self.settings.epochs };
        if self.fitted.is_none() {
            let [distance, correlation] =
                [0, 1].map(|column| mean_and_spread(pairs[column..].iter().copied().step_by(2)));
            self.scaling = [distance[0], distance[1], correlation[0], correlation[1]];
        }
        self.task(pairs, epochs).training(move |fitted| Box::new(Self { fitted: Some(fitted), ..(*self).clone() }))
    }

    fn remove(&mut self, id: &DeviceId) {
        self.examples.remove(id);
        self.windows.remove(id);
    }

    fn expected(&self, id: &DeviceId) -> Vec<Complex32> {
        let latest = self.windows.get(id).and_then(Window::back);
        latest.into_iter().flat_map(Amplitudes::values).map(Complex32::from).collect()
    }

    fn store(&self) -> Stored {
        let mut arrays = self.fitted.as_ref().map(Fitted::store).unwrap_or_default();
        self.examples.store(&mut arrays);
        arrays.insert("scaling".into(), (vec![2, 2], self.scaling.to_vec()));
        for (id, window) in &self.windows {
            let values: Vec<f32> = window.iter().flat_map(Amplitudes::values).copied().collect();
            arrays.insert(format!("window.{id}"), (vec![window.len(), values.len() / window.len()], values));
        }
        Stored { arrays, ..Stored::default() }
    }
}
