//! Turns texts into vectors with the selected model. Vectors of two models are never compared.

mod calibration;
mod embedder;
mod passages;
mod selection;

pub(crate) use self::calibration::CosineCalibration;
pub(crate) use self::embedder::{EmbedderSource, SharedEmbedder};
pub(crate) use self::selection::ModelSelection;
