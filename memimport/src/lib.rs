//! Imports memories and history into a vault. It prints nothing.
//!
//! - [`import_memories`] reads a [`MemorySource`]: Markdown, agents' own memory, other tools' stores or JSON lines.
//! - [`import_history`] reads a [`HistorySource`]: hosts' transcripts, chat exports or JSON lines.
//!
//! Both pass [`ImportEvent`]s to a callback and return a report, which implements `Display` and `Serialize`. An
//! invalid item is reported and does not stop the others. Importing a source again duplicates nothing.
//!
//! ```
//! use memcore::{Launch, Vault, Workspace, WriteOutcome};
//! use memimport::{ImportEvent, ImportMode, MemorySource};
//!
//! # let environment = testkit::TestEnvironment::without_model();
//! # let (vault_directory, project_directory) = (&environment.vault, &environment.project);
//! let workspace = Workspace::find(project_directory, None);
//! let scope = Vault::at(vault_directory).open().scope(Launch::for_user(workspace));
//! let path = project_directory.join("notes.jsonl");
//! std::fs::write(&path, "{\"text\": \"Deploys need the staging VPN.\"}\n{\"text\": 7}\n")?;
//!
//! let mut errors = Vec::new();
//! let source = MemorySource::open(&scope, &path)?;
//! let report = memimport::import_memories(&scope, source, ImportMode::Write, |event| {
//!     if let ImportEvent::ItemFailed(error) = event {
//!         errors.push(format!("{error:#}"));
//!     }
//! })?;
//! assert!(report.failure.is_none());
//! assert_eq!(report.get_outcome_count(WriteOutcome::Added), 1);
//! assert!(errors[0].contains("notes.jsonl, line 2"));
//! # assert_eq!(scope.search("staging VPN")?.hits.len(), 1);
//! # anyhow::Ok(())
//! ```

mod agent_memory;
mod ccl;
mod errors;
mod history;
mod json_lines;
mod markdown;
mod memories;
mod parsed;
mod progress;
mod report;
mod server_memory;
mod source;
mod walk;
mod writer;

pub use self::errors::ImportErrors;
pub use self::history::{HistoryImportReport, HistorySource, import_history};
pub use self::memories::{MemorySource, import_memories};
use self::parsed::ParsedImport;
pub use self::progress::{ImportEvent, ImportStage};
pub use self::report::ImportReport;

/// Whether an import changes the vault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImportMode {
    /// Stores the items.
    Write,
    /// Reports what would be stored, and writes nothing.
    DryRun,
}
