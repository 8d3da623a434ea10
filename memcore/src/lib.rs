//! One memory vault on the user's disk, for every coding agent.
//!
//! A [`Vault`] is a directory that any number of processes share. A [`Scope`] is the part of it that one
//! caller may access, as set by its [`Launch`]; all reads and writes go through a scope.
//!
//! ```
//! use memcore::{Briefing, Launch, Told, Vault};
//!
//! # let (vault_dir, repository) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let vault = Vault::at(vault_dir.path()).open();
//! let scope = vault.scope(Launch::agent("my-agent", &repository));
//! scope.remember("Migrations need DATABASE_DIRECT_URL, because the pooler breaks them.")?;
//!
//! // An explicit search.
//! assert_eq!(scope.search("why do migrations break?")?.hits.len(), 1);
//!
//! // Text to inject before a prompt. It is empty unless a memory is likely to be relevant.
//! let packet = scope.packet(&Briefing::prompt("where is DATABASE_DIRECT_URL set?"), &Told::default())?;
//! assert!(packet.text.contains("the pooler breaks them"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! That vault has keyword search only. Pass it [`Models`] to add semantic search. A [`Session`] records
//! receipts, so that each memory is delivered once and corrections follow. A long-running program calls
//! [`Vault::tidy`] and [`Vault::rest`] when it is idle.
//!
//! Everything is synchronous and `Send + Sync`. Nothing is printed, and only `Models::fetch`, behind
//! the `download` feature, uses the network.

mod access;
mod admin;
mod conflict;
pub mod curation;
mod drift;
mod embedding;
pub mod history;
mod index;
mod packet;
mod project;
mod search;
mod session;
pub mod session_log;
mod storage;
mod sync;
mod sync_state;
mod transfer;
mod types;
mod vault;
mod write;

pub use memmodel::{DEFAULT_MODEL, Embedder, Encoding, ModelError, Models, Prefixes};
pub use memtext::{Difference, Kind, Relation, Threat};

pub use self::access::{AccessLevel, Group, GroupBinding, Launch, Scope, TurnContext, WriteTarget};
pub use self::admin::{
    BackupSummary, DatabaseKind, IntegrityError, IntegrityErrorKind, IntegrityReport, ModelStatus,
    RestoreResult,
};
pub use self::packet::{Briefing, MemoryVersionRef, Packet, PacketMatch, Told, find_packets};
pub use self::project::{LinkSuggestion, Project, Workspace};
pub use self::search::{
    Filter, Gate, Hit, MemoryCounts, Query, RelevanceFeatures, SearchMode, SearchResults,
    has_searchable_terms,
};
pub use self::session::{
    Interface, LogCursor, Operation, OperationStatus, Receipt, ReceiptLog, Session, ToolCallToken,
};
pub use self::storage::FORMAT;
pub use self::sync::{
    AutoImportOutcome, ChangeKind, ChangeSummary, Exclusion, SharedCopy, SyncReport, SyncSpace, SyncTarget,
};
pub use self::transfer::{ImportBatch, ImportItem, ImportOutcome, ImportedIds, MemoryExport};
pub use self::types::{
    CodeSnapshot, Conflict, Drift, Error, ErrorKind, Id, KeepVerdict, MAX_TEXT_BYTES, Memory, MemoryPatch,
    ModelUnavailable, NewMemory, PendingChange, Provenance, Result, ReviewReason, Rule, Space, Status,
    SyncFileError, SyncFileErrorKind, format_age, parse_time, parse_time_range,
};
pub use self::vault::{Vault, VaultBuilder};
pub use self::write::{
    Comparison, ReviewDecision, ReviewItem, ReviewPage, UndoOperation, WriteOutcome, WriteResult,
};
