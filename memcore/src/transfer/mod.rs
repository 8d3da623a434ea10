//! Export and import. An export imports losslessly, and importing it again changes nothing.

mod conflicts;
mod import;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::conflicts::ImportedIds;
use crate::access::Scope;
use crate::storage::{MemoryRecord, ReadTables};
use crate::types::{Error, Id, Memory, NewMemory, Result, Space, Vector};
use crate::write::{WriteOutcome, WriteResult};

/// A memory with all its versions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemoryExport {
    /// The current version.
    #[serde(flatten)]
    pub memory: Memory,
    /// The earlier versions, oldest first.
    #[serde(default)]
    pub versions: Vec<Memory>,
}

/// A validated import item, created with `try_from` from a [`NewMemory`] or a [`MemoryExport`].
#[derive(Clone, Debug)]
pub struct ImportItem(ImportContent);

#[derive(Clone, Debug)]
enum ImportContent {
    New(Box<NewMemory>),
    Exported(Box<MemoryExport>),
}

/// Import items with their vectors, ready to be written.
#[derive(Debug)]
pub struct ImportBatch {
    items: Vec<ImportItem>,
    /// The index in `items` of each element of `vectors`.
    embedded_indexes: Vec<usize>,
    vectors: Vec<Vector>,
}

/// The result of importing an [`ImportItem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImportOutcome {
    /// It is in the vault under this id.
    Stored(Id, WriteOutcome),
    /// It was skipped, because it was purged from this vault.
    Purged,
}

impl TryFrom<NewMemory> for ImportItem {
    type Error = Error;

    fn try_from(new_memory: NewMemory) -> Result<Self> {
        if new_memory.space == Some(Space::Group) && new_memory.group.is_none() {
            return Err(Error::Empty { field: "group" });
        }
        Ok(Self(ImportContent::New(Box::new(new_memory.sanitize_fields()?))))
    }
}

impl TryFrom<MemoryExport> for ImportItem {
    type Error = Error;

    fn try_from(exported: MemoryExport) -> Result<Self> {
        // A version with any other id would be stored under another memory, or orphaned.
        let own = |version| Memory { id: exported.memory.id, ..version }.sanitize_fields();
        let versions = exported.versions.into_iter().map(own).collect::<Result<_>>()?;
        Ok(Self(ImportContent::Exported(Box::new(MemoryExport {
            memory: exported.memory.sanitize_fields()?,
            versions,
        }))))
    }
}

impl ImportItem {
    /// Returns its sanitized key.
    pub fn get_key(&self) -> Option<&str> {
        match &self.0 {
            ImportContent::New(new_memory) => new_memory.key.as_deref(),
            ImportContent::Exported(exported) => exported.memory.key.as_deref(),
        }
    }

    /// Returns its kind, classified from the text if none was set.
    pub fn get_kind(&self) -> memtext::Kind {
        match &self.0 {
            ImportContent::New(new_memory) => {
                new_memory.kind.unwrap_or_else(|| memtext::classify_kind(&new_memory.text))
            }
            ImportContent::Exported(exported) => exported.memory.kind,
        }
    }

    /// Returns its sanitized text.
    pub fn get_text(&self) -> &str {
        match &self.0 {
            ImportContent::New(new_memory) => &new_memory.text,
            ImportContent::Exported(exported) => &exported.memory.text,
        }
    }
}

