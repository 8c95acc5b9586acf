//! The TL-PHA paper's method: a network names the sender of U, and a claim holds if it names the same.

use std::sync::Arc;

use tlpha_channel::simulated_stranger;
use tlpha_csi::{
    Complex32, DeviceId, Frame, Layout,
    protocol::{Judgement, Reason, Settings},
    random::generator,
};
use tlpha_features::{Aligner, append_matrix_u, augment, matrix_u_shape};
use tlpha_nets::{Architecture, Dataset, Network, NetworkConfig, TrainSettings};

use crate::{AuthError, Authenticator, Lesson, Stored, Training, examples::Examples, network_training::train};

const BATCH: usize = 32;
/// Without a setting, training takes this many epochs, or as many as keep it within these steps.
const USUAL_EPOCHS: usize = 30;
const STEP_BOUNDS: [usize; 2] = [200, 1500];
/// The last layer alone is a convex problem, which takes long steps well.
const LAST_LAYER_LEARNING_RATE: f64 = 0.01;
const FEWEST_STRANGERS: usize = 200;

/// The device behind each output. `None` is one that no id may claim: simulated strangers, or a removed device.
type Classes = Vec<Option<DeviceId>>;

pub struct Classifier {
    architecture: Architecture,
    settings: Settings,
    layout: Arc<Layout>,
    aligner: Aligner,
    network: Option<Network>,
    classes: Classes,
    examples: Examples,
}

impl Classifier {
    pub fn new(
        architecture: Architecture,
        settings: Settings,
        layout: Arc<Layout>,
        stored: Option<Stored>,
    ) -> Result<Self, AuthError> {
        let (aligner, examples) = (Aligner::new(&layout), Examples::default());
        let mut this = Self { architecture, settings, layout, aligner, network: None, classes: Vec::new(), examples };
        if let Some(Stored { state, mut arrays }) = stored {
            this.classes = serde_json::from_slice(&state).map_err(AuthError::damaged)?;
            this.examples = Examples::load(&mut arrays, &this.layout)?;
            if this.classes.len() < 2 || !this.classes.iter().flatten().eq(&this.examples.ids()) {
                return Err(AuthError::damaged("its classes are not its devices"));
            }
            this.network = Some(Network::from_weights(this.config(this.classes.len()), &arrays)?);
        }
        Ok(this)
    }

    fn config(&self, classes: usize) -> NetworkConfig {
        let (rows, columns) = matrix_u_shape(&self.layout);
        NetworkConfig { architecture: self.architecture, rows, columns, classes }
    }

    /// Equation 4 for each frame, after alignment.
    fn matrices<'a>(&mut self, frames: impl IntoIterator<Item = &'a Frame>) -> Vec<f32> {
        let mut matrices = Vec::new();
        for frame in frames {
            let mut values = frame.values.clone();
            if self.settings.align {
                self.aligner.align(&mut values);
            }
            append_matrix_u(&self.layout, &values, &mut matrices);
        }
        matrices
    }

    /// Equations 6 to 8, with the new samples of Algorithm 5 or 6.
    fn dataset(&mut self, classes: &Classes, lesson: &Lesson) -> Dataset {
        let random = &mut generator(self.settings.seed, 0);
        let shape = matrix_u_shape(&self.layout);
        let mut dataset = Dataset { inputs: Vec::new(), labels: Vec::new() };
        for (label, class) in (0..).zip(classes) {
            let matrices = if let Some(id) = class {
                let mut matrices = self.matrices(&lesson[id]);
                matrices.extend(augment(self.settings.augmentation, &matrices, shape, random));
                matrices
            } else {
                let genuine: Vec<&Frame> = lesson.values().flatten().collect();
                let originals = genuine.iter().cycle().take(FEWEST_STRANGERS.max(2 * genuine.len()));
                let strangers: Vec<Frame> = originals.map(|frame| simulated_stranger(frame, random)).collect();
                self.matrices(&strangers)
            };
            dataset.labels.extend(std::iter::repeat_n(label, matrices.len() / (shape.0 * shape.1)));
            dataset.inputs.extend(matrices);
        }
        dataset
    }

    fn epochs(&self, samples: usize) -> u32 {
        let per_epoch = samples.div_ceil(BATCH);
        let steps = (USUAL_EPOCHS * per_epoch).clamp(STEP_BOUNDS[0], STEP_BOUNDS[1]);
        let chosen = if self.network.is_some() { self.settings.fine_tuning_epochs } else { self.settings.epochs };
        chosen.unwrap_or(steps.div_ceil(per_epoch) as u32)
    }
}

