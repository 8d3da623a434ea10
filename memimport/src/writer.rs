//! Writes import items in batches and verifies them, or predicts their outcomes in a dry run.

use std::collections::{HashMap, HashSet};
use std::thread::{self, JoinHandle};

use anyhow::{Context, ensure};
use memcore::{
    Id, ImportItem, ImportOutcome, ImportedIds, Memory, MemoryExport, NewMemory, Scope, Status, WriteOutcome,
};
use memtext::normalize_text;

use super::progress::{EventSink, ImportEvent, ImportStage};
use super::report::PlannedItem;
use super::{ImportReport, ParsedImport};

/// Each batch is one short transaction, so that other writers can acquire the lock in between.
const BATCH_SIZE: usize = 256;
const SUPERSEDED_AT_SOURCE_REASON: &str = "it was superseded in the store that it was imported from";

/// The writer thread's result for one batch.
struct BatchResult {
    /// Each item with its location in the source.
    items: Vec<(String, ImportItem)>,
    /// One result for each leading item. `status` has the error if any are missing.
    results: Vec<memcore::Result<ImportOutcome>>,
    status: memcore::Result<()>,
    imported_ids: ImportedIds,
}

pub struct ImportWriter<'a> {
    report: ImportReport,
    on_event: EventSink<'a>,
    scope: Scope,
    batch: Vec<(String, ImportItem)>,
    /// Writes the previous batch while the current one is parsed and embedded.
    writer_thread: Option<JoinHandle<BatchResult>>,
    /// Moved to the writer thread while that runs.
    imported_ids: ImportedIds,
    /// In a dry run, the keys and texts that the vault would contain so far.
    dry_run_state: Option<DryRunState>,
    /// The id and outcome of each key in a supersession, once it is written.
    outcomes_by_key: HashMap<String, Option<(Id, WriteOutcome)>>,
}

#[derive(Default)]
struct DryRunState {
    keys: HashSet<String>,
    texts: HashSet<String>,
}

impl DryRunState {
    fn from_scope(scope: &Scope) -> memcore::Result<Self> {
        let mut state = Self::default();
        scope.export_memories(|MemoryExport { memory, versions }| {
            state.texts.extend(versions.iter().chain([&memory]).map(|version| normalize_text(&version.text)));
            state.keys.extend(memory.key);
            memcore::Result::<()>::Ok(())
        })?;
        Ok(state)
    }

    fn add_item(&mut self, item: &ImportItem) -> WriteOutcome {
        let has_key = item.get_key().is_some_and(|key| !self.keys.insert(key.to_owned()));
        match self.texts.insert(normalize_text(item.get_text())) {
            false => WriteOutcome::Duplicate,
            true if has_key => WriteOutcome::Updated,
            true => WriteOutcome::Added,
        }
    }

    fn contains_memory(&self, memory: &Memory) -> bool {
        memory.key.as_ref().is_some_and(|key| self.keys.contains(key))
            || self.texts.contains(&normalize_text(&memory.text))
    }
}

impl<'a> ImportWriter<'a> {
    pub fn new(scope: Scope, dry_run: bool, on_event: EventSink<'a>) -> anyhow::Result<Self> {
        let dry_run_state = dry_run.then(|| DryRunState::from_scope(&scope)).transpose()?;
        let report =
            ImportReport::new(scope.get_launch().get_default_space(), scope.get_project_name()?, dry_run);
        Ok(Self {
            report,
            on_event,
            scope,
            batch: Vec::new(),
            writer_thread: None,
            imported_ids: ImportedIds::default(),
            dry_run_state,
            outcomes_by_key: HashMap::new(),
        })
    }

    pub fn record_error(&mut self, error: &anyhow::Error) {
        self.report.problems.record_error(error, self.on_event);
    }

    pub fn push_item(&mut self, location: String, item: ImportItem) -> anyhow::Result<()> {
        if let Some(state) = &mut self.dry_run_state {
            let (outcome, kind, text) = (state.add_item(&item), item.get_kind(), item.get_text().to_owned());
            self.report.add_planned_item(PlannedItem { at: location, outcome, kind, text });
            return Ok(());
        }
        self.batch.push((location, item));
        if self.batch.len() == BATCH_SIZE { self.start_writing() } else { Ok(()) }
    }

