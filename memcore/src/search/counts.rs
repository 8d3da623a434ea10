//! Counts the memories in a scope. It reads the index, so the cost barely grows with the vault.

use redb::ReadTransaction;
use serde::Serialize;

use super::Filter;
use crate::access::{ResolvedScope, Scope};
use crate::embedding::ModelSelection;
use crate::index::{Facet, Searcher};
use crate::project::Project;
use crate::storage::{ReadTables, SpaceId};
use crate::types::{Memory, Result, Status};

/// The number of memories in each space of a scope.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct MemoryCounts {
    /// Active memories of the project.
    pub project: usize,
    /// Active personal memories.
    pub personal: usize,
    /// Active memories that were written outside any project. Zero unless the caller is the user.
    pub unfiled: usize,
    /// How many of the active memories in scope are rules.
    pub rules: usize,
    /// Memories that are pending review.
    pub review: usize,
}

impl Scope {
    /// Returns the number of memories in each space of this scope.
    pub fn get_counts(&self) -> Result<MemoryCounts> {
        self.vault.get_store().read(|txn| {
            let (resolved_scope, fingerprint) =
                (self.resolve_scope(txn)?, ModelSelection::read(txn)?.fingerprint);
            let count_active = |space_id: SpaceId| {
                Ok(self
                    .vault
                    .get_index()
                    .open_snapshot::<Memory>(txn, [space_id.get_partition(Status::Active)], fingerprint)?
                    .create_searcher()
                    .len())
            };
            let projects =
                resolved_scope.project.iter().flat_map(Project::iter_member_ids).map(SpaceId::from_project);
            Ok(MemoryCounts {
                project: projects.map(count_active).sum::<Result<usize>>()?,
                personal: count_active(SpaceId::PERSONAL)?,
                unfiled: if self.launch.is_user { count_active(SpaceId::UNFILED)? } else { 0 },
                rules: resolved_scope.list_rules(txn)?.len(),
                review: resolved_scope.count_pending_reviews(txn)?,
            })
        })
    }

    /// Returns the number of memories that match `filter`.
    pub fn count_memories(&self, filter: &Filter) -> Result<usize> {
        self.with_searcher(filter, |_, _, searcher| Ok(searcher.count_visible_rows()))
    }

    /// Returns the active memories whose key is one of `documents`, or `DOCUMENT#PART`.
    pub fn list_by_documents(&self, documents: &[String]) -> Result<Vec<Memory>> {
        self.with_searcher(&Filter::default(), |txn, _, mut searcher| {
            searcher.require_any(&documents.iter().map(|name| Facet::Document(name)).collect::<Vec<_>>())?;
            let rows = searcher.list_newest(usize::MAX).into_iter();
            rows.map(|row| Ok(txn.get_required_record(searcher.get_id(row))?.memory)).collect()
        })
    }

    /// Runs `operation` in a new read transaction, with a searcher restricted by `filter`.
    pub(crate) fn with_searcher<T>(
        &self,
        filter: &Filter,
        operation: impl Fn(&ReadTransaction, &ResolvedScope<'_>, Searcher<'_>) -> Result<T>,
    ) -> Result<T> {
        self.vault.get_store().read(|txn| {
            let resolved_scope = self.resolve_scope(txn)?;
            let partitions =
                self.open_index_snapshot(txn, &resolved_scope, filter, &ModelSelection::read(txn)?)?;
            operation(txn, &resolved_scope, self.apply_filter(partitions.create_searcher(), filter)?)
        })
    }
}
