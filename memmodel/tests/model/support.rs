//! Fixtures shared by the tests.

use std::env;
use std::path::{Path, PathBuf};

use memmodel::{Model, Models};

/// Returns the directory of real models, which is kept between test runs.
pub fn get_shared_directory() -> PathBuf {
    let in_target = || Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("test-models");
    env::var_os("MEMVAULT_TEST_MODELS").map_or_else(in_target, PathBuf::from)
}

pub fn load_real_model(name: &str) -> Model {
    let models = Models::new(get_shared_directory());
    models.fetch(name, &mut |_, _| {}).unwrap();
    models.load(name).unwrap()
}

pub fn compute_cosine(a: &[f32], b: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}
