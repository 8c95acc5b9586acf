//! A network with fixed weights: building it, saving it and running it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use rand::RngExt;
use tlpha_csi::random::{Generator, generator};

use crate::architecture::{Cell, NetworkConfig, Operation};
use crate::error::NetworkError;
use crate::execution::{Execution, Runner, USUAL_RUNNER};
use crate::kernels::FixedBlock;
use crate::layer::{Features, Layer};
use crate::plan::{LayerPlan, Role, plan_layers};
use crate::tensors::{tensor, values};

/// Inference takes about this many input values at a time, to bound its memory.
const INFERENCE_BATCH_VALUES: usize = 1 << 15;

/// Each weight's shape and values by name, such as `layer1.kernel`, with the batch-norm statistics.
pub type Weights = BTreeMap<String, (Vec<usize>, Vec<f32>)>;

/// A layer that no longer changes.
#[derive(Debug)]
pub(crate) struct FixedLayer {
    pub layer: Layer,
    folded: OnceLock<FixedBlock>,
}

impl FixedLayer {
    pub fn new(layer: Layer) -> Arc<Self> {
        Arc::new(Self { layer, folded: OnceLock::new() })
    }
}

/// A classifier. Clones share their weights.
#[derive(Clone, Debug)]
pub struct Network {
    config: NetworkConfig,
    pub(crate) layers: Vec<Arc<FixedLayer>>,
    pub(crate) runner: &'static dyn Runner,
}

impl Network {
    /// An untrained network.
    pub fn new(config: NetworkConfig, seed: u64) -> Result<Self, NetworkError> {
        let mut generator = generator(seed, 0);
        Ok(Self::build(config, plan_layers(config)?, |plan, role| initial_weight(plan, role, &mut generator)))
    }

    /// A network from untrusted weights.
    pub fn from_weights(config: NetworkConfig, weights: &Weights) -> Result<Self, NetworkError> {
        let plans = plan_layers(config)?;
        let mut known = Vec::new();
        for plan in &plans {
            for &role in plan.roles() {
                check_weight(plan, role, weights)?;
                known.push(plan.weight_name(role));
            }
        }
        if let Some(name) = weights.keys().find(|name| !known.contains(name)) {
            return Err(NetworkError::UnknownWeight(name.clone()));
        }
        Ok(Self::build(config, plans, |plan, role| weights[&plan.weight_name(role)].1.clone()))
    }

    fn build(
        config: NetworkConfig,
        plans: Vec<LayerPlan>,
        mut source: impl FnMut(&LayerPlan, Role) -> Vec<f32>,
    ) -> Self {
        let layers = plans.into_iter().map(|plan| FixedLayer::new(Layer::new(plan, &mut source))).collect();
        Self { config, layers, runner: USUAL_RUNNER }
    }

    /// The same network on other kernels. Its trainer, and the networks made from it, use them too.
    pub fn with_execution(self, execution: Execution) -> Self {
        Self { runner: execution.runner(), ..self }
    }

    pub fn config(&self) -> NetworkConfig {
        self.config
    }

    pub fn weights(&self) -> Weights {
        let mut weights = Weights::new();
        for layer in self.layers.iter().map(|fixed| &fixed.layer) {
            for &role in layer.plan.roles() {
                weights.insert(layer.plan.weight_name(role), (layer.plan.weight_shape(role), layer.weight(role)));
            }
        }
        weights
    }

    /// The number of values in [`Self::weights`]. Like Keras's total, it includes the batch-norm statistics.
    pub fn parameter_count(&self) -> usize {
        self.layers.iter().map(|fixed| fixed.layer.plan.parameter_count() as usize).sum()
    }

