//! The TL-PHA paper's method: a learner names the sender of a frame, and a claim holds if it names the same.
//! The Conv-LSTM paper's static counterparts work the same way, on amplitudes.

use std::sync::Arc;

use tlpha_channel::simulated_stranger;
use tlpha_csi::{
    Complex32, DeviceId, Frame, Layout,
    protocol::{Judgement, Reason, Settings},
    random::generator,
};
use tlpha_features::{Aligner, Amplitudes, append_matrix_u, augment, matrix_u_shape};
use tlpha_nets::{Dataset, Network, TrainSettings};

use crate::{
    AuthError, Authenticator, Lesson, Stored, Training,
    examples::Examples,
    learner::{Fitted, Learner, Shape, Task, usual_epochs},
};

const BATCH: usize = 32;
const FEWEST_STRANGERS: usize = 200;

/// The device behind each output. `None` is one that no id may claim: simulated strangers, or a removed device.
type Classes = Vec<Option<DeviceId>>;

#[derive(Clone, Copy)]
pub enum Input {
    MatrixU,
    Amplitudes,
}

#[derive(Clone)]
pub struct Classifier {
    learner: Learner,
    input: Input,
    settings: Settings,
    layout: Arc<Layout>,
    aligner: Aligner,
    fitted: Option<Fitted>,
    classes: Classes,
    examples: Examples,
}

impl Classifier {
    pub fn new(
        learner: Learner,
        input: Input,
        settings: Settings,
        layout: Arc<Layout>,
        stored: Option<Stored>,
    ) -> Result<Self, AuthError> {
        let (aligner, examples) = (Aligner::new(&layout), Examples::default());
        let mut this = Self { learner, input, settings, layout, aligner, fitted: None, classes: Vec::new(), examples };
        if let Some(Stored { state, mut arrays }) = stored {
            this.classes = serde_json::from_slice(&state).map_err(AuthError::damaged)?;
            this.examples = Examples::load(&mut arrays, &this.layout)?;
            if this.classes.len() < 2 || !this.classes.iter().flatten().eq(&this.examples.ids()) {
                return Err(AuthError::damaged("its classes are not its devices"));
            }
            this.fitted = Some(Fitted::load(learner, this.shape(&this.classes), arrays)?);
        }
        Ok(this)
    }

    fn shape(&self, classes: &Classes) -> Shape {
        let (rows, columns) = match self.input {
            Input::MatrixU => matrix_u_shape(&self.layout),
            Input::Amplitudes => (self.layout.values_per_frame(), 1),
        };
        Shape { rows, columns, classes: classes.len() }
    }

    fn inputs<'a>(&mut self, frames: impl IntoIterator<Item = &'a Frame>) -> Vec<f32> {
        let mut inputs = Vec::new();
        for frame in frames {
            match self.input {
                Input::Amplitudes => inputs.extend(Amplitudes::of(frame, self.settings.align).values()),
                Input::MatrixU => {
                    let mut values = frame.values.clone();
                    if self.settings.align {
                        self.aligner.align(&mut values);
                    }
                    append_matrix_u(&self.layout, &values, &mut inputs);
                }
            }
        }
        inputs
    }

    /// Equations 6 to 8, with the new samples of Algorithm 5 or 6.
    fn dataset(&mut self, classes: &Classes, lesson: &Lesson) -> Dataset {
        let random = &mut generator(self.settings.seed, 0);
        let Shape { rows, columns, .. } = self.shape(classes);
        let mut dataset = Dataset { inputs: Vec::new(), labels: Vec::new() };
        for (label, class) in (0..).zip(classes) {
            let inputs = if let Some(id) = class {
                let mut inputs = self.inputs(&lesson[id]);
                inputs.extend(augment(self.settings.augmentation, &inputs, (rows, columns), random));
                inputs
            } else {
                let genuine: Vec<&Frame> = lesson.values().flatten().collect();
                let originals = genuine.iter().cycle().take(FEWEST_STRANGERS.max(2 * genuine.len()));
                let strangers: Vec<Frame> = originals.map(|frame| simulated_stranger(frame, random)).collect();
                self.inputs(&strangers)
            };
            dataset.labels.extend(std::iter::repeat_n(label, inputs.len() / (rows * columns)));
            dataset.inputs.extend(inputs);
        }
        dataset
    }

    /// Algorithm 3: the trained network with a last layer for `classes`, and how to fine-tune it.
    fn migrate(&self, network: &Network, classes: &Classes, settings: &mut TrainSettings) -> Network {
        let freezable = network.config().architecture.freezable_layers();
        // Features made for telling devices apart do not fence one in, so a lone device trains them too.
        let usual = if classes.contains(&None) { 0 } else { freezable };
        settings.frozen_layers = self.settings.frozen_layers.map_or(usual, |layers| freezable.min(layers as usize));
        let old_position = |class| self.classes.iter().position(|old| old.is_some() && old == class);
        network.with_classes(&classes.iter().map(old_position).collect::<Vec<_>>(), self.settings.seed)
    }
}