    /// Writes the items that `read` pushes. The report counts the stored items, even after a failure.
    pub fn run(mut self, read: impl FnOnce(&mut Self) -> anyhow::Result<()>) -> ImportReport {
        let read_status = read(&mut self);
        let write_status = if self.report.stopped_at.is_none() { self.flush() } else { Ok(()) };
        self.report.failure = read_status.and(write_status).and(self.detect_conflicts()).err();
        self.report
    }

    fn detect_conflicts(&mut self) -> anyhow::Result<()> {
        if self.dry_run_state.is_none() {
            let mut has_started = false;
            memcli::embed_with_progress(self.scope.get_vault(), |completed, total| {
                has_started = true;
                (self.on_event)(ImportEvent::Progress {
                    stage: ImportStage::Embedding,
                    completed,
                    total: Some(total),
                })
            })?;
            if has_started {
                (self.on_event)(ImportEvent::StageFinished);
            }
            for _ in self.scope.detect_import_conflicts(&self.imported_ids)? {
                self.report.change_outcome(WriteOutcome::Added, WriteOutcome::Conflict);
            }
        }
        Ok(())
    }

    pub fn push_parsed(&mut self, parsed: ParsedImport) -> anyhow::Result<()> {
        parsed.warnings.iter().for_each(|warning| (self.on_event)(ImportEvent::Warning(warning)));
        parsed.errors.iter().for_each(|error| self.record_error(error));
        self.report.skipped = parsed.skipped;
        self.outcomes_by_key = parsed
            .supersessions
            .iter()
            .flat_map(|(old, new)| [(old.clone(), None), (new.clone(), None)])
            .collect();
        let mut source_state = DryRunState::default();
        for (location, item) in parsed.items {
            source_state.add_item(&item);
            self.push_item(location, item)?;
        }
        self.flush()?;
        self.apply_supersessions(&parsed.supersessions)?;
        let (stated, missing): (Vec<_>, Vec<_>) = self
            .scope
            .list_by_documents(&parsed.documents)?
            .into_iter()
            .partition(|memory| source_state.contains_memory(memory));
        self.report.missing_from_source = missing.iter().map(|memory| memory.id).collect();
        if self.dry_run_state.is_none() { self.repeat_reverted_values(&stated, &missing) } else { Ok(()) }
    }

