//! The fields that a memory lacks. They are indexed, and enrichment supplies them.

use memtext::Kind;

use super::{Memory, named_enum};

/// Separates a text from its translation.
pub(crate) const TRANSLATION_SEPARATOR: &str = "\n\nIn English: ";

/// Distinguishes a confirmed fact from a text that defaulted to the kind `fact`.
pub(crate) const KIND_CONFIRMED_TAG: &str = "kind-confirmed";

/// The tag of every line of every log.
pub(crate) const SESSION_LOG_TAG: &str = "ccl";

/// The tag of the memory that describes its block.
pub(crate) const BLOCK_DESCRIPTION_TAG: &str = "about-block";

named_enum! {
    /// A field that a memory lacks, in order of priority.
    MissingField, "need" {
        /// The text is not in English, the only language that the default model supports.
        Translation = "translation",
        /// The text is long, and its summary is only extracted from its sentences.
        Summary = "summary",
        /// The kind defaulted to `fact` because the classifier matched no other.
        Kind = "kind",
    }
}

/// Returns the fields that `memory` lacks. Rules are never enriched.
pub(crate) fn list_missing_fields(memory: &Memory) -> Vec<MissingField> {
    let is_confirming_tag =
        |tag: &String| [KIND_CONFIRMED_TAG, SESSION_LOG_TAG, BLOCK_DESCRIPTION_TAG].contains(&tag.as_str());
    let is_missing = |field: &MissingField| match field {
        MissingField::Translation => {
            memtext::is_non_english(&memory.text) && !memory.text.contains(TRANSLATION_SEPARATOR)
        }
        MissingField::Summary => has_extractive_summary(memory),
        MissingField::Kind => memory.kind == Kind::Fact && !memory.tags.iter().any(is_confirming_tag),
    };
    MissingField::ALL.iter().copied().filter(|field| memory.rule.is_none() && is_missing(field)).collect()
}

pub(crate) fn has_extractive_summary(memory: &Memory) -> bool {
    memory.summary.is_some() && memory.summary == memtext::summarize_text(&memory.text)
}
