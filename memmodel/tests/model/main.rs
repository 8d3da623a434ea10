//! Tests of the public API. Tests of embedding values use the real models, which are fetched on first use.

mod corruption;
mod download;
mod encoding;
mod local_models;
mod model_fixture;
mod reference;
mod support;
