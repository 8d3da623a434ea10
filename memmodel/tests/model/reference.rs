//! The prepared models agree with the published ones. `data/reference.py` made the expected values.

use memmodel::{DEFAULT_MODEL, Embedder, MULTILINGUAL_MODEL};
use serde::Deserialize;

use crate::support::{compute_cosine, load_real_model};

#[derive(Deserialize)]
struct Case {
    text: String,
    tokens: Vec<u32>,
    vector: Option<Vec<f32>>,
}

fn assert_matches_reference(name: &str, key: &str) {
    let reference: serde_json::Value = serde_json::from_str(include_str!("../data/reference.json")).unwrap();
    let model = load_real_model(name);
    for Case { text, tokens, vector } in Vec::deserialize(&reference[key]).unwrap() {
        let encoding = model.encode(&[&text]).remove(0);
        assert_eq!(encoding.tokens, tokens, "{text:?}");
        assert_eq!(model.count_tokens(&text), tokens.len(), "{text:?}");
        if let Some(vector) = vector {
            let cosine = compute_cosine(&encoding.vector, &vector);
            assert!(cosine >= 0.99, "cosine {cosine} for {text:?}");
        }
    }
}

#[test]
fn default_model_agrees_with_the_reference() {
    assert_matches_reference(DEFAULT_MODEL, "default");
}

#[test]
fn multilingual_model_agrees_with_the_reference() {
    assert_matches_reference(MULTILINGUAL_MODEL, "multilingual");
}
