//! A whole LSTM or Elman recurrence as one operation.

use burn::backend::flex::FlexTensor;
use fearless_simd::prelude::*;

use super::buffer::Buffer;
use super::extension::Kernel;
use super::lanes::{Group, LANES, get, put, sigmoid, tanh, vectorized};
use super::matrix::{Matrix, transpose_padded};
use crate::architecture::Cell;

/// Takes the input's share of the gates, `[sample][step][gate][unit]`, and the recurrent matrix.
/// Gives the last hidden state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recurrence {
    pub cell: Cell,
    pub steps: usize,
    pub units: usize,
}

/// What one step made, each `[sample][unit]` but the gates. An Elman cell uses only `hidden`.
#[derive(Debug)]
pub(super) struct Step {
    gates: Buffer,
    state: Buffer,
    squashed_state: Buffer,
    hidden: Buffer,
}

impl Recurrence {
    fn width(&self) -> usize {
        self.cell.gates() * self.units
    }

    /// `inputs` starts at this step. `step.gates` comes holding the last hidden state's share.
    #[inline(always)]
    fn advance<S: Simd>(&self, simd: S, inputs: &[f32], last_state: Option<&[f32]>, step: &mut Step) {
        let groups = self.units / LANES;
        let (state, squashed_state, hidden) = (&mut *step.state, &mut *step.squashed_state, &mut *step.hidden);
        let samples = step.gates.chunks_exact_mut(self.width()).zip(inputs.chunks(self.steps * self.width()));
        for (sample, (gates, inputs)) in samples.enumerate() {
            for group in 0..groups {
                let index = sample * groups + group;
                if self.cell == Cell::Elman {
                    put(hidden, index, tanh(simd, get(simd, gates, group) + get(simd, inputs, group)));
                    continue;
                }
                let mut opened = [Group::splat(simd, 0.0); 4];
                for (gate, opened) in opened.iter_mut().enumerate() {
                    let sum = get(simd, gates, gate * groups + group) + get(simd, inputs, gate * groups + group);
                    *opened = if gate == 2 { tanh(simd, sum) } else { sigmoid(simd, sum) };
                    put(gates, gate * groups + group, *opened);
                }
                let [input, forget, candidate, output] = opened;
                let mut value = input * candidate;
                if let Some(last_state) = last_state {
                    value += forget * get(simd, last_state, index);
                }
                let squashed = tanh(simd, value);
                put(state, index, value);
                put(squashed_state, index, squashed);
                put(hidden, index, output * squashed);
            }
        }
    }

    /// Writes this step's share of `slopes`, which starts at it, and carries `state_slope` one step back.
    #[inline(always)]
    fn retreat<S: Simd>(
        &self,
        simd: S,
        (step, last_state): (&Step, Option<&[f32]>),
        hidden_slope: &[f32],
        state_slope: &mut [f32],
        slopes: &mut [f32],
    ) {
        let (groups, zero, one) = (self.units / LANES, Group::splat(simd, 0.0), Group::splat(simd, 1.0));
        let samples = step.gates.chunks_exact(self.width()).zip(slopes.chunks_mut(self.steps * self.width()));
        for (sample, (gates, slopes)) in samples.enumerate() {
            for group in 0..groups {
                let index = sample * groups + group;
                let slope = get(simd, hidden_slope, index);
                if self.cell == Cell::Elman {
                    let hidden = get(simd, &step.hidden, index);
                    put(slopes, group, slope * (one - hidden * hidden));
                    continue;
                }
                let (input, forget) = (get(simd, gates, group), get(simd, gates, groups + group));
                let (candidate, output) = (get(simd, gates, 2 * groups + group), get(simd, gates, 3 * groups + group));
                let squashed = get(simd, &step.squashed_state, index);
                let last = if let Some(last_state) = last_state { get(simd, last_state, index) } else { zero };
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
    type Saved = Vec<Step>;

    fn forward(&self, [inputs, recurrent]: [&[f32]; 2]) -> (FlexTensor, Vec<Step>) {
        let (units, width) = (self.units, self.width());
        assert!(units.is_multiple_of(LANES));
        let samples = inputs.len() / (self.steps * width);
        let mut steps: Vec<Step> = Vec::with_capacity(self.steps);
        for index in 0..self.steps {
            let [gates, state, squashed_state, hidden] =
                [width, units, units, units].map(|n| Buffer::stale(samples * n));
            let mut step = Step { gates, state, squashed_state, hidden };
            match steps.last() {
                Some(last) => Matrix::new(&last.hidden, samples, units)
                    .multiply(Matrix::new(recurrent, units, width), &mut step.gates),
                None => step.gates.fill(0.0),
            }
            let last_state = steps.last().map(|last| &*last.state);
            vectorized!(simd => self.advance(simd, &inputs[index * width..], last_state, &mut step));
            steps.push(step);
        }
        let output = Buffer::restrided(&steps[self.steps - 1].hidden, units, units);
        (output.into_tensor([samples, 1, 1, units]), steps)
    }

    fn backward(&self, [inputs, recurrent]: [&[f32]; 2], steps: &Vec<Step>, gradient: &[f32], _: bool) -> [Buffer; 2] {
        let (units, width, samples) = (self.units, self.width(), gradient.len() / self.units);
        let transposed = transpose_padded(recurrent, units, width);
        let (mut input_gradient, mut recurrent_gradient) =
            (Buffer::stale(inputs.len()), Buffer::zeros(recurrent.len()));
        let mut hidden_slope = Buffer::restrided(gradient, units, units);
        let mut state_slope = Buffer::zeros(gradient.len());
        for (index, step) in steps.iter().enumerate().rev() {
            let (slopes, last) = (&mut input_gradient[index * width..], steps[..index].last());
            let last_state = last.map(|last| &*last.state);
            vectorized!(simd => self.retreat(simd, (step, last_state), &hidden_slope, &mut state_slope, slopes));
            if let Some(last) = last {
                let slopes = Matrix::strided(slopes, samples, width, self.steps * width);
                Matrix::new(&last.hidden, samples, units).transposed().add_product(slopes, &mut recurrent_gradient);
                slopes.multiply(Matrix::new(&transposed, width, units), &mut hidden_slope);
            }
        }
        [input_gradient, recurrent_gradient]
    }
}
