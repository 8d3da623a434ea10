//! Domain types, their sanitization and the error type. Nothing here does I/O.
//!
//! [`Error`] is part of this layer because it contains ids and statuses, and parsing those returns it.

mod code_snapshot;
mod conflict;
mod error;
mod error_kind;
mod hash;
mod history_policy;
mod id;
mod input;
mod memory;
mod missing_field;
mod path;
mod redaction;
mod review;
mod sanitize;
mod string_enum;
mod sync_error;
mod time;
mod vector;

pub(crate) use self::code_snapshot::hash_file_state;
pub use self::code_snapshot::{CodeSnapshot, Drift};
pub use self::conflict::{Conflict, KeepVerdict};
pub use self::error::{Error, ModelUnavailable, Result};
pub use self::error_kind::ErrorKind;
pub(crate) use self::hash::hash_parts;
pub(crate) use self::history_policy::overlaps_range;
pub use self::history_policy::{HistoryPolicy, Period};
pub(crate) use self::id::ALPHABET;
pub use self::id::Id;
pub use self::input::{MemoryPatch, NewMemory};
pub(crate) use self::memory::get_document;
pub use self::memory::{Memory, PendingChange, Provenance, Rule, Space, Status};
pub use self::missing_field::MissingField;
pub(crate) use self::missing_field::{
    BLOCK_DESCRIPTION_TAG, KIND_CONFIRMED_TAG, SESSION_LOG_TAG, TRANSLATION_SEPARATOR,
    has_extractive_summary, list_missing_fields,
};
pub(crate) use self::path::{normalize_path, strip_line_suffix};
pub use self::review::ReviewReason;
pub use self::sanitize::MAX_TEXT_BYTES;
pub(crate) use self::sanitize::{
    add_missing, merge_labels, normalize_full_label, normalize_label, sanitize_optional_line,
    validate_group_name,
};
pub(crate) use self::string_enum::named_enum;
pub use self::sync_error::{SyncFileError, SyncFileErrorKind};
pub use self::time::{format_age, parse_time, parse_time_range};
pub(crate) use self::vector::{LANES, Vector, pack_sign_bits};
