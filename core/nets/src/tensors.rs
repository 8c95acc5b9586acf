//! Moves values into and out of burn's tensors.

use burn::tensor::Tensor;

pub(crate) use backend::{tensor, values};

pub(crate) fn vector(values: Vec<f32>) -> Tensor<1> {
    let length = values.len();
    tensor(values, [length])
}

/// burn's own ways in and out would link a conversion between every two types of number, 300 kB of wasm.
#[cfg(not(feature = "ndarray"))]
mod backend {
    use burn::backend::Flex;
    use burn::backend::flex::FlexTensor;
    use burn::tensor::{Shape, Tensor, TensorData};

    pub fn tensor<const D: usize>(values: Vec<f32>, shape: impl Into<Shape>) -> Tensor<D> {
        Tensor::from_primitive::<Flex>(FlexTensor::from_data(TensorData::new(values, shape)))
    }

    pub fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
        let tensor = tensor.without_autodiff().try_into_primitive::<Flex>().expect("every tensor is on flex");
        tensor.to_contiguous().as_slice().expect("every tensor holds f32 values").to_vec()
    }
}

#[cfg(feature = "ndarray")]
mod backend {
    use burn::tensor::{Device, Shape, Tensor, TensorData};

    #[expect(deprecated, reason = "this feature exists to select burn's deprecated backend")]
    pub fn tensor<const D: usize>(values: Vec<f32>, shape: impl Into<Shape>) -> Tensor<D> {
        Tensor::from_data(TensorData::new(values, shape), &Device::ndarray())
    }

    pub fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
        tensor.into_data().try_into_vec().expect("every tensor holds f32 values in main memory")
    }
}
