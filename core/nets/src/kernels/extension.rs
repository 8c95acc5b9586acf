//! Makes the kernels operations of burn's flex backend, with their gradients.

use std::fmt::Debug;
use std::sync::Arc;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::tensor::{self, Tensor};

use super::block::GlobalAverages;
use super::buffer::{Buffer, slice};
use super::plumbing::{Join, Root};
use super::{Block, FixedBlock, Recurrence};
use crate::layer::Pooled;

/// An operation on `N` contiguous tensors, of which the first is the data and the rest are weights.
pub(super) trait Kernel<const N: usize>: Debug + Send + 'static {
    type Saved: Debug + Send + Sync;

    fn forward(&self, inputs: [&[f32]; N]) -> (FlexTensor, Self::Saved);
    /// The gradient of each input. Unless `to_input`, the first goes unread. An empty one counts as zero.
    fn backward(&self, inputs: [&[f32]; N], saved: &Self::Saved, gradient: &[f32], to_input: bool) -> [Buffer; N];
}

#[backend_extension(Flex, Autodiff)]
trait Fused: Backend {
    fn block(
        input: FloatTensor<Self>,
        kernel: FloatTensor<Self>,
        gain: FloatTensor<Self>,
        shift: FloatTensor<Self>,
        block: Block,
    ) -> FloatTensor<Self>;
    fn global_averages(map: FloatTensor<Self>, averages: GlobalAverages) -> FloatTensor<Self>;
    fn recurrence(gates: FloatTensor<Self>, recurrent: FloatTensor<Self>, recurrence: Recurrence) -> FloatTensor<Self>;
    fn join(first: FloatTensor<Self>, second: FloatTensor<Self>, join: Join) -> FloatTensor<Self>;
    fn root(logits: FloatTensor<Self>, root: Root) -> FloatTensor<Self>;
}

pub(crate) fn block(block: Block, input: Tensor<4>, kernel: Tensor<4>, [gain, shift]: [Tensor<1>; 2]) -> Pooled {
    let (input, kernel, averages) = (input.into_dispatch(), kernel.into_dispatch(), block.global_averages.clone());
    let map = Dispatch::block(input, kernel, gain.into_dispatch(), shift.into_dispatch(), block);
    let averages = averages.map(|averages| Dispatch::global_averages(map.clone(), averages));
    (Tensor::from_dispatch(map), averages.map(Tensor::from_dispatch))
}

/// Like [`block`]. Inference has no gradient to track, and burn's dispatch would outweigh a small frame's sums.
pub(crate) fn fixed_block(block: &FixedBlock, input: Tensor<4>, threads: bool) -> Pooled {
    let (map, averages) = block.forward(slice(&primitive(input)), threads);
    (Tensor::from_primitive::<Flex>(map), averages.map(Tensor::from_primitive::<Flex>))
}

/// The contiguous values of a tensor that autodiff does not track.
pub(super) fn primitive<const D: usize>(tensor: Tensor<D>) -> FlexTensor {
    tensor.try_into_primitive::<Flex>().expect("fused kernels run on flex").to_contiguous()
}

pub(crate) fn recurrence(recurrence: Recurrence, gates: Tensor<4>, recurrent: Tensor<2>) -> Tensor<4> {
    Tensor::from_dispatch(Dispatch::recurrence(gates.into_dispatch(), recurrent.into_dispatch(), recurrence))
}

pub(crate) fn join(first: Tensor<4>, second: Tensor<4>) -> Tensor<4> {
    let join = Join { samples: first.dims()[0] };
    Tensor::from_dispatch(Dispatch::join(first.into_dispatch(), second.into_dispatch(), join))
}

/// Every gradient, given that of `logits`.
pub(crate) fn backward(logits: Tensor<4>, gradient: Vec<f32>) -> tensor::Gradients {
    Tensor::<1>::from_dispatch(Dispatch::root(logits.into_dispatch(), Root { gradient })).backward()
}

/// A backend that can run any [`Kernel`].
trait Runs: Backend {
    fn run<K: Kernel<N>, const N: usize>(kernel: K, inputs: [FloatTensor<Self>; N]) -> FloatTensor<Self>;
}

impl<B: Runs> Fused for B {
    fn block(
        input: FloatTensor<B>,
        kernel: FloatTensor<B>,
        gain: FloatTensor<B>,
        shift: FloatTensor<B>,
        block: Block,
    ) -> FloatTensor<B> {
        B::run(block, [input, kernel, gain, shift])
    }

    fn global_averages(map: FloatTensor<B>, averages: GlobalAverages) -> FloatTensor<B> {
        B::run(averages, [map])
    }

    fn recurrence(gates: FloatTensor<B>, recurrent: FloatTensor<B>, recurrence: Recurrence) -> FloatTensor<B> {
        B::run(recurrence, [gates, recurrent])
    }

    fn join(first: FloatTensor<B>, second: FloatTensor<B>, join: Join) -> FloatTensor<B> {
        B::run(join, [first, second])
    }

    fn root(logits: FloatTensor<B>, root: Root) -> FloatTensor<B> {
        B::run(root, [logits])
    }
}

impl Runs for Flex {
    fn run<K: Kernel<N>, const N: usize>(kernel: K, inputs: [FlexTensor; N]) -> FlexTensor {
        kernel.forward(inputs.map(|input| input.to_contiguous()).each_ref().map(slice)).0
    }
}

impl<C: CheckpointStrategy> Runs for Autodiff<Flex, C> {
    fn run<K: Kernel<N>, const N: usize>(kernel: K, inputs: [FloatTensor<Self>; N]) -> FloatTensor<Self> {
        let nodes = inputs.each_ref().map(|input| input.node());
        let inputs = inputs.map(|input| input.primitive().to_contiguous());
        let (output, saved) = kernel.forward(inputs.each_ref().map(slice));
        match KernelBackward(kernel).prepare::<C>(nodes).compute_bound().stateful() {
            OpsKind::Tracked(operation) => operation.finish(Arc::new((inputs, saved)), output),
            OpsKind::UnTracked(operation) => operation.finish(output),
        }
    }
}

#[derive(Debug)]
struct KernelBackward<K>(K);

impl<K: Kernel<N>, const N: usize> Backward<Flex, N> for KernelBackward<K> {
    type State = Arc<([FlexTensor; N], K::Saved)>;

    fn backward(self, operation: Ops<Self::State, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (inputs, saved) = &*operation.state;
        let gradient = gradients.consume::<Flex>(&operation.node).to_contiguous();
        let to_input = operation.parents[0].is_some();
        let results = self.0.backward(inputs.each_ref().map(slice), saved, slice(&gradient), to_input);
        for ((parent, input), result) in operation.parents.iter().zip(inputs).zip(results) {
            if let Some(parent) = parent.as_ref().filter(|_| !result.is_empty()) {
                gradients.register::<Flex>(parent.id, result.into_tensor(input.shape()));
            }
        }
    }
}
