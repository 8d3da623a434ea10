//! Finds and imports the sync files that this vault has not read.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::directory::{Exclusions, SHARD_COUNT};
use super::{ChangeSummary, SYNC_DIRECTORY_NAME, SyncReport, SyncTarget};
use crate::access::{Launch, Scope};
use crate::project::Workspace;
use crate::storage::ReadTables;
use crate::sync_state::{Change, Changes, FileName, SyncedFields, SyncedState, resolve};
use crate::types::{Error, Id, Memory, Result, SyncFileError, SyncFileErrorKind};

/// Memories per commit. With a deadline, few enough that one batch cannot exceed a hook's time limit.
const BATCH_SIZE: usize = 256;
const DEADLINE_BATCH_SIZE: usize = 8;

/// The result of the automatic import at session start.
#[derive(Debug)]
#[non_exhaustive]
pub enum AutoImportOutcome {
    /// There is nothing to import, or the default branch is not checked out.
    NoChanges,
    /// The repository has a sync directory, but the user has not enabled sync.
    NotEnabled,
    /// The report of the import.
    Imported(SyncReport),
}

/// The shard modification times and exclusions at the last complete import.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct ShardTimes {
    shards: Vec<Option<u64>>,
    excluded: Vec<Id>,
}

/// The result of scanning for shards that may have new files.
struct ShardScan {
    exclusions: Exclusions,
    times: ShardTimes,
    previous_times: ShardTimes,
    shards: Vec<usize>,
}

impl Scope {
    /// Imports new changes from the repository at session start, for about `timeout` at most.
    ///
    /// Any launch may call it, because it imports only if the user has enabled sync, and only on the
    /// default branch. It never exports, and costs one `stat` in a repository that does not sync.
    pub fn import_repository_changes(&self, timeout: Duration) -> Result<AutoImportOutcome> {
        let deadline = Instant::now() + timeout;
        let has_sync_directory = |workspace: &&Workspace| {
            super::directory::SyncDirectory(workspace.get_directory().join(SYNC_DIRECTORY_NAME)).exists()
        };
        let Some(workspace) = self.launch.workspace.as_ref().filter(has_sync_directory) else {
            return Ok(AutoImportOutcome::NoChanges);
        };
        let target = self.vault.scope(Launch::for_user(Some(workspace.clone()))).open_repository_sync()?;
        let scan = match target.scan_shards() {
            Err(Error::SyncNotEnabled { .. }) => return Ok(AutoImportOutcome::NotEnabled),
            scan => scan?,
        };
        // A plain directory has no branches, so it is treated as being on the default branch.
        let is_default_branch =
            || workspace.get_repository().is_none_or(|repository| repository.is_on_default_branch());
        if scan.shards.is_empty() || !is_default_branch() {
            return Ok(AutoImportOutcome::NoChanges);
        }
        self.get_project()?; // Fails if this host is denied access.
        target.import_scanned_shards(scan, Some(deadline)).map(AutoImportOutcome::Imported)
    }
}

impl SyncTarget {
    /// Lists the changes that an import would apply. It reads every file, so it detects corrupt old ones.
    pub fn list_incoming_changes(&self) -> Result<SyncReport> {
        let ShardScan { exclusions, .. } = self.scan_shards()?;
        let mut report =
            SyncReport { excluded: super::list_exclusions(&exclusions), ..SyncReport::default() };
        let files = self.list_files(0..SHARD_COUNT, &exclusions, &mut report.problems)?;
        let unread = self.filter_unread(files.clone())?;
        let mut changes = self.read_changes(&files, &mut report.problems);
        changes.retain(|(file, _)| unread.binary_search(file).is_ok());
        report.changes = summarize_changes(&changes);
        Ok(report)
    }

    /// Imports the unread files and verifies the stored memories. An unusable file is reported in
    /// `problems`, and is retried by the next import.
    pub fn import_new_changes(&self) -> Result<SyncReport> {
        self.import_scanned_shards(self.scan_shards()?, None)
    }

    fn scan_shards(&self) -> Result<ShardScan> {
        let key = super::format_setting_key("stamps", &self.directory);
        let previous_times: ShardTimes = self
            .scope
            .vault
            .get_store()
            .read(|txn| self.open_state_store(txn)?.get_setting(&key))?
            .unwrap_or_default();
        let exclusions = self.directory.read_exclusions()?;
        let times = ShardTimes {
            shards: (0..SHARD_COUNT).map(|shard| self.directory.read_shard_time(shard)).collect(),
            excluded: exclusions.keys().copied().collect(),
        };
        let is_unchanged = |shard: &usize| {
            let current = &times.shards[*shard];
            current.is_some()
                && previous_times.shards.get(*shard) == Some(current)
                && previous_times.excluded == times.excluded
        };
        let shards = (0..SHARD_COUNT).filter(|shard| !is_unchanged(shard)).collect();
        Ok(ShardScan { exclusions, times, previous_times, shards })
    }

