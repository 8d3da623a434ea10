//! A tiny BERT with random weights, for tests of file handling.

use std::fs;
use std::path::{Path, PathBuf};

use memmodel::{Embedder, Encoding, Model, ModelError, Models};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::TempDir;

const WIDTH: usize = 16;
const WORDS: [&str; 6] = ["[UNK]", "[CLS]", "[SEP]", "red", "fox", "##es"];

/// A source model directory and an empty model directory, in one temporary directory.
pub struct ModelFixture {
    root: TempDir,
}

impl ModelFixture {
    /// Models with different seeds differ only in their weights.
    pub fn new(seed: u64) -> Self {
        let fixture = Self { root: TempDir::new().unwrap() };
        fs::create_dir_all(fixture.get_source_directory().join("1_Pooling")).unwrap();
        fixture.write_json("1_Pooling/config.json", &json!({ "pooling_mode_mean_tokens": true }));
        fixture.write_json("config.json", &build_config());
        fixture.write_json("tokenizer.json", &build_tokenizer());
        fs::write(fixture.get_source_directory().join("model.safetensors"), generate_weights(seed)).unwrap();
        fixture
    }

    pub fn get_source_directory(&self) -> PathBuf {
        self.root.path().join("toy model")
    }

    pub fn get_model_directory(&self) -> PathBuf {
        self.root.path().join("models")
    }

    pub fn open_models(&self) -> Models {
        Models::new(self.get_model_directory())
    }

    pub fn write_json(&self, file: &str, json: &Value) {
        fs::write(self.get_source_directory().join(file), json.to_string()).unwrap();
    }

    pub fn add_model(&self) -> Result<String, ModelError> {
        self.open_models().add_directory(&self.get_source_directory())
    }

    pub fn add_and_load(&self) -> Model {
        self.open_models().load(&self.add_model().unwrap()).unwrap()
    }

    pub fn find_prepared_file(&self) -> PathBuf {
        list_files(&self.get_model_directory())
            .into_iter()
            .find(|path| path.extension().unwrap() == "model")
            .unwrap()
    }
}

pub fn encode_sample(model: &Model) -> Encoding {
    model.encode(&["Red foxes!"]).remove(0)
}

pub fn list_files(directory: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

pub fn build_config() -> Value {
    json!({
        "model_type": "bert", "hidden_act": "gelu", "hidden_size": WIDTH, "intermediate_size": 2 * WIDTH,
        "layer_norm_eps": 1e-12, "max_position_embeddings": 8, "num_attention_heads": 2, "num_hidden_layers": 1,
        "type_vocab_size": 1, "vocab_size": WORDS.len(),
    })
}

pub fn build_tokenizer() -> Value {
    let vocab: Value = WORDS.into_iter().zip(0..).collect();
    json!({
        "added_tokens": [],
        "normalizer": { "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true },
        "pre_tokenizer": { "type": "BertPreTokenizer" },
        "post_processor": { "type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2] },
        "model": {
            "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": vocab,
        },
    })
}

fn generate_weights(seed: u64) -> Vec<u8> {
    let mut shapes = Vec::new();
    for (table, rows) in [("word", WORDS.len()), ("position", 8), ("token_type", 1)] {
        shapes.push((format!("embeddings.{table}_embeddings.weight"), vec![rows, WIDTH]));
    }
    for (module, shape) in [
        ("embeddings.LayerNorm", vec![WIDTH]),
        ("encoder.layer.0.attention.self.query", vec![WIDTH, WIDTH]),
        ("encoder.layer.0.attention.self.key", vec![WIDTH, WIDTH]),
        ("encoder.layer.0.attention.self.value", vec![WIDTH, WIDTH]),
        ("encoder.layer.0.attention.output.dense", vec![WIDTH, WIDTH]),
        ("encoder.layer.0.attention.output.LayerNorm", vec![WIDTH]),
        ("encoder.layer.0.intermediate.dense", vec![2 * WIDTH, WIDTH]),
        ("encoder.layer.0.output.dense", vec![WIDTH, 2 * WIDTH]),
        ("encoder.layer.0.output.LayerNorm", vec![WIDTH]),
    ] {
        shapes.extend([(format!("{module}.bias"), vec![shape[0]]), (format!("{module}.weight"), shape)]);
    }
    let mut random = fastrand::Rng::with_seed(seed);
    let mut noise = |count| (0..count).flat_map(|_| (random.f32() - 0.5).to_le_bytes()).collect();
    let data: Vec<Vec<u8>> = shapes.iter().map(|(_, shape)| noise(shape.iter().product::<usize>())).collect();
    let tensors = shapes.into_iter().zip(&data);
    let tensors =
        tensors.map(|((name, shape), data)| (name, TensorView::new(Dtype::F32, shape, data).unwrap()));
    safetensors::serialize(tensors, None).unwrap()
}
