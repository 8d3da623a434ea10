//! Adding a model from a local directory, and rejecting unsupported models.

use std::assert_matches;
use std::fs;

use memmodel::{Embedder, ModelError, Prefixes};
use serde_json::{Value, json};

use crate::model_fixture::{self, ModelFixture, encode_sample};
use crate::support::compute_cosine;

#[test]
fn added_model_loads_without_source_directory() {
    let fixture = ModelFixture::new(1);
    let name = fixture.add_model().unwrap();
    fs::remove_dir_all(fixture.get_source_directory()).unwrap();

    let model = fixture.open_models().load(&name).unwrap();
    assert_eq!(encode_sample(&model).tokens, [1, 3, 4, 5, 0, 2]);
    assert_eq!(model.count_tokens(&"red ".repeat(20)), 8, "the model has only 8 positions");
}

#[test]
fn the_fingerprint_changes_whenever_the_vectors_do() {
    let fingerprint = |fixture: &ModelFixture| fixture.add_and_load().get_fingerprint();
    let fixture = ModelFixture::new(1);
    let original = fingerprint(&fixture);
    assert_eq!(fingerprint(&ModelFixture::new(1)), original);
    assert_ne!(fingerprint(&ModelFixture::new(2)), original);

    fixture.write_json("1_Pooling/config.json", &json!({ "pooling_mode": "cls" }));
    assert_ne!(fingerprint(&fixture), original);
}

#[test]
fn cls_pooling_takes_the_first_state() {
    let fixture = ModelFixture::new(1);
    fixture.write_json(
        "1_Pooling/config.json",
        &json!({ "pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false }),
    );
    let model = fixture.add_and_load();
    let encoding = encode_sample(&model);
    assert!(compute_cosine(&encoding.vector, &encoding.states[..model.get_dimensions()]) > 0.999_999);
}

#[test]
fn unsupported_model_error_names_the_component() {
    let set_field = |mut json: Value, pointer: &str, value: Value| {
        *json.pointer_mut(pointer).unwrap() = value;
        json
    };
    for (file, contents, expected) in [
        (
            "config.json",
            set_field(model_fixture::build_config(), "/model_type", json!("mpnet")),
            "architecture",
        ),
        ("config.json", set_field(model_fixture::build_config(), "/hidden_act", json!("relu")), "activation"),
        ("config.json", set_field(model_fixture::build_config(), "/num_attention_heads", json!(0)), "shape"),
        (
            "tokenizer.json",
            set_field(model_fixture::build_tokenizer(), "/model/type", json!("BPE")),
            "tokenizer",
        ),
        (
            "tokenizer.json",
            set_field(model_fixture::build_tokenizer(), "/normalizer/type", json!("NFC")),
            "normalizer",
        ),
        ("1_Pooling/config.json", json!({ "pooling_mode_max_tokens": true }), "pooling"),
        ("modules.json", json!([{ "type": "sentence_transformers.models.Dense" }]), "module"),
    ] {
        let fixture = ModelFixture::new(1);
        fixture.write_json(file, &contents);
        let error = fixture.add_model().unwrap_err();
        assert_matches!(error, ModelError::Unsupported { part, .. } if part == expected);
    }
}

#[test]
fn inconsistent_model_error_names_the_file() {
    for (key, value, expected) in
        [("vocab_size", 3, "tokenizer.json"), ("intermediate_size", 64, "model.safetensors")]
    {
        let (fixture, mut config) = (ModelFixture::new(1), model_fixture::build_config());
        config[key] = value.into();
        fixture.write_json("config.json", &config);
        let error = fixture.add_model().unwrap_err();
        assert_matches!(error, ModelError::Malformed { file, .. } if file == expected);
    }
}

#[test]
fn model_name_cannot_escape_model_directory() {
    let models = ModelFixture::new(1).open_models();
    for name in ["", "bare", "../up", "a/..", "/etc/x", "a/b/c", "a\\b/c", "a/b?c", "folder:../up", "folder:"]
    {
        assert_matches!(models.load(name), Err(ModelError::InvalidName { .. }), "{name}");
    }
    assert_matches!(models.load("acme/absent"), Err(ModelError::Missing { .. }));
}

#[test]
fn prefixes_come_from_the_declared_prompts_or_the_e5_name_and_change_the_fingerprint() {
    let fixture = ModelFixture::new(1);
    let plain = fixture.add_and_load();
    assert_eq!(plain.get_prefixes(), Prefixes::default());

    fixture.write_json(
        "config_sentence_transformers.json",
        &json!({"prompts": {"query": "red ", "passage": "blue "}}),
    );
    let declared = fixture.add_and_load();
    assert_eq!(declared.get_prefixes(), Prefixes { query: "red ", document: "blue " });

    fixture.write_json(
        "config_sentence_transformers.json",
        &json!({"prompts": {}, "default_prompt_name": null}),
    );
    let renamed = fixture.get_source_directory().with_file_name("e5-small-v2");
    fs::rename(fixture.get_source_directory(), &renamed).unwrap();
    let inferred =
        fixture.open_models().load(&fixture.open_models().add_directory(&renamed).unwrap()).unwrap();
    assert_eq!(inferred.get_prefixes(), Prefixes { query: "query: ", document: "passage: " });
    assert!(![declared.get_fingerprint(), inferred.get_fingerprint()].contains(&plain.get_fingerprint()));
}
