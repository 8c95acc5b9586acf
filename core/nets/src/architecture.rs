//! The one definition of each network. `docs/networks.md` lists what was chosen where a paper is silent.

use serde::{Deserialize, Serialize};

use Activation::{Elu, Identity, Relu};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Architecture {
    /// The TL-PHA paper's triple pool network (its Section V).
    TpNet,
    /// The TL-PHA paper's conventional CNN.
    #[serde(rename = "cnn-2")]
    Cnn2,
    /// The TL-PHA paper's globally connected network.
    GcNet,
    /// The TL-PHA paper's VGG.
    #[serde(rename = "vgg-7")]
    Vgg7,
    /// The Conv-LSTM paper's network (its Figure 4).
    ConvLstm,
    /// The Conv-LSTM paper's convolutional counterpart.
    Cnn,
    /// The Conv-LSTM paper's recurrent counterpart.
    Rnn,
}

/// A network and its sizes. One input is `rows` x `columns` values, row after row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NetworkConfig {
    pub architecture: Architecture,
    pub rows: usize,
    pub columns: usize,
    pub classes: usize,
}

impl Architecture {
    pub const ALL: [Self; 7] = [Self::TpNet, Self::Cnn2, Self::GcNet, Self::Vgg7, Self::ConvLstm, Self::Cnn, Self::Rnn];

    /// Every layer with weights but the last. A convolution and its batch norm count as one.
    pub fn freezable_layers(self) -> usize {
        self.hidden_layers().len()
    }

    /// Whether the input is a sequence of rows whose columns are channels, and not a one-channel image.
    pub(crate) fn reads_sequence(self) -> bool {
        matches!(self, Self::ConvLstm | Self::Cnn | Self::Rnn)
    }

    /// The layers before the softmax layer.
    pub(crate) fn hidden_layers(self) -> Vec<LayerSpec> {
        match self {
            Self::TpNet => vec![
                convolution([1, 1], 16, Elu).batch_norm().global_average(),
                convolution([3, 3], 32, Elu).batch_norm().max_pool([2, 2]),
                convolution([1, 1], 32, Elu).batch_norm(),
                convolution([3, 3], 32, Elu).batch_norm().max_pool([2, 2]).average_pool([2, 2]),
            ],
            Self::Cnn2 => vec![
                convolution([4, 4], 8, Relu).average_pool([4, 4]),
                convolution([2, 2], 16, Relu).average_pool([2, 2]),
            ],
            Self::GcNet => vec![
                convolution([3, 3], 64, Elu).batch_norm().global_average().max_pool([2, 2]),
                convolution([3, 3], 64, Elu).batch_norm().global_average().max_pool([2, 2]),
                convolution([3, 3], 64, Elu).batch_norm().average_pool(WHOLE_MAP),
                dense(64, Elu),
            ],
            Self::Vgg7 => vec![
                convolution([3, 3], 64, Elu),
                convolution([3, 3], 64, Elu).max_pool([2, 2]),
                convolution([3, 3], 128, Elu),
                convolution([3, 3], 128, Elu).max_pool([2, 2]),
                convolution([3, 3], 256, Elu),
                convolution([3, 3], 256, Elu),
                convolution([3, 3], 256, Elu).max_pool([2, 2]),
                dense(512, Elu),
            ],
            Self::ConvLstm => {
                vec![convolution([3, 1], 16, Relu).max_pool([2, 1]), recurrent(Cell::Lstm, 32), dense(16, Relu)]
            }
            Self::Cnn => vec![
                convolution([3, 1], 16, Relu).max_pool([2, 1]),
                convolution([3, 1], 32, Relu).max_pool([2, 1]),
                dense(32, Relu),
            ],
            Self::Rnn => vec![recurrent(Cell::Elman, 32), dense(16, Relu)],
        }
    }
}

/// Rows and columns of a filter or a pool. A pool's stride is its window.
pub(crate) type Window = [usize; 2];

pub(crate) const POINT: Window = [1, 1];
pub(crate) const WHOLE_MAP: Window = [usize::MAX; 2];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Activation {
    Identity,
    Relu,
    /// Equation 10 of the TL-PHA paper, with α = 1.
    Elu,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cell {
    /// Gates in the order input, forget, candidate, output.
    Lstm,
    /// One tanh.
    Elman,
}

impl Cell {
    pub fn gates(self) -> usize {
        match self {
            Self::Lstm => 4,
            Self::Elman => 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operation {
    /// Stride 1, padded with zeros to keep the map's size.
    Convolution(Window),
    /// Reads the flattened map, then every global average taken so far.
    Dense,
    /// Runs down the rows and gives the last hidden state.
    Recurrent(Cell),
}

/// One layer with weights, and what follows it, in the order of the fields.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LayerSpec {
    pub operation: Operation,
    pub units: usize,
    pub batch_norm: bool,
    pub activation: Activation,
    /// Whether each channel's average is set aside for the next dense layer.
    pub global_average: bool,
    pub max_pool: Window,
    pub average_pool: Window,
}

pub(crate) fn convolution(window: Window, filters: usize, activation: Activation) -> LayerSpec {
    LayerSpec { operation: Operation::Convolution(window), ..dense(filters, activation) }
}

pub(crate) fn recurrent(cell: Cell, units: usize) -> LayerSpec {
    LayerSpec { operation: Operation::Recurrent(cell), ..dense(units, Identity) }
}

pub(crate) fn dense(units: usize, activation: Activation) -> LayerSpec {
    LayerSpec {
        operation: Operation::Dense,
        units,
        batch_norm: false,
        activation,
        global_average: false,
        max_pool: POINT,
        average_pool: POINT,
    }
}

impl LayerSpec {
    pub fn batch_norm(self) -> Self {
        Self { batch_norm: true, ..self }
    }

    pub fn global_average(self) -> Self {
        Self { global_average: true, ..self }
    }

    pub fn max_pool(self, max_pool: Window) -> Self {
        Self { max_pool, ..self }
    }

    pub fn average_pool(self, average_pool: Window) -> Self {
        Self { average_pool, ..self }
    }
}
