//! Flags, directory resolution and terminal output shared by Memvault's programs.
//!
//! memcore takes paths as arguments and prints nothing. This crate reads the environment and converts
//! errors to a message, a hint and an exit status.

#[cfg(feature = "flags")]
mod completions;
mod directories;
mod history;
mod hook_mode;
mod hosts;
mod locations;
mod maintenance;
mod memory;
mod model;
mod report;
mod text;
mod workspace;

#[cfg(feature = "flags")]
pub use self::completions::Completions;
pub use self::directories::{DirectoryOptions, read_turn_id_variable};
pub use self::history::{build_history_turns, format_session_source};
pub use self::hook_mode::HookMode;
pub use self::hosts::{load_environment, load_valid_hosts, select_hosts, validate_host_names};
pub use self::locations::{Location, LocationKind, read_locations, record_location};
pub use self::maintenance::MaintenanceWorker;
pub use self::memory::{
    UNFILED_ADVICE, format_local_time, format_space, format_space_name, list_memory_fields, parse_time,
    parse_time_range,
};
pub use self::model::{
    create_progress_bar, embed_pending_memories, embed_with_progress, fetch_model, fetch_model_if_missing,
};
pub use self::report::{
    UsageError, format_count, format_error, get_error_hint, print_error, print_json, print_note,
    report_exit_status,
};
pub use self::text::{
    INVALID_UTF8, decode_text_stream, is_private_file, read_text, read_text_bytes, read_workspace_file,
};

/// The host name in receipts of the user's CLI commands.
pub const CLI_HOST_NAME: &str = "cli";
/// The host name in receipts of a rules file that several hosts share.
pub const RULES_FILES_HOST_NAME: &str = "memrules";

/// Context for an error of [`memcore::Scope::redetect_conflicts`], which commits in batches.
pub const RELINK_ERROR_CONTEXT: &str =
    "relinking did not finish; conflicts found so far are stored, and a rerun finds the rest";
