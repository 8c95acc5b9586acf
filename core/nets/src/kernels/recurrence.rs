//! A whole LSTM or Elman recurrence as one operation.

use burn::backend::flex::FlexTensor;
use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::extension::Kernel;
use super::lanes::{Group, LANES, get, put, sigmoid, tanh, vectorized};
use super::matrix::{Matrix, Right, transposed_panels};
use super::split::{Split, share};
use crate::architecture::Cell;

/// The LSTM's gate that is a tanh.
const CANDIDATE: usize = 2;

/// Takes the input's share of the gates, `[sample][step][gate][unit]`, and the recurrent matrix.
/// Gives the last hidden state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recurrence {
    pub cell: Cell,
    pub steps: usize,
    pub units: usize,
    pub threads: bool,
}

/// What each step of each sample leaves for the backward pass: its opened gates, and then these, of `units` each.
/// An Elman cell has only the first.
#[derive(Clone, Copy)]
enum Kept {
    LastHidden,
    LastState,
    SquashedState,
}

impl Recurrence {
    fn width(&self) -> usize {
        self.cell.gates() * self.units
    }

    /// Where `kept` starts in a step's record.
    fn place(&self, kept: Kept) -> usize {
        self.width() + kept as usize * self.units
    }

    fn record_length(&self) -> usize {
        self.place(if self.cell == Cell::Lstm { Kept::SquashedState } else { Kept::LastHidden }) + self.units
    }

    fn split(&self, samples: usize) -> Split {
        Split::new(samples, self.steps, self.units * self.width(), self.threads)
    }

    /// `inputs` and `records` start at this step. `sums` holds the last hidden state's share of the gates.
    /// The gates all open before any is used, since short chains of work overlap best.
    #[inline(always)]
    fn advance<S: Simd>(&self, simd: S, [inputs, sums]: [&[f32]; 2], [records, state, hidden]: [&mut [f32]; 3]) {
        let (groups, width, stride) = (self.units / LANES, self.width(), self.steps * self.record_length());
        let samples = hidden.len() / self.units;
        for sample in 0..samples {
            let (sums, inputs) = (&sums[sample * width..], &inputs[sample * self.steps * width..]);
            let record = &mut records[sample * stride..];
            for gate in 0..self.cell.gates() {
                for index in gate * groups..(gate + 1) * groups {
                    let sum = get(simd, sums, index) + get(simd, inputs, index);
                    let squashes = gate == CANDIDATE || self.cell == Cell::Elman;
                    put(record, index, if squashes { tanh(simd, sum) } else { sigmoid(simd, sum) });
                }
            }
        }
        for sample in 0..samples {
            let record = &mut records[sample * stride..];
            for group in 0..groups {
                let (index, place) = (sample * groups + group, |kept| self.place(kept) / LANES + group);
                put(record, place(Kept::LastHidden), get(simd, hidden, index));
                if self.cell == Cell::Elman {
                    put(hidden, index, get(simd, record, group));
                    continue;
                }
                let ([input, forget, candidate, output], last) =
                    (self.gates(simd, record, group), get(simd, state, index));
                let value = input * candidate + forget * last;
                let squashed = tanh(simd, value);
                put(record, place(Kept::LastState), last);
                put(record, place(Kept::SquashedState), squashed);
                put(state, index, value);
                put(hidden, index, output * squashed);
            }
        }
    }

    #[inline(always)]
    fn gates<S: Simd>(&self, simd: S, record: &[f32], group: usize) -> [Group<S>; 4] {
        let place = |gate: usize| gate * self.units / LANES + group;
        [
            get(simd, record, place(0)),
            get(simd, record, place(1)),
            get(simd, record, place(2)),
            get(simd, record, place(3)),
        ]
    }