impl Authenticator for Classifier {
    fn devices(&self) -> Vec<DeviceId> {
        self.examples.ids()
    }

    /// Algorithm 4. The score is how far the likeliest other sender's logit exceeds the claimed one's.
    fn judge(&mut self, frame: &Frame) -> Judgement {
        let input = self.inputs([frame]);
        let claimed = self.classes.iter().position(|class| class.as_ref() == Some(&frame.id));
        let (Some(fitted), Some(claimed)) = (&self.fitted, claimed) else {
            return Judgement::unscored(Reason::NotEnrolled);
        };
        let logits = fitted.logits(&input);
        let others = (0..logits.len()).filter(|&class| class != claimed);
        let rival = others.max_by(|&a, &b| logits[a].total_cmp(&logits[b])).expect("there are at least two classes");
        // Rounding up makes a tie a refusal.
        let score = (logits[rival] - logits[claimed]).next_up();
        Judgement::from_score(score, self.classes[rival].clone().map_or(Reason::Mismatch, Reason::LooksLike))
    }

    /// Algorithm 2 the first time, and Algorithm 3 after that.
    fn learn(mut self: Box<Self>, mut lesson: Lesson) -> Result<Box<dyn Training>, AuthError> {
        lesson.iter().for_each(|(id, frames)| self.examples.keep(id, frames));
        for id in self.examples.ids() {
            lesson.entry(id).or_insert_with_key(|id| self.examples.of(id).to_vec());
        }
        let mut classes: Classes = lesson.keys().cloned().map(Some).collect();
        // A softmax over one class accepts everyone.
        classes.extend((lesson.len() == 1).then_some(None));

        let dataset = self.dataset(&classes, &lesson);
        let chosen_epochs = if self.fitted.is_some() { self.settings.fine_tuning_epochs } else { self.settings.epochs };
        let epochs = chosen_epochs.unwrap_or(usual_epochs(dataset.labels.len(), BATCH));
        let seed = self.settings.seed;
        let mut settings = TrainSettings { epochs, batch: BATCH, seed, balance_classes: true, ..Default::default() };
        let trained = self.fitted.as_ref().and_then(Fitted::network);
        let start = trained.map(|network| self.migrate(network, &classes, &mut settings));
        settings.learning_rate = self.settings.learning_rate.unwrap_or(settings.learning_rate);
        let task = Task { learner: self.learner, shape: self.shape(&classes), dataset, start, settings };
        self.classes = classes;
        task.training(move |fitted| Box::new(Self { fitted: Some(fitted), ..(*self).clone() }))
    }

    fn remove(&mut self, id: &DeviceId) {
        self.examples.remove(id);
        self.classes.iter_mut().for_each(|class| _ = class.take_if(|known| known == id));
    }

    fn expected(&self, id: &DeviceId) -> Vec<Complex32> {
        self.examples.latest(id)
    }

    fn store(&self) -> Stored {
        let mut arrays = self.fitted.as_ref().map(Fitted::store).unwrap_or_default();
        self.examples.store(&mut arrays);
        Stored { state: serde_json::to_vec(&self.classes).expect("ids are text"), arrays }
    }
}