impl Scope {
    /// Visits every memory in scope, of any status, in the order of their ids.
    pub fn export_memories<E: From<Error>>(
        &self,
        mut visit: impl FnMut(MemoryExport) -> Result<(), E>,
    ) -> Result<(), E> {
        self.require_user("export")?;
        let mut ids = self.vault.get_store().read(|txn| {
            let space_ids = self.resolve_scope(txn)?.space_ids;
            let partitions = space_ids.iter().flat_map(|space_id| space_id.list_partitions());
            Ok(partitions
                .map(|partition| txn.list_partition_ids(partition))
                .collect::<Result<Vec<_>>>()?
                .concat())
        })?;
        ids.sort_unstable();
        // In batches, so that a slow reader at the other end of a pipe holds no transaction open.
        for ids in ids.chunks(256) {
            let batch = self.vault.get_store().read(|txn| {
                let records = ids.iter().filter_map(|id| txn.get_record(*id).transpose());
                let resolved_scope = self.resolve_scope(txn)?;
                let with_versions = |record: MemoryRecord| {
                    Ok(MemoryExport {
                        versions: resolved_scope
                            .filter_version_links(txn, txn.read_redacted_versions(record.memory.id)?)?,
                        memory: resolved_scope.to_visible(txn, record)?,
                    })
                };
                records.map(|record| with_versions(record?)).collect::<Result<Vec<_>>>()
            })?;
            batch.into_iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }

    /// Writes `items` in one transaction, as [`remember`](Self::remember) would, except that deleted,
    /// superseded and purged memories are not restored. Throughput is best with a few hundred items per
    /// call and [`Vault::update_index`](crate::Vault::update_index) between calls.
    pub fn import_items(&self, items: Vec<ImportItem>) -> Result<Vec<ImportOutcome>> {
        let mut imported_ids = ImportedIds::default();
        let batch = self.prepare_import_batch(items)?;
        let mut results =
            self.import_range(&batch, 0..batch.items.len(), &mut imported_ids).map_err(|(_, error)| error)?;
        let in_conflict = self.detect_import_conflicts(&imported_ids)?;
        for result in &mut results {
            if let ImportOutcome::Stored(id, outcome @ WriteOutcome::Added) = result
                && in_conflict.contains(id)
            {
                *outcome = WriteOutcome::Conflict;
            }
        }
        Ok(results)
    }

    /// Embeds `items`: the first step of [`Self::import_items`]. It can run while another batch is written.
    pub fn prepare_import_batch(&self, mut items: Vec<ImportItem>) -> Result<ImportBatch> {
        self.require_user("import")?;
        for item in &mut items {
            if let ImportContent::New(new_memory) = &mut item.0 {
                self.resolve_paths(&mut new_memory.files);
            }
        }
        let embedded_indexes = self.list_indexes_to_embed(&items)?;
        let vectors = self.embed_texts(
            &embedded_indexes.iter().map(|index| items[*index].get_text()).collect::<Vec<_>>(),
        )?;
        Ok(ImportBatch { items, embedded_indexes, vectors })
    }

    /// Writes `batch`: the second step of [`Self::import_items`]. Call [`Self::detect_import_conflicts`]
    /// after the last batch.
    ///
    /// `report` receives each item's result in order, once that is durable. An invalid item fails alone. If
    /// this returns an error, the items that were not reported are not stored.
    pub fn import_batch(
        &self,
        batch: ImportBatch,
        imported_ids: &mut ImportedIds,
        mut report: impl FnMut(Result<ImportOutcome>),
    ) -> Result<()> {
        self.require_user("import")?;
        let mut remaining = 0..batch.items.len();
        while !remaining.is_empty() {
            let mut end = remaining.end;
            let mut rejection = None;
            // A failure rolls back the entries before it too, so those are written again without it.
            while remaining.start < end {
                match self.import_range(&batch, remaining.start..end, imported_ids) {
                    Ok(results) => {
                        results.into_iter().map(Ok).for_each(&mut report);
                        break;
                    }
                    Err((Some(index), error)) if error.is_invalid_input() => {
                        (end, rejection) = (index, Some(error))
                    }
                    Err((_, error)) => return Err(error),
                }
            }
            rejection.map(Err).into_iter().for_each(&mut report);
            remaining.start = end + 1;
        }
        Ok(())
    }

    /// Writes the entries at `indexes` in one transaction. An error has the index of the entry that caused it.
    fn import_range(
        &self,
        ImportBatch { items, embedded_indexes, vectors }: &ImportBatch,
        indexes: Range<usize>,
        imported_ids: &mut ImportedIds,
    ) -> Result<Vec<ImportOutcome>, (Option<usize>, Error)> {
        let mut failed_index = None;
        let write_result = self.run_write_transaction(vectors.first(), |transaction| {
            let import = |index: usize| {
                let vector =
                    embedded_indexes.binary_search(&index).ok().and_then(|position| vectors.get(position));
                let imported = match items[index].0.clone() {
                    ImportContent::New(new_memory) => transaction.import_new_memory(*new_memory, vector),
                    ImportContent::Exported(exported) => {
                        transaction.import_exported_memory(*exported, vector)
                    }
                };
                imported.inspect_err(|_| failed_index = Some(index))
            };
            indexes.clone().map(import).collect::<Result<Vec<_>>>()
        });
        let results = write_result.map_err(|error| (failed_index, error))?;
        for (item, imported) in items[indexes].iter().zip(&results) {
            if matches!(item.0, ImportContent::Exported(_)) {
                imported_ids.record_outcome(*imported);
            }
        }
        Ok(results)
    }

    /// Returns the indexes of the `items` that need a vector. Repeating an import embeds nothing.
    fn list_indexes_to_embed(&self, items: &[ImportItem]) -> Result<Vec<usize>> {
        self.vault.get_store().read(|txn| {
            let space_ids = self.resolve_scope(txn)?.space_ids;
            let mut unknown = Vec::new();
            for (index, item) in items.iter().enumerate() {
                let known = match &item.0 {
                    ImportContent::New(new_memory) => {
                        let space = new_memory.space.unwrap_or(self.launch.get_default_space());
                        match space_ids.iter().find(|space_id| space_id.get_space() == space) {
                            Some(space_id) => txn
                                .find_with_text(
                                    *space_id,
                                    new_memory.block.as_deref(),
                                    &new_memory.text,
                                    |_| true,
                                )?
                                .is_some(),
                            None => false,
                        }
                    }
                    ImportContent::Exported(exported) => txn
                        .get_record(exported.memory.id)?
                        .is_some_and(|own| own.memory.text == exported.memory.text),
                };
                unknown.extend((!known).then_some(index));
            }
            Ok(unknown)
        })
    }
}

impl From<WriteResult> for ImportOutcome {
    fn from(write_result: WriteResult) -> Self {
        Self::Stored(write_result.memory.id, write_result.outcome)
    }
}
