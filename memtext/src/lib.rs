//! Text analysis that needs no language model.
//!
//! All functions are pure. Each command and hook runs in a new process, so nothing is compiled or loaded at
//! startup: the heuristics are hand-written scans over short word lists.
//!
//! - Input: [`strip_generated_text`], [`redact_secrets`], [`detect_threat`], [`normalize_text`],
//!   [`classify_kind`] and [`summarize_text`].
//! - Comparison: [`Statement`] distinguishes restatements, conflicts and explicit corrections.
//! - Search: [`visit_terms`] tokenizes text, and [`classify_term_frequency`] classifies each term.
//! - Output: [`escape_line`], [`escape_multiline`], [`format_chat_notes`] and [`truncate_text`].
//! - Files: [`Markdown`] and [`ParsedSessionLog`] split a file into candidate memories.
//! - Prompts: [`extract_typed_text`], [`is_generated_prompt`], [`find_persistent_request`],
//!   [`is_rule_requested`] and [`parse_date_range`].

mod chat_format;
mod date_range;
mod escape;
mod hash;
mod injection;
mod invisible_characters;
mod kind;
mod line_endings;
mod markdown;
mod markers;
mod normalize;
mod personal;
mod phrase_match;
mod private;
mod prompt;
mod redact;
mod sentences;
mod session_log;
mod statement;
mod summary;
mod terms;
mod tool_call;

pub use chat_format::format_chat_notes;
pub use date_range::{DateRange, parse_date_range};
pub use escape::{escape_line, escape_multiline};
pub use hash::compute_sha256;
pub use injection::{Threat, detect_threat};
pub use kind::{Kind, UnknownKind, classify_kind};
pub use markdown::{FrontMatter, Markdown, Note, find_closed_code_blocks, is_markdown};
pub use markers::{BEGIN, END, strip_generated_text};
pub use normalize::normalize_text;
pub use personal::is_personal_preference;
pub use private::{PRIVATE_PLACEHOLDER, blank_private_spans, find_private_spans, remove_private_spans};
pub use prompt::{extract_typed_text, find_persistent_request, is_generated_prompt, is_rule_requested};
pub use redact::{Secret, find_secrets_by_label, find_secrets_by_pattern, redact_content, redact_secrets};
pub use sentences::split_sentences;
pub use session_log::{ParsedSessionLog, SessionLogLine, add_kind_prefix, format_log_line};
pub use statement::{Difference, Evidence, Relation, Statement, name_different_environments};
pub use summary::{summarize_text, truncate_text};
pub use terms::{
    Script, TERMS_VERSION, TermClass, TermFrequencyClass, classify_term_frequency, detect_non_english_script,
    generate_affix_terms, is_non_english, is_unspaced, visit_terms,
};
pub use tool_call::find_tool_call_markup;