    /// If the newest value of a conflict has left the documents, makes the value that they state the newest.
    fn repeat_reverted_values(&self, stated: &[Memory], missing: &[Memory]) -> anyhow::Result<()> {
        let stated: HashMap<Id, &Memory> = stated.iter().map(|memory| (memory.id, memory)).collect();
        for removed in missing.iter().filter(|memory| memory.conflicts.iter().all(|link| !link.newer)) {
            let older_values = removed.conflicts.iter().filter_map(|link| stated.get(&link.id).copied());
            if let Some(current) = older_values.max_by_key(|memory| memory.time) {
                let Memory { text, kind, block, space, group, .. } = current.clone();
                self.scope.remember(NewMemory {
                    text,
                    kind: Some(kind),
                    block,
                    space: Some(space),
                    group,
                    ..NewMemory::default()
                })?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> anyhow::Result<()> {
        if !self.batch.is_empty() {
            self.start_writing()?;
        }
        self.finish_writing()
    }

    fn start_writing(&mut self) -> anyhow::Result<()> {
        let (scope, items) = (self.scope.clone(), std::mem::take(&mut self.batch));
        let batch = scope.prepare_import_batch(items.iter().map(|(_, item)| item.clone()).collect());
        self.finish_writing()?;
        let mut imported_ids = std::mem::take(&mut self.imported_ids);
        self.writer_thread = Some(thread::spawn(move || {
            let mut results = Vec::new();
            let status = batch.and_then(|batch| {
                scope.import_batch(batch, &mut imported_ids, |result| results.push(result))
            });
            // The batch is already durable and searchable, so an indexing error is ignored.
            let _ = scope.get_vault().update_index();
            BatchResult { items, results, status, imported_ids }
        }));
        Ok(())
    }

    fn finish_writing(&mut self) -> anyhow::Result<()> {
        let Some(writer_thread) = self.writer_thread.take() else { return Ok(()) };
        let BatchResult { items, results, status, imported_ids } =
            writer_thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        self.imported_ids = imported_ids;
        self.report.stopped_at = items.get(results.len()).map(|(location, _)| location.clone());
        // Verify only the last item of each memory: earlier ones have become old versions.
        let last_indexes: HashMap<Id, usize> = (results.iter().enumerate())
            .filter_map(|(index, result)| match result {
                Ok(ImportOutcome::Stored(id, outcome)) if *outcome != WriteOutcome::Duplicate => {
                    Some((*id, index))
                }
                _ => None,
            })
            .collect();
        for (index, ((location, item), result)) in items.into_iter().zip(results).enumerate() {
            let verified = result.map_err(anyhow::Error::from).and_then(|imported| match imported {
                ImportOutcome::Stored(id, _) if last_indexes.get(&id) == Some(&index) => {
                    self.verify_text(id, item.get_text()).map(|()| imported)
                }
                _ => Ok(imported),
            });
            match verified {
                Ok(ImportOutcome::Stored(id, outcome)) => {
                    self.report.count_outcome(outcome);
                    if let Some(key_outcome) =
                        item.get_key().and_then(|key| self.outcomes_by_key.get_mut(key))
                    {
                        *key_outcome = Some((id, outcome));
                    }
                }
                Ok(ImportOutcome::Purged) => self.report.purged += 1,
                Err(error) => self.record_error(&error.context(location)),
            }
        }
        Ok(status?)
    }

    /// Verifies that memory `id` has `text`, possibly as an earlier version if another process edited it.
    fn verify_text(&mut self, id: Id, text: &str) -> anyhow::Result<()> {
        let memory = self.scope.get_memory(id)?;
        let has_text = |memory: &Memory| normalize_text(&memory.text) == normalize_text(text);
        ensure!(
            has_text(&memory) || self.scope.list_versions(id)?.iter().any(has_text),
            "memory {id} does not read back as it was written"
        );
        self.report.record_destination(&memory);
        Ok(())
    }

    fn apply_supersessions(&mut self, supersessions: &[(String, String)]) -> anyhow::Result<()> {
        let mut recounted = HashSet::new();
        for (old_key, new_key) in sort_topologically(supersessions) {
            let (Some((old, _)), Some((new, outcome))) =
                (self.outcomes_by_key[old_key], self.outcomes_by_key[new_key])
            else {
                continue;
            };
            match self.supersede_memory(old, new) {
                Ok(true) if recounted.insert(new) => {
                    self.report.change_outcome(outcome, WriteOutcome::Superseded)
                }
                Ok(_) => {}
                Err(error) if error.is_invalid_input() => {
                    self.record_error(&anyhow::Error::from(error).context(format!("record {new_key}")));
                }
                Err(error) => {
                    return Err(error).context("the entries are stored, but not all of their supersessions");
                }
            }
        }
        Ok(())
    }

    /// Supersedes `old` with `new`. Returns whether anything changed.
    fn supersede_memory(&self, old: Id, new: Id) -> memcore::Result<bool> {
        let was_restored =
            self.scope.list_versions(old)?.iter().any(|version| version.status == Status::Superseded);
        let (old, successor) = (self.scope.get_memory(old)?, self.scope.get_memory(new)?);
        if was_restored
            || old.id == new
            || [&old, &successor].iter().any(|memory| memory.status != Status::Active)
        {
            return Ok(false);
        }
        let Memory { text, tags, files, block, space, .. } = successor;
        let (replaces, reason) = (Some(old.id), Some(SUPERSEDED_AT_SOURCE_REASON.to_owned()));
        let new_memory = NewMemory {
            text,
            tags,
            files,
            block,
            space: Some(space),
            replaces,
            reason,
            ..NewMemory::default()
        };
        self.scope.remember(new_memory).map(|_| true)
    }
}

/// Orders the (old, new) pairs from the start of each chain, because only an active memory can replace another.
/// The pairs of a cycle are omitted.
fn sort_topologically(supersessions: &[(String, String)]) -> Vec<&(String, String)> {
    let (mut predecessor_counts, mut by_old_key) = (HashMap::<_, usize>::new(), HashMap::<_, Vec<_>>::new());
    for pair @ (old, new) in supersessions {
        *predecessor_counts.entry(new).or_default() += 1;
        by_old_key.entry(old).or_default().push(pair);
    }
    let mut sorted: Vec<_> =
        supersessions.iter().filter(|(old, _)| !predecessor_counts.contains_key(old)).collect();
    let mut index = 0;
    while let Some((_, new)) = sorted.get(index).copied() {
        index += 1;
        if *predecessor_counts.entry(new).and_modify(|count| *count -= 1).or_default() == 0 {
            sorted.extend(by_old_key.remove(new).unwrap_or_default());
        }
    }
    sorted
}
