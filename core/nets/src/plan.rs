//! Works out every layer's sizes from a config, and refuses absurd ones before anything is allocated.

use crate::architecture::{Activation, LayerSpec, NetworkConfig, Operation, POINT, Window, dense};
use crate::error::{NetworkError, check_range};

const MOST_INPUT_VALUES: u64 = 1 << 17;
const MOST_CLASSES: u64 = 4096;
const MOST_PARAMETERS: u64 = 1 << 26;

/// The size of one sample's feature map. Channels vary fastest in memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Extent {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl Extent {
    pub fn vector(channels: usize) -> Self {
        Self { height: 1, width: 1, channels }
    }

    pub fn pixels(self) -> usize {
        self.height * self.width
    }

    pub fn values(self) -> usize {
        self.pixels() * self.channels
    }

    pub fn with_channels(self, channels: usize) -> Self {
        Self { channels, ..self }
    }

    /// Pooling rounds up, so that no map vanishes.
    pub fn pooled(self, [rows, columns]: Window) -> Self {
        Self { height: self.height.div_ceil(rows), width: self.width.div_ceil(columns), ..self }
    }

    pub fn batch_shape(self, samples: usize) -> [usize; 4] {
        [samples, self.height, self.width, self.channels]
    }
}

/// What a layer's weights are for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Kernel,
    Bias,
    Recurrent,
    Gamma,
    Beta,
    Mean,
    Variance,
}

#[derive(Clone, Debug)]
pub(crate) struct LayerPlan {
    pub name: String,
    pub spec: LayerSpec,
    /// The map that the layer reads, then the global averages that pass it by.
    pub entering: Vec<Extent>,
    /// Whether a dense layer follows, so that this layer ends by joining all its features in one vector.
    pub flattens: bool,
}

impl LayerPlan {
    pub fn input(&self) -> Extent {
        self.entering[0]
    }

    pub fn window(&self) -> Window {
        if let Operation::Convolution(window) = self.spec.operation { window } else { POINT }
    }

    /// The map that the kernel gives, before any recurrence or pooling.
    pub fn convolved(&self) -> Extent {
        let gates = if let Operation::Recurrent(cell) = self.spec.operation { cell.gates() } else { 1 };
        self.input().with_channels(gates * self.spec.units)
    }

    pub fn weight_name(&self, role: Role) -> String {
        format!("{}.{role:?}", self.name).to_lowercase()
    }

    pub fn weight_shape(&self, role: Role) -> Vec<usize> {
        let outputs = self.convolved().channels;
        match role {
            Role::Kernel => vec![self.window()[0], self.window()[1], self.input().channels, outputs],
            Role::Recurrent => vec![self.spec.units, outputs],
            _ => vec![outputs],
        }
    }

    pub fn roles(&self) -> &'static [Role] {
        match self.spec.operation {
            Operation::Recurrent(_) => &[Role::Kernel, Role::Bias, Role::Recurrent],
            _ if self.spec.batch_norm => {
                &[Role::Kernel, Role::Bias, Role::Gamma, Role::Beta, Role::Mean, Role::Variance]
            }
            _ => &[Role::Kernel, Role::Bias],
        }
    }

    /// Counted in 64 bits, as an absurd layer overflows wasm's `usize`.
    pub fn parameter_count(&self) -> u64 {
        let count = |&role| self.weight_shape(role).iter().map(|&length| length as u64).product::<u64>();
        self.roles().iter().map(count).sum()
    }

    fn leaving(&self) -> Vec<Extent> {
        let mut extents = self.entering.clone();
        extents[0] = match self.spec.operation {
            Operation::Recurrent(_) => Extent::vector(self.spec.units),
            _ => self.convolved().pooled(self.spec.max_pool).pooled(self.spec.average_pool),
        };
        if self.spec.global_average {
            extents.push(Extent::vector(self.spec.units));
        }
        if self.flattens { vec![Extent::vector(extents.iter().map(|extent| extent.values()).sum())] } else { extents }
    }
}

pub(crate) fn plan_layers(config: NetworkConfig) -> Result<Vec<LayerPlan>, NetworkError> {
    let NetworkConfig { architecture, rows, columns, classes } = config;
    check_range("number of values in one input", (rows as u64).saturating_mul(columns as u64), 1, MOST_INPUT_VALUES)?;
    check_range("number of classes", classes as u64, 1, MOST_CLASSES)?;

    let mut specs = architecture.hidden_layers();
    specs.push(dense(classes, Activation::Identity));
    let (width, channels) = if architecture.reads_sequence() { (1, columns) } else { (columns, 1) };
    let mut entering = vec![Extent { height: rows, width, channels }];
    let mut plans = Vec::new();
    for (index, &spec) in specs.iter().enumerate() {
        let next = specs.get(index + 1);
        let name = if next.is_some() { format!("layer{}", index + 1) } else { "output".to_owned() };
        let flattens = next.is_some_and(|next| next.operation == Operation::Dense);
        let plan = LayerPlan { name, spec, entering, flattens };
        entering = plan.leaving();
        plans.push(plan);
    }
    check_range("number of parameters", plans.iter().map(LayerPlan::parameter_count).sum(), 1, MOST_PARAMETERS)?;
    Ok(plans)
}
