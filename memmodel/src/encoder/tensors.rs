//! The float weights of a source model.

use rten_simd::f16;
use safetensors::{Dtype, SafeTensors};

use crate::ModelError;
use crate::source::WEIGHTS;

pub struct Tensors<'a>(SafeTensors<'a>);

impl<'a> Tensors<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, ModelError> {
        SafeTensors::deserialize(bytes).map(Self).map_err(|error| ModelError::new_malformed(WEIGHTS, error))
    }

    /// Returns the values of the tensor `name`. Fails if it does not have `shape` or a value is not finite.
    pub fn load_tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, ModelError> {
        // A model that was saved with a task head keeps its encoder under `bert.`.
        let tensor =
            self.0.tensor(name).or_else(|error| self.0.tensor(&format!("bert.{name}")).or(Err(error)));
        let tensor = tensor.map_err(|error| ModelError::new_malformed(WEIGHTS, error))?;
        if tensor.shape() != shape {
            let message = format!("{name} has the shape {:?}, not {shape:?}", tensor.shape());
            return Err(ModelError::new_malformed(WEIGHTS, message));
        }
        let halves = || tensor.data().as_chunks().0.iter().map(|&bytes| u16::from_le_bytes(bytes));
        let values: Vec<f32> = match tensor.dtype() {
            Dtype::F32 => {
                tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
            }
            Dtype::F16 => halves().map(|bits| f16::from_bits(bits).to_f32()).collect(),
            Dtype::BF16 => halves().map(|bits| f32::from_bits(u32::from(bits) << 16)).collect(),
            other => return Err(ModelError::new_unsupported("number type", other)),
        };
        if !values.iter().all(|value| value.is_finite()) {
            return Err(ModelError::new_malformed(
                WEIGHTS,
                format!("{name} contains values that are not finite"),
            ));
        }
        Ok(values)
    }
}
