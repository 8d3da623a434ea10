//! Parses `tokenizer.json` into a WordPiece or Unigram configuration, and rejects any other pipeline.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;

use super::charmap::Charmap;
use super::vocabulary::{Piece, Pieces};
use super::{unigram, wordpiece};
use crate::ModelError;
use crate::source::TOKENIZER;

pub struct TokenizerConfig {
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) literals: Pieces,
    pub(super) pieces: Pieces,
    pub(super) algorithm: TokenizerAlgorithm,
}

pub(super) enum TokenizerAlgorithm {
    WordPiece(wordpiece::Options),
    Unigram { options: unigram::Options, charmap: Vec<u8> },
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
    special: bool,
    normalized: bool,
    single_word: bool,
}

#[derive(Deserialize)]
struct BertNormalizer {
    clean_text: bool,
    handle_chinese_chars: bool,
    strip_accents: Option<bool>,
    lowercase: bool,
}

impl TokenizerConfig {
    /// Validates the parsed `json` for a model that has embeddings for `vocabulary_size` token ids.
    pub fn new(json: Value, vocabulary_size: usize) -> Result<Self, ModelError> {
        // Older files omit the model type.
        let (pieces, algorithm) = match json["model"]["type"].as_str() {
            Some("WordPiece") => read_wordpiece(&json)?,
            None if json["model"]["vocab"].is_object() => read_wordpiece(&json)?,
            Some("Unigram") | None => read_unigram(&json)?,
            Some(other) => return Err(ModelError::new_unsupported("tokenizer", other)),
        };
        let (start, end) = read_markers(&json["post_processor"])?;
        let literals = read_literals(&json["added_tokens"])?;

        let mut ids = pieces.values().chain(literals.values()).map(|piece| piece.id).chain([start, end]);
        if let Some(id) = ids.find(|&id| id as usize >= vocabulary_size) {
            return Err(ModelError::new_malformed(TOKENIZER, format!("token {id} has no embedding")));
        }
        Ok(Self { start, end, literals, pieces, algorithm })
    }

    pub fn is_lowercasing(&self) -> bool {
        matches!(self.algorithm, TokenizerAlgorithm::WordPiece(options) if options.lowercase != 0)
    }
}

fn read_wordpiece(json: &Value) -> Result<(Pieces, TokenizerAlgorithm), ModelError> {
    let model = &json["model"];
    require_value("normalizer", &json["normalizer"]["type"], "BertNormalizer")?;
    require_value("pre-tokenizer", &json["pre_tokenizer"]["type"], "BertPreTokenizer")?;
    require_value("subword prefix", &model["continuing_subword_prefix"], wordpiece::CONTINUATION)?;

    let ids: BTreeMap<String, u32> = deserialize_value(&model["vocab"])?;
    let normalizer: BertNormalizer = deserialize_value(&json["normalizer"])?;
    let options = wordpiece::Options {
        unknown: *ids
            .get(deserialize_value::<&str>(&model["unk_token"])?)
            .ok_or_else(build_unknown_token_error)?,
        max_word_chars: deserialize_value(&model["max_input_chars_per_word"])?,
        lowercase: normalizer.lowercase.into(),
        strip_accents: normalizer.strip_accents.unwrap_or(normalizer.lowercase).into(),
        split_ideographs: normalizer.handle_chinese_chars.into(),
        drop_controls: normalizer.clean_text.into(),
    };
    let pieces = ids.into_iter().map(|(text, id)| (text, Piece { id, score: 0.0 })).collect();
    Ok((pieces, TokenizerAlgorithm::WordPiece(options)))
}

fn read_unigram(json: &Value) -> Result<(Pieces, TokenizerAlgorithm), ModelError> {
    let (model, steps) = (&json["model"], &json["pre_tokenizer"]["pretokenizers"]);
    require_value("normalizer", &json["normalizer"]["type"], "Precompiled")?;
    require_value("pre-tokenizer", &json["pre_tokenizer"]["type"], "Sequence")?;
    let metaspace = &steps[1];
    let marks_every_word = steps[0]["type"] == "WhitespaceSplit"
        && metaspace["type"] == "Metaspace"
        && metaspace["replacement"] == unigram::WORD_START.to_string()
        && metaspace["add_prefix_space"] != false
        && metaspace["split"] != false
        && metaspace["prepend_scheme"].as_str().is_none_or(|scheme| scheme == "always")
        && steps[2].is_null();
    if !marks_every_word {
        return Err(ModelError::new_unsupported("pre-tokenizer", steps));
    }
    if model["byte_fallback"] == true {
        return Err(ModelError::new_unsupported("tokenizer", "Unigram with byte fallback"));
    }

    let charmap =
        BASE64_STANDARD.decode(deserialize_value::<&str>(&json["normalizer"]["precompiled_charsmap"])?).ok();
    let charmap = charmap
        .filter(|bytes| Charmap::new(bytes).is_some())
        .ok_or_else(|| ModelError::new_malformed(TOKENIZER, "the character map is incomplete"))?;
    let scores: Vec<(String, f32)> = deserialize_value(&model["vocab"])?;
    let options = unigram::Options {
        unknown: deserialize_value(&model["unk_id"])?,
        lowest_score: scores.iter().map(|&(_, score)| score).fold(f32::INFINITY, f32::min),
    };
    scores.get(options.unknown as usize).ok_or_else(build_unknown_token_error)?;
    let pieces = (0..).zip(scores).map(|(id, (text, score))| (text, Piece { id, score })).collect();
    Ok((pieces, TokenizerAlgorithm::Unigram { options, charmap }))
}

/// Returns the ids of the start and end tokens.
fn read_markers(processor: &Value) -> Result<(u32, u32), ModelError> {
    let template = &processor["single"];
    let id = |step: &Value| {
        deserialize_value(
            &processor["special_tokens"][deserialize_value::<&str>(&step["SpecialToken"]["id"])?]["ids"][0],
        )
    };
    match (processor["type"].as_str(), template.as_array().map(Vec::as_slice)) {
        (Some("BertProcessing"), _) => {
            Ok((deserialize_value(&processor["cls"][1])?, deserialize_value(&processor["sep"][1])?))
        }
        (Some("TemplateProcessing"), Some([start, _, end])) => Ok((id(start)?, id(end)?)),
        _ => Err(ModelError::new_unsupported("post-processor", processor)),
    }
}

fn read_literals(tokens: &Value) -> Result<Pieces, ModelError> {
    let literal = |token: AddedToken| {
        if token.single_word || (token.normalized && !token.special) {
            return Err(ModelError::new_unsupported("added token", token.content));
        }
        Ok((token.content, Piece { id: token.id, score: 0.0 }))
    };
    deserialize_value::<Vec<AddedToken>>(tokens)?.into_iter().map(literal).collect()
}

fn require_value(part: &'static str, found: &Value, supported: &str) -> Result<(), ModelError> {
    if found == supported { Ok(()) } else { Err(ModelError::new_unsupported(part, found)) }
}

fn deserialize_value<'a, T: Deserialize<'a>>(json: &'a Value) -> Result<T, ModelError> {
    T::deserialize(json).map_err(|error| ModelError::new_malformed(TOKENIZER, error))
}

fn build_unknown_token_error() -> ModelError {
    ModelError::new_malformed(TOKENIZER, "the unknown token is not in the vocabulary")
}
