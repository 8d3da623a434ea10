//! Verifies the databases, and checks the secondary tables and indexes against their records.

use std::fmt;
use std::path::PathBuf;

use redb::ReadTransaction;
use serde::Serialize;

use crate::history::{find_inconsistencies, reinsert_turn};
use crate::index::Index;
use crate::storage::{ReadTables, Store, TableInconsistencies, VACUUM_PENDING_KEY, filesystem};
use crate::types::{Error, Result, named_enum};
use crate::vault::Vault;

named_enum! {
    /// One of a vault's two databases, with its index.
    DatabaseKind, "part" {
        /// Memories, projects, groups and the state of sync.
        Memories = "memories",
        /// Past sessions.
        History = "history",
    }
}

/// The result of [`Vault::check_integrity`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct IntegrityReport {
    /// The number of memories read, in every space and of every status.
    pub memories: usize,
    /// The number of history turns read.
    pub turns: usize,
    /// The errors found. Empty if the vault is valid.
    pub findings: Vec<IntegrityError>,
}

/// An integrity error in one database or its index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct IntegrityError {
    /// The affected database.
    pub part: DatabaseKind,
    /// The kind of error.
    #[serde(flatten)]
    pub fault: IntegrityErrorKind,
}

/// The kinds of integrity error. A missing or outdated index is not one: it is rebuilt automatically.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "fault", rename_all = "kebab-case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's comment says what its field is")]
pub enum IntegrityErrorKind {
    /// The database is corrupt, as `cause` describes. Only restoring a backup repairs it.
    #[serde(rename = "damaged-database")]
    CorruptDatabase { cause: String },
    /// The index file `file` is corrupt or inconsistent with the database.
    #[serde(rename = "damaged-index")]
    CorruptIndex { file: PathBuf },
    /// `count` secondary table entries are missing or refer to no record.
    #[serde(rename = "misfiled")]
    InconsistentTables { count: usize },
    /// A purge was interrupted and could not be finished, so the purged text is still on disk.
    UnfinishedPurge,
}

impl Vault {
    /// Reads both databases and every index file in full, without blocking other processes.
    ///
    /// It writes nothing, except to finish an interrupted purge as all maintenance does.
    pub fn check_integrity(&self) -> Result<IntegrityReport> {
        let mut report = self.build_integrity_report()?;
        let finish = |database| match database {
            DatabaseKind::Memories => self.finish_purge(),
            DatabaseKind::History => self.get_history_store().finish_erasure(),
        };
        report.findings.retain(|error| {
            error.fault != IntegrityErrorKind::UnfinishedPurge || finish(error.part).is_err()
        });
        Ok(report)
    }

    pub(crate) fn build_integrity_report(&self) -> Result<IntegrityReport> {
        let mut report = IntegrityReport::default();
        for &database in DatabaseKind::ALL {
            let (count, error_kinds) = match self.find_integrity_errors(database) {
                Err(Error::Corrupted(cause)) => {
                    (0, vec![IntegrityErrorKind::CorruptDatabase { cause: cause.to_string() }])
                }
                other => other?,
            };
            *(if database == DatabaseKind::Memories { &mut report.memories } else { &mut report.turns }) =
                count;
            report.findings.extend(
                error_kinds
                    .into_iter()
                    .map(|error_kind| IntegrityError { part: database, fault: error_kind }),
            );
        }
        Ok(report)
    }

    /// Repairs the errors that [`Self::check_integrity`] reports, and rebuilds any missing index.
    /// Returns the errors that it repaired. A corrupt database is left unchanged.
    pub fn repair_integrity(&self) -> Result<Vec<IntegrityError>> {
        let (unrepairable, repairable): (Vec<_>, Vec<_>) =
            self.build_integrity_report()?.findings.into_iter().partition(|error| !error.is_repairable());
        for IntegrityError { part: database, fault: error_kind } in &repairable {
            match (error_kind, database) {
                (IntegrityErrorKind::CorruptIndex { file }, _) => filesystem::remove_file(file)?,
                (IntegrityErrorKind::InconsistentTables { .. }, DatabaseKind::Memories) => {
                    self.get_store().write(|txn| {
                        TableInconsistencies::check_memories(txn)?.repair_tables(txn, |txn, id| {
                            txn.insert_record(&mut txn.get_required_record(id)?, &[])
                        })
                    })?
                }
                (IntegrityErrorKind::InconsistentTables { .. }, DatabaseKind::History) => self
                    .get_store_and_index(*database)
                    .0
                    .write(|txn| find_inconsistencies(txn)?.repair_tables(txn, reinsert_turn))?,
                _ => {}
            }
        }
        self.rest();
        for database in DatabaseKind::ALL
            .iter()
            .filter(|database| unrepairable.iter().all(|error| error.part != **database))
        {
            match database {
                DatabaseKind::Memories => self.finish_purge().and_then(|_| self.update_index())?,
                DatabaseKind::History => self.reindex_history()?,
            }
        }
        Ok(repairable)
    }

    pub(crate) fn get_store_and_index(&self, database: DatabaseKind) -> (&Store, &Index) {
        match database {
            DatabaseKind::Memories => (self.get_store(), self.get_index()),
            DatabaseKind::History => (&self.get_history_store().store, &self.get_history_store().index),
        }
    }

    /// Returns the record count and the integrity errors of `database`.
    fn find_integrity_errors(&self, database: DatabaseKind) -> Result<(usize, Vec<IntegrityErrorKind>)> {
        let (store, index) = self.get_store_and_index(database);
        store.verify_checksums()?;
        store.read(|txn: &ReadTransaction| {
            let inconsistencies = match database {
                DatabaseKind::Memories => TableInconsistencies::check_memories(txn),
                DatabaseKind::History => find_inconsistencies(txn),
            }?;
            let mut error_kinds = Vec::from_iter(
                index
                    .list_corrupt_segments(txn)?
                    .into_iter()
                    .map(|file| IntegrityErrorKind::CorruptIndex { file }),
            );
            error_kinds.extend(
                (inconsistencies.len() > 0)
                    .then(|| IntegrityErrorKind::InconsistentTables { count: inconsistencies.len() }),
            );
            error_kinds.extend(
                (txn.get_setting(VACUUM_PENDING_KEY)? == Some(true))
                    .then_some(IntegrityErrorKind::UnfinishedPurge),
            );
            Ok((inconsistencies.record_count, error_kinds))
        })
    }
}

impl IntegrityError {
    /// Returns whether [`Vault::repair_integrity`] can repair this error.
    pub fn is_repairable(&self) -> bool {
        !matches!(self.fault, IntegrityErrorKind::CorruptDatabase { .. })
    }
}

impl fmt::Display for IntegrityError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.part)?;
        match &self.fault {
            IntegrityErrorKind::CorruptDatabase { cause } => write!(f, "the database is damaged: {cause}"),
            IntegrityErrorKind::CorruptIndex { file } => {
                write!(f, "the index file {} is damaged", file.display())
            }
            IntegrityErrorKind::InconsistentTables { count } => {
                write!(f, "secondary table entries are missing or inconsistent with the records: {count}")
            }
            IntegrityErrorKind::UnfinishedPurge => {
                write!(f, "a purge was interrupted, and its text is still on disk")
            }
        }
    }
}