    fn import_scanned_shards(&self, scan: ShardScan, deadline: Option<Instant>) -> Result<SyncReport> {
        let ShardScan { exclusions, mut times, previous_times, shards } = scan;
        let mut report =
            SyncReport { excluded: super::list_exclusions(&exclusions), ..SyncReport::default() };
        let files = self.filter_unread(self.list_files(
            shards.iter().copied(),
            &exclusions,
            &mut report.problems,
        )?)?;
        self.import_in_batches(&files, deadline, &mut report)?;
        if report.unfinished || !report.problems.is_empty() {
            shards.iter().for_each(|shard| times.shards[*shard] = None);
        }
        if times != previous_times {
            let key = super::format_setting_key("stamps", &self.directory);
            self.scope
                .vault
                .get_store()
                .write(|txn| self.open_state_store(txn)?.set_setting(&key, &times))?;
        }
        Ok(report)
    }

    /// Imports `files` in batches. At least one is committed despite `deadline`, so every call progresses.
    fn import_in_batches(
        &self,
        files: &[FileName],
        deadline: Option<Instant>,
        report: &mut SyncReport,
    ) -> Result<()> {
        let (import_id, batch_size) =
            (Id::generate_random(), if deadline.is_some() { DEADLINE_BATCH_SIZE } else { BATCH_SIZE });
        let mut queue: VecDeque<&[FileName]> = files.chunk_by(|a, b| a.root == b.root).collect();
        let mut unvisited_count = queue.len();
        while !queue.is_empty() {
            if !report.changes.is_empty() && deadline.is_some_and(|deadline| Instant::now() > deadline) {
                report.unfinished = true;
                break;
            }
            let mut batch = Vec::new();
            for graph_files in queue.drain(..batch_size.min(queue.len())).collect::<Vec<_>>() {
                let mut errors = Vec::new();
                let changes = self.read_changes(graph_files, &mut errors);
                // A supersession is requeued once, so that its successor is imported first.
                if unvisited_count > 0
                    && changes
                        .iter()
                        .any(|(_, change)| matches!(change.state, SyncedState::Superseded { .. }))
                {
                    queue.push_back(graph_files);
                } else {
                    batch.extend(changes);
                    report.problems.extend(errors);
                }
                unvisited_count = unvisited_count.saturating_sub(1);
            }
            self.import_changes(import_id, &batch, report)?;
        }
        Ok(())
    }

    /// Commits `changes`, which are sorted by graph, then verifies them in a new transaction.
    fn import_changes(
        &self,
        import_id: Id,
        changes: &[(FileName, Change)],
        report: &mut SyncReport,
    ) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let summaries = summarize_changes(changes);
        let texts = summaries.iter().filter(|summary| summary.action <= super::ChangeKind::Edit);
        let texts: Vec<&str> = texts.filter_map(|summary| summary.text.as_deref()).collect();
        let stored = self.scope.run_merge_transaction(
            &texts,
            |txn| self.open_state_store(txn),
            |transaction| transaction.import_changes(import_id, changes),
        )?;
        report.changes.extend(summaries);
        report.problems.extend(self.verify_imported(changes, stored)?);
        Ok(())
    }

    /// Returns an error for each memory that differs from `stored`, and marks its files for reimport.
    fn verify_imported(
        &self,
        changes: &[(FileName, Change)],
        stored: Vec<(Id, FileName, SyncedFields)>,
    ) -> Result<Vec<SyncFileError>> {
        let (store, mut mismatches) = (self.scope.vault.get_store(), Vec::new());
        store.read(|txn| {
            for (id, file, fields) in stored {
                let is_match = |memory: &Memory| memory.text == fields.text && memory.kind == fields.kind;
                // Another process may have changed it already.
                if !txn.get_record(id)?.is_some_and(|current| is_match(&current.memory))
                    && !txn.list_versions(id)?.iter().any(is_match)
                {
                    mismatches.push((id, file));
                }
            }
            Ok(())
        })?;
        for (id, FileName { root, .. }) in &mismatches {
            let change_ids =
                changes.iter().filter(|(file, _)| file.root == *root).map(|(file, _)| file.change);
            store.write(|txn| self.open_state_store(txn)?.mark_for_reimport(*root, *id, change_ids))?;
        }
        Ok(mismatches.into_iter().map(|(id, file)| self.build_mismatch_error(file, id)).collect())
    }

    pub(super) fn build_mismatch_error(&self, file: FileName, id: Id) -> SyncFileError {
        SyncFileError {
            path: self.directory.get_file_path(file),
            flaw: SyncFileErrorKind::VerificationFailed { id },
        }
    }

    /// Lists the files of `shards` that are not in `exclusions`, sorted.
    pub(super) fn list_files(
        &self,
        shards: impl Iterator<Item = usize>,
        exclusions: &Exclusions,
        errors: &mut Vec<SyncFileError>,
    ) -> Result<Vec<FileName>> {
        let mut files = shards
            .map(|shard| self.directory.list_shard(shard, errors))
            .collect::<Result<Vec<_>>>()?
            .concat();
        files.retain(|file| !exclusions.contains_key(&file.root));
        files.sort_unstable();
        Ok(files)
    }

    pub(super) fn filter_unread(&self, files: Vec<FileName>) -> Result<Vec<FileName>> {
        self.scope.vault.get_store().read(|txn| self.open_state_store(txn)?.filter_unread(&files))
    }

    pub(super) fn read_changes(
        &self,
        files: &[FileName],
        errors: &mut Vec<SyncFileError>,
    ) -> Vec<(FileName, Change)> {
        let read = |file: &FileName| {
            Some((*file, self.directory.read_change(*file).map_err(|error| errors.push(error)).ok()?))
        };
        files.iter().filter_map(read).collect()
    }
}