impl Authenticator for Classifier {
    fn devices(&self) -> Vec<DeviceId> {
        self.examples.ids()
    }

    /// Algorithm 4. The score is how far the likeliest other sender's logit exceeds the claimed one's.
    fn judge(&mut self, frame: &Frame) -> Judgement {
        let matrix = self.matrices([frame]);
        let claimed = self.classes.iter().position(|class| class.as_ref() == Some(&frame.id));
        let (Some(network), Some(claimed)) = (&self.network, claimed) else {
            return Judgement::unscored(Reason::NotEnrolled);
        };
        let logits = network.logits(&matrix);
        let others = (0..logits.len()).filter(|&class| class != claimed);
        let rival = others.max_by(|&a, &b| logits[a].total_cmp(&logits[b])).expect("there are at least two classes");
        // Rounding up makes a tie a refusal.
        let score = (logits[rival] - logits[claimed]).next_up();
        Judgement::from_score(score, self.classes[rival].clone().map_or(Reason::Mismatch, Reason::LooksLike))
    }

    /// Algorithm 2 without a network, and Algorithm 3's fine-tuning with one.
    fn learn(mut self: Box<Self>, mut lesson: Lesson) -> Result<Box<dyn Training>, AuthError> {
        lesson.iter().for_each(|(id, frames)| self.examples.keep(id, frames));
        for id in self.examples.ids() {
            lesson.entry(id).or_insert_with_key(|id| self.examples.of(id).to_vec());
        }
        let mut classes: Classes = lesson.keys().cloned().map(Some).collect();
        // A softmax over one class accepts everyone.
        let alone = classes.len() == 1;
        classes.extend(alone.then_some(None));

        let seed = self.settings.seed;
        let freezable = self.architecture.freezable_layers();
        let (network, frozen_layers) = match &self.network {
            None => (Network::new(self.config(classes.len()), seed)?, 0),
            Some(network) => {
                let old_position = |class| self.classes.iter().position(|old| old.is_some() && old == class);
                let kept: Vec<Option<usize>> = classes.iter().map(old_position).collect();
                // Features made for telling devices apart do not fence one in, so a lone device trains them too.
                let usual = if alone { 0 } else { freezable };
                let frozen = self.settings.frozen_layers.map_or(usual, |layers| freezable.min(layers as usize));
                (network.with_classes(&kept, seed), frozen)
            }
        };
        let dataset = self.dataset(&classes, &lesson);
        let epochs = self.epochs(dataset.labels.len());
        let mut settings =
            TrainSettings { epochs, batch: BATCH, seed, frozen_layers, balance_classes: true, ..Default::default() };
        if frozen_layers == freezable {
            settings.learning_rate = LAST_LAYER_LEARNING_RATE;
        }
        train(network, dataset, settings, move |network| Box::new(Self { network: Some(network), classes, ..*self }))
    }

    fn remove(&mut self, id: &DeviceId) {
        self.examples.remove(id);
        self.classes.iter_mut().for_each(|class| _ = class.take_if(|known| known == id));
    }

    fn expected(&self, id: &DeviceId) -> Vec<Complex32> {
        self.examples.latest(id)
    }

    fn store(&self) -> Stored {
        let mut arrays = self.network.as_ref().map(Network::weights).unwrap_or_default();
        self.examples.store(&mut arrays);
        Stored { state: serde_json::to_vec(&self.classes).expect("ids are text"), arrays }
    }
}
