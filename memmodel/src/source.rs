//! Reads a model in the sentence-transformers layout, and rejects configurations that are not supported.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use memmap2::Mmap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::model_file::{self, FORMAT};
use crate::prefixes::Prompts;
use crate::tokenizer::TokenizerConfig;
use crate::{MAX_TOKENS, ModelError, Prefixes};

pub const CONFIG: &str = "config.json";
pub const MODULES: &str = "modules.json";
pub const POOLING: &str = "1_Pooling/config.json";
pub const PROMPTS: &str = "config_sentence_transformers.json";
pub const SETTINGS: &str = "sentence_bert_config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";

/// A model's published files.
pub struct SourceModel {
    pub config: Config,
    pub pooling: Pooling,
    pub prompts: Prompts,
    pub token_limit: usize,
    pub tokenizer: TokenizerConfig,
    pub weights: Mmap,
    pub fingerprint: u64,
}

/// The sizes of a BERT model.
#[derive(Deserialize)]
pub struct Config {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub layer_norm_eps: f32,
    pub max_position_embeddings: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub type_vocab_size: usize,
    pub vocab_size: usize,
}

/// How the hidden states of the tokens are reduced to one vector.
#[derive(Clone, Copy)]
pub enum Pooling {
    Mean,
    FirstToken,
}

#[derive(Default, Deserialize)]
struct Settings {
    max_seq_length: Option<usize>,
    #[serde(default)]
    do_lower_case: bool,
}

#[derive(Deserialize)]
struct Module {
    #[serde(rename = "type")]
    class: String,
}

impl SourceModel {
    /// Reads each file through `open`. The weights are last, so an unsupported model skips their download.
    pub fn read_files(mut open: impl FnMut(&str) -> Result<File, ModelError>) -> Result<Self, ModelError> {
        let mut map_model_file =
            |file| model_file::map_file(&open(file)?).map_err(ModelError::wrap_io_error(Path::new(file)));

        let config_file = map_model_file(CONFIG)?;
        let config = read_config(&config_file)?;
        let modules: Vec<Module> = parse_optional(MODULES, map_model_file(MODULES))?;
        modules.iter().try_for_each(Module::check_supported)?;
        let pooling_file = map_model_file(POOLING)?;
        let pooling = read_pooling(&pooling_file)?;
        let prompts: Prompts = parse_optional(PROMPTS, map_model_file(PROMPTS))?;
        let has_prefixes = prompts.get_prefixes() != Prefixes::default();
        if has_prefixes && parse_json::<Value>(POOLING, &pooling_file)?["include_prompt"] == false {
            return Err(ModelError::new_unsupported("pooling", "include_prompt: false"));
        }
        let settings: Settings = parse_optional(SETTINGS, map_model_file(SETTINGS))?;
        let token_limit =
            settings.max_seq_length.unwrap_or(MAX_TOKENS).min(config.max_position_embeddings).min(MAX_TOKENS);
        if token_limit < 3 {
            return Err(ModelError::new_unsupported("token limit", token_limit));
        }
        let tokenizer_file = map_model_file(TOKENIZER)?;
        let tokenizer = TokenizerConfig::new(parse_json(TOKENIZER, &tokenizer_file)?, config.vocab_size)?;
        if settings.do_lower_case && !tokenizer.is_lowercasing() {
            return Err(ModelError::new_unsupported("tokenizer", "lower-casing outside tokenizer.json"));
        }
        let weights = map_model_file(WEIGHTS)?;

        let mut hasher = Sha256::new().chain_update(FORMAT.to_le_bytes());
        hasher.update([pooling as u8, token_limit as u8]);
        for file in [&config_file, &tokenizer_file, &weights] {
            hasher.update(Sha256::digest(file));
        }
        let fingerprint = u64::from_le(bytemuck::pod_read_unaligned(&hasher.finalize()[..size_of::<u64>()]));
        Ok(Self { config, pooling, prompts, token_limit, tokenizer, weights, fingerprint })
    }
}

impl Module {
    fn check_supported(&self) -> Result<(), ModelError> {
        match self.class.rsplit('.').next() {
            Some("Transformer" | "Pooling" | "Normalize") => Ok(()),
            _ => Err(ModelError::new_unsupported("module", &self.class)),
        }
    }
}

pub fn open_model_file(directory: &Path, file: &str) -> Result<File, ModelError> {
    let path = directory.join(file);
    File::open(&path).map_err(ModelError::wrap_io_error(&path))
}

fn read_config(bytes: &[u8]) -> Result<Config, ModelError> {
    let json: Value = parse_json(CONFIG, bytes)?;
    for (part, key, supported) in [
        ("architecture", "model_type", "bert"),
        ("activation", "hidden_act", "gelu"),
        ("position embedding", "position_embedding_type", "absolute"),
    ] {
        if let Some(found) = json[key].as_str().filter(|&found| found != supported) {
            return Err(ModelError::new_unsupported(part, format!("{found} (only {supported} is)")));
        }
    }
    parse_json(CONFIG, bytes)
}

/// Parses both formats: `"pooling_mode": "mean"`, and one boolean flag per mode.
fn read_pooling(bytes: &[u8]) -> Result<Pooling, ModelError> {
    let json: Map<String, Value> = parse_json(POOLING, bytes)?;
    let flags = json
        .iter()
        .filter(|(_, value)| **value == true)
        .filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
    let modes: Vec<_> = flags.chain(json.get("pooling_mode").and_then(Value::as_str)).collect();
    match modes[..] {
        ["mean" | "mean_tokens"] => Ok(Pooling::Mean),
        ["cls" | "cls_token"] => Ok(Pooling::FirstToken),
        [] => Err(ModelError::new_unsupported("pooling", "none")),
        _ => Err(ModelError::new_unsupported("pooling", modes.join(" and "))),
    }
}

fn parse_json<T: DeserializeOwned>(file: &'static str, bytes: &[u8]) -> Result<T, ModelError> {
    serde_json::from_slice(bytes).map_err(|error| ModelError::new_malformed(file, error))
}

fn parse_optional<T: DeserializeOwned + Default>(
    file: &'static str,
    bytes: Result<Mmap, ModelError>,
) -> Result<T, ModelError> {
    match bytes {
        Err(ModelError::Io { source, .. }) if source.kind() == ErrorKind::NotFound => Ok(T::default()),
        Err(ModelError::Download { status: Some(404), .. }) => Ok(T::default()),
        bytes => parse_json(file, &bytes?),
    }
}