fn summarize_changes(changes: &[(FileName, Change)]) -> Vec<ChangeSummary> {
    let changes: Changes = changes.iter().map(|(file, change)| (file.change, change.clone())).collect();
    let mut heads: Vec<_> = resolve::iter_heads(&changes).collect();
    heads.sort_by_key(|(_, change)| change.time);
    heads.into_iter().map(|(change_id, change)| ChangeSummary::from_change(change_id, change)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::{MemoryRecord, WriteTransaction};
    use crate::{Kind, Vault, Workspace};

    type CorruptRecord = fn(&WriteTransaction, MemoryRecord) -> Result<()>;

    #[test]
    fn verification_failure_blocks_export_and_retry_imports_only_that_memory() {
        let corruptions: [CorruptRecord; 3] = [
            |txn, record| txn.erase_record(&record),
            |txn, mut record| {
                record.memory.text = "Garbled.".into();
                txn.insert_record(&mut record, &[])
            },
            |txn, mut record| {
                record.memory.kind = Kind::Question;
                txn.insert_record(&mut record, &[])
            },
        ];
        for corrupt in corruptions {
            let (directory, repository) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
            let [zoe, ravi] = ["zoe", "ravi"].map(|name| {
                let launch = Launch::for_user(Workspace::find(repository.path(), None));
                let target = Vault::at(directory.path().join(name))
                    .open()
                    .scope(launch)
                    .open_repository_sync()
                    .unwrap();
                target.enable_sync(Some(name)).unwrap();
                target
            });
            let [intact, corrupted] = ["Amber is first.", "Deploys freeze on Fridays."]
                .map(|text| zoe.scope.remember(text).unwrap().memory);
            zoe.export_changes(&zoe.list_outgoing_changes().unwrap()).unwrap();

            let files = ravi.list_files(0..SHARD_COUNT, &Exclusions::default(), &mut Vec::new()).unwrap();
            let changes = ravi.read_changes(&files, &mut Vec::new());
            let stored = ravi.scope.run_merge_transaction(
                &[],
                |txn| ravi.open_state_store(txn),
                |transaction| transaction.import_changes(Id::generate_random(), &changes),
            );
            ravi.scope
                .vault
                .get_store()
                .write(|txn| corrupt(txn, txn.get_required_record(corrupted.id)?))
                .unwrap();
            let list_error_kinds =
                |errors: Vec<SyncFileError>| errors.into_iter().map(|error| error.flaw).collect::<Vec<_>>();
            assert_eq!(
                list_error_kinds(ravi.verify_imported(&changes, stored.unwrap()).unwrap()),
                [SyncFileErrorKind::VerificationFailed { id: corrupted.id }]
            );
            assert_eq!(
                list_error_kinds(ravi.list_outgoing_changes().unwrap().problems),
                [SyncFileErrorKind::VerificationFailed { id: corrupted.id }]
            );

            let version = ravi.scope.get_memory(intact.id).unwrap().version;
            let retry = ravi.import_new_changes().unwrap();
            assert_eq!(retry.changes.iter().map(|change| change.id).collect::<Vec<_>>(), [corrupted.id]);
            let repaired = ravi.scope.get_memory(corrupted.id).unwrap();
            assert_eq!((repaired.text, repaired.kind), (corrupted.text, corrupted.kind));
            assert_eq!(ravi.scope.get_memory(intact.id).unwrap().version, version);
            for report in [ravi.import_new_changes().unwrap(), ravi.list_outgoing_changes().unwrap()] {
                assert_eq!((report.changes.len(), report.problems.len()), (0, 0));
            }
        }
    }
}
