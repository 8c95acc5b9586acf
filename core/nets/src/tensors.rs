//! Moves values into and out of burn's tensors.

use burn::tensor::{Device, Shape, Tensor, TensorData};

#[cfg(not(feature = "ndarray"))]
fn device() -> Device {
    Device::flex()
}

#[cfg(feature = "ndarray")]
#[expect(deprecated, reason = "this feature exists to select burn's deprecated backend")]
fn device() -> Device {
    Device::ndarray()
}

pub(crate) fn tensor<const D: usize>(values: Vec<f32>, shape: impl Into<Shape>) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values, shape), &device())
}

pub(crate) fn vector(values: Vec<f32>) -> Tensor<1> {
    let length = values.len();
    tensor(values, [length])
}

pub(crate) fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().try_into_vec().expect("every tensor holds f32 values in main memory")
}
