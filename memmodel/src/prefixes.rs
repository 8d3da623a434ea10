//! The texts that some models were trained to expect before a query and before a document.

use std::collections::HashMap;

use serde::Deserialize;

use crate::CorruptionKind;
use crate::model_file::{SectionReader, SectionWriter};

/// What a caller prepends to each text. Most models need neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Prefixes<'a> {
    /// Precedes a search query.
    pub query: &'a str,
    /// Precedes a stored text.
    pub document: &'a str,
}

/// The prompts in `config_sentence_transformers.json`.
#[derive(Default, Deserialize)]
pub(crate) struct Prompts {
    prompts: Option<HashMap<String, Option<String>>>,
    default_prompt_name: Option<String>,
}

impl Prompts {
    /// Chooses by the names that sentence-transformers tries in `encode_query` and `encode_document`.
    pub(crate) fn get_prefixes(&self) -> Prefixes<'_> {
        let find_prompt = |names: &[&str]| {
            let names = names.iter().copied().chain(self.default_prompt_name.as_deref());
            let mut prompts = names.filter_map(|name| self.prompts.as_ref()?.get(name)?.as_deref());
            prompts.find(|prompt| !prompt.is_empty()).unwrap_or_default()
        };
        Prefixes { query: find_prompt(&["query"]), document: find_prompt(&["document", "passage", "corpus"]) }
    }
}

impl<'a> Prefixes<'a> {
    /// Appends the last sections of a prepared file, unless both prefixes are empty.
    pub(crate) fn write_sections(self, file: &mut SectionWriter) {
        if self != Self::default() {
            file.push_section(self.query.as_bytes());
            file.push_section(self.document.as_bytes());
        }
    }

    pub(crate) fn read_sections(
        file: &mut SectionReader<'a>,
        model_name: &str,
    ) -> Result<Self, CorruptionKind> {
        if file.is_exhausted() {
            return Ok(Self::infer_from_name(model_name));
        }
        let mut read_text = || str::from_utf8(file.read_slice()?).map_err(|_| CorruptionKind::Contents);
        Ok(Self { query: read_text()?, document: read_text()? })
    }

    /// Returns the default prefixes. E5 models require them but declare them only in their model cards.
    fn infer_from_name(model_name: &str) -> Self {
        let name = model_name.to_lowercase();
        let has_word = |word| name.split(['/', ':', '-', '_']).any(|part| part == word);
        if has_word("e5") && !has_word("instruct") {
            return Self { query: "query: ", document: "passage: " };
        }
        Self::default()
    }

    /// Returns `fingerprint` combined with the prefixes, which affect the vectors. Empty ones have no effect.
    pub(crate) fn update_fingerprint(self, fingerprint: u64) -> u64 {
        let [query, document] =
            [self.query, self.document].map(|text| u64::from(crc32fast::hash(text.as_bytes())));
        fingerprint ^ (query << 32) ^ (document << 32 | document).rotate_left(1)
    }
}