    /// The scores before the softmax: `classes` for each input, whatever the other inputs are.
    /// An input with a value that is not finite scores NaN throughout.
    ///
    /// # Panics
    /// If `inputs` does not hold a whole number of inputs.
    pub fn logits(&self, inputs: &[f32]) -> Vec<f32> {
        let length = self.input_length();
        assert!(inputs.len().is_multiple_of(length), "{} values are not whole inputs of {length}", inputs.len());
        let mut logits = Vec::with_capacity(inputs.len() / length * self.config.classes);
        for batch in inputs.chunks(INFERENCE_BATCH_VALUES.div_ceil(length).min(256) * length) {
            logits.extend(values(self.infer(batch.to_vec(), self.layers.len()).remove(0)));
        }
        // A max pool or a saturated gate could otherwise turn such an input into a confident answer.
        for (input, scores) in inputs.chunks(length).zip(logits.chunks_mut(self.config.classes)) {
            if !all_finite(input) {
                scores.fill(f32::NAN);
            }
        }
        logits
    }

    /// This network with a new last layer, whose class `i` copies the old class `kept[i]` or starts fresh.
    ///
    /// # Panics
    /// If `kept` names a class that this network lacks, or [`Self::new`] would refuse that many classes.
    pub fn with_classes(&self, kept: &[Option<usize>], seed: u64) -> Self {
        let old_classes = self.config.classes;
        assert!(
            kept.iter().flatten().all(|&class| class < old_classes),
            "{kept:?} is not within {old_classes} classes"
        );
        let config = NetworkConfig { classes: kept.len(), ..self.config };
        let mut plans = plan_layers(config).expect("the number of classes is within the limits");
        let last = self.layers.len() - 1;
        let mut generator = generator(seed, 0);
        let output = Layer::new(plans.remove(last), |plan, role| {
            let mut weight = initial_weight(plan, role, &mut generator);
            let old_weight = self.layers[last].layer.weight(role);
            for (row, old_row) in weight.chunks_mut(kept.len()).zip(old_weight.chunks(old_classes)) {
                for (value, class) in row.iter_mut().zip(kept) {
                    *value = class.map_or(*value, |class| old_row[class]);
                }
            }
            weight
        });
        let mut network = Self { config, ..self.clone() };
        network.layers[last] = FixedLayer::new(output);
        network
    }

    pub(crate) fn input_length(&self) -> usize {
        self.config.rows * self.config.columns
    }

    /// What the first `depth` layers make of `inputs`.
    pub(crate) fn infer(&self, inputs: Vec<f32>, depth: usize) -> Features {
        let shape = self.layers[0].layer.plan.input().batch_shape(inputs.len() / self.input_length());
        self.layers[..depth].iter().fold(vec![tensor(inputs, shape)], |features, fixed| {
            self.runner.forward(&fixed.layer, features, Some(&fixed.folded)).0
        })
    }
}

pub(crate) fn all_finite(values: &[f32]) -> bool {
    // With no early exit, this vectorises.
    values.iter().fold(true, |finite, value| finite & value.is_finite())
}

fn check_weight(plan: &LayerPlan, role: Role, weights: &Weights) -> Result<(), NetworkError> {
    let (name, expected) = (plan.weight_name(role), plan.weight_shape(role));
    let Some((shape, values)) = weights.get(&name) else { return Err(NetworkError::MissingWeight(name)) };
    if *shape != expected || values.len() != expected.iter().product::<usize>() {
        return Err(NetworkError::MisshapenWeight { name, expected });
    }
    if !all_finite(values) || (role == Role::Variance && values.iter().any(|&variance| variance < 0.0)) {
        return Err(NetworkError::InvalidWeight(name));
    }
    Ok(())
}

/// Glorot's uniform draw for matrices, and an open forget gate, as in Keras.
fn initial_weight(plan: &LayerPlan, role: Role, generator: &mut Generator) -> Vec<f32> {
    let shape = plan.weight_shape(role);
    let count = shape.iter().product();
    match (role, shape.as_slice()) {
        (Role::Kernel | Role::Recurrent, [window @ .., inputs, outputs]) => {
            let limit = (6.0 / (window.iter().product::<usize>() * (inputs + outputs)) as f32).sqrt();
            (0..count).map(|_| (2.0 * generator.random::<f32>() - 1.0) * limit).collect()
        }
        (Role::Bias, _) if plan.spec.operation == Operation::Recurrent(Cell::Lstm) => {
            (0..count).map(|index| f32::from(index / plan.spec.units == 1)).collect()
        }
        (Role::Gamma | Role::Variance, _) => vec![1.0; count],
        _ => vec![0.0; count],
    }
}