    /// Writes this step's share of `slopes`, and carries `state_slope` one step back.
    /// `records` and `slopes` start at this step.
    #[inline(always)]
    fn retreat<S: Simd>(&self, simd: S, [records, hidden_slope]: [&[f32]; 2], [state_slope, slopes]: [&mut [f32]; 2]) {
        let (groups, one) = (self.units / LANES, Group::splat(simd, 1.0));
        for sample in 0..hidden_slope.len() / self.units {
            let record = &records[sample * self.steps * self.record_length()..];
            let slopes = &mut slopes[sample * self.steps * self.width()..];
            for group in 0..groups {
                let (index, place) = (sample * groups + group, |kept| self.place(kept) / LANES + group);
                let slope = get(simd, hidden_slope, index);
                if self.cell == Cell::Elman {
                    let hidden = get(simd, record, group);
                    put(slopes, group, slope * (one - hidden * hidden));
                    continue;
                }
                let [input, forget, candidate, output] = self.gates(simd, record, group);
                let last = get(simd, record, place(Kept::LastState));
                let squashed = get(simd, record, place(Kept::SquashedState));
                let carried = get(simd, state_slope, index) + slope * output * (one - squashed * squashed);
                put(slopes, group, carried * candidate * input * (one - input));
                put(slopes, groups + group, carried * last * forget * (one - forget));
                put(slopes, 2 * groups + group, carried * input * (one - candidate * candidate));
                put(slopes, 3 * groups + group, slope * squashed * output * (one - output));
                put(state_slope, index, carried * forget);
            }
        }
    }
}

impl Kernel<2> for Recurrence {
    /// Each step's record.
    type Saved = Buffer;

    fn forward(&self, [inputs, recurrent]: [&[f32]; 2]) -> (FlexTensor, Buffer) {
        let (units, width) = (self.units, self.width());
        assert!(units.is_multiple_of(LANES));
        let samples = inputs.len() / (self.steps * width);
        let mut records = Buffer::stale(samples * self.steps * self.record_length());
        let mut output = Buffer::zeros(samples * units);
        self.split(samples).run([&mut records, &mut output], &mut [(); 2], |piece, [records, hidden], ()| {
            let inputs = share(inputs, &piece, self.steps * width);
            let (mut sums, mut state) = (Buffer::zeros(piece.len() * width), Buffer::zeros(hidden.len()));
            for step in 0..self.steps {
                if step > 0 {
                    Matrix::new(hidden, piece.len(), units).multiply(Right::new(recurrent, units, width), &mut sums);
                }
                let (inputs, records) = (&inputs[step * width..], &mut records[step * self.record_length()..]);
                vectorized!(simd => self.advance(simd, [inputs, &sums], [records, &mut state, hidden]));
            }
        });
        (output.into_tensor([samples, 1, 1, units]), records)
    }

    fn backward(&self, [inputs, recurrent]: [&[f32]; 2], records: &Buffer, gradient: &[f32], _: bool) -> [Buffer; 2] {
        let (units, width, length) = (self.units, self.width(), self.record_length());
        let (split, transposed) = (self.split(gradient.len() / units), transposed_panels(recurrent, units, width));
        let mut input_gradient = Buffer::stale(inputs.len());
        let mut halves: Vec<Buffer> = (0..split.halves()).map(|_| Buffer::zeros(recurrent.len())).collect();
        split.run([&mut input_gradient], &mut halves, |piece, [slopes], recurrent_gradient| {
            let (samples, records) = (piece.len(), share(records, &piece, self.steps * length));
            let mut hidden_slope = Buffer::copied(share(gradient, &piece, units));
            let mut state_slope = Buffer::zeros(hidden_slope.len());
            for step in (0..self.steps).rev() {
                let (records, slopes) = (&records[step * length..], &mut slopes[step * width..]);
                vectorized!(simd => self.retreat(simd, [records, &hidden_slope], [&mut state_slope, slopes]));
                if step > 0 {
                    let last_hidden = &records[self.place(Kept::LastHidden)..];
                    (Matrix::strided(last_hidden, samples, units, self.steps * length).transposed())
                        .add_product(Right::strided(slopes, samples, width, self.steps * width), recurrent_gradient);
                    Matrix::strided(slopes, samples, width, self.steps * width)
                        .multiply(Right::panels(&transposed, width, units), &mut hidden_slope);
                }
            }
        });
        [input_gradient, halves.into_iter().reduce(Buffer::plus).expect("a batch has a half")]
    }
}
