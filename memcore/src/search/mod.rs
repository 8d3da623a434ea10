//! Query and result types, and the conversion of ranked rows to results.

mod browse;
mod counts;
mod file_filter;
pub(crate) mod ranking;

use jiff::Timestamp;
use memtext::Kind;
use redb::ReadTransaction;

pub use self::counts::MemoryCounts;
use self::ranking::RankedRow;
pub use self::ranking::{RelevanceFeatures, has_searchable_terms};
use crate::access::{ResolvedScope, Scope};
use crate::conflict::list_newest_first;
use crate::drift::DriftDetector;
use crate::embedding::ModelSelection;
use crate::index::{Facet, IndexSnapshot, Searcher};
use crate::storage::{ReadTables, SpaceId};
use crate::types::{Error, Id, Memory, ModelUnavailable, Result, Space, Status, named_enum, normalize_label};

named_enum! {
    /// The retrieval method of a search.
    #[derive(Default)]
    SearchMode, "mode" {
        /// Keyword and semantic search combined, or keyword search if no model is available.
        #[default]
        Hybrid = "hybrid",
        /// Keyword search, by BM25.
        Keyword = "keyword",
        /// Semantic search, by cosine similarity.
        Semantic = "semantic",
    }
}

/// The relevance threshold of a search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gate {
    /// For automatic injection, as in a hook: only results that are likely to be relevant.
    Strict,
    /// For an explicit search: also uncertain matches, marked as weak.
    #[default]
    Lenient,
    /// No threshold: the top matches regardless of relevance.
    Off,
}

/// A search. For the defaults, pass a string: `scope.search("why two Redis instances?")`.
#[derive(Clone, Debug)]
pub struct Query {
    /// Always plain text, never syntax. When blank, the most recent memories are returned.
    pub text: String,
    /// The retrieval method.
    pub mode: SearchMode,
    /// The relevance threshold.
    pub gate: Gate,
    /// The maximum number of results.
    pub limit: usize,
    /// The conditions that results must meet.
    pub filter: Filter,
}

impl<T: Into<String>> From<T> for Query {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            mode: SearchMode::Hybrid,
            gate: Gate::Lenient,
            limit: 10,
            filter: Filter::default(),
        }
    }
}

/// Conditions that results meet. They apply before ranking, so what they exclude takes no slot.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Any of these kinds.
    pub kinds: Vec<Kind>,
    /// All of these tags.
    pub tags: Vec<String>,
    /// This block.
    pub block: Option<String>,
    /// Cites this path or one under it. It is resolved like the `files` of a write.
    pub file: Option<String>,
    /// This status.
    pub status: Status,
    /// This space, of those in scope.
    pub space: Option<Space>,
    /// Only memories that may be written to the project's repository.
    pub shareable: bool,
    /// Stated at or after this time.
    pub since: Option<Timestamp>,
    /// Stated before this time.
    pub until: Option<Timestamp>,
    /// A query without terms, such as `??`, reads each memory. A caller with a deadline can limit that to the newest.
    pub scan_limit: Option<usize>,
}

/// One search result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hit {
    /// The memory.
    pub memory: Memory,
    /// Higher is better. Scores of different searches do not compare.
    pub score: f32,
    /// Whether its relevance is uncertain.
    pub weak: bool,
    /// The gate's inputs. `None` for an unscored result of a listing.
    pub features: Option<RelevanceFeatures>,
}

/// The results of a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchResults {
    /// Best first. Conflicting memories are adjacent, newest first.
    pub hits: Vec<Hit>,
    /// The name of the scope's project.
    pub project: Option<String>,
    /// The id of the scope's project, for a receipt.
    pub project_id: Option<Id>,
    /// Why a hybrid search fell back to keyword search.
    pub model_unavailable: Option<ModelUnavailable>,
}

impl Scope {
    /// Returns the memories that match `query`.
    pub fn search(&self, query: impl Into<Query>) -> Result<SearchResults> {
        let query = query.into();
        self.vault.get_store().read(|txn| {
            let mut results = self.search_in_transaction(txn, &self.resolve_scope(txn)?, &query)?;
            let mut drift_detector = DriftDetector::new(self.launch.workspace.as_ref());
            results
                .hits
                .iter_mut()
                .try_for_each(|hit| drift_detector.annotate_drift(txn, &mut hit.memory))?;
            Ok(results)
        })
    }

    /// Returns every memory that matches `filter`, newest first.
    pub fn list_memories(&self, filter: Filter) -> Result<Vec<Memory>> {
        let results = self.search(Query { limit: usize::MAX, filter, .."".into() })?;
        Ok(results.hits.into_iter().map(|hit| hit.memory).collect())
    }

    pub(crate) fn search_in_transaction(
        &self,
        txn: &ReadTransaction,
        resolved_scope: &ResolvedScope<'_>,
        query: &Query,
    ) -> Result<SearchResults> {
        let Query { filter, mode, limit, .. } = query;
        let selection = ModelSelection::read(txn)?;
        let is_blank = query.text.trim().is_empty();
        let embedder = (*mode != SearchMode::Keyword && !is_blank)
            .then(|| self.vault.get_embedder_source().load_selected(&selection));
        let (embedder, model_unavailable) = match embedder.transpose() {
            Err(reason) if *mode == SearchMode::Semantic => return Err(Error::ModelUnavailable(reason)),
            Err(reason) => (None, Some(reason)),
            Ok(embedder) => (embedder, None),
        };

        let partitions = self.open_index_snapshot(txn, resolved_scope, filter, &selection)?;
        let searcher = self.apply_filter(partitions.create_searcher(), filter)?;
        let ranked = if is_blank {
            searcher.list_newest(*limit).into_iter().map(RankedRow::from_row).collect()
        } else {
            let load_text = |row| Ok(txn.get_required_record(searcher.get_id(row))?.memory.text);
            let (calibration, now) = (selection.calibration, self.vault.get_current_time());
            ranking::rank_rows(
                &ranking::RankingContext {
                    searcher: &searcher,
                    embedder: embedder.as_ref(),
                    calibration,
                    load_text: &load_text,
                    now,
                },
                query,
            )?
        };

        let mut hits = Vec::new();
        for RankedRow { row, score, weak, features } in ranked {
            let record = txn.get_required_record(searcher.get_id(row))?;
            if resolved_scope.can_read_record(&record) {
                hits.push(Hit { memory: resolved_scope.to_visible(txn, record)?, score, weak, features });
            }
        }
        if !is_blank {
            hits = add_conflicting_hits(hits, *limit, |id| {
                Ok(resolved_scope
                    .find_active_memory(txn, id)?
                    .filter(|conflicting| filter.allows_space(conflicting)))
            })?;
        }
        Ok(SearchResults {
            hits,
            project: resolved_scope.get_project_name(),
            project_id: resolved_scope.get_project_id(),
            model_unavailable,
        })
    }

    /// Opens the index of the partitions in scope that have the space and status of `filter`.
    pub(crate) fn open_index_snapshot(
        &self,
        txn: &impl ReadTables,
        resolved_scope: &ResolvedScope<'_>,
        filter: &Filter,
        selection: &ModelSelection,
    ) -> Result<IndexSnapshot> {
        if filter.status == Status::Quarantined && !self.launch.is_user {
            return Err(Error::PermissionDenied { action: "see quarantined text" });
        }
        let partitions = list_space_ids(resolved_scope, filter.space)
            .into_iter()
            .map(|space_id| space_id.get_partition(filter.status));
        self.vault.get_index().open_snapshot::<Memory>(txn, partitions, selection.fingerprint)
    }

    /// Restricts `searcher` by the remaining conditions of `filter` and by the launch's blocks.
    pub(crate) fn apply_filter<'a>(
        &self,
        mut searcher: Searcher<'a>,
        filter: &Filter,
    ) -> Result<Searcher<'a>> {
        // First, so that the meaning of a base name does not depend on the other conditions.
        filter.file.iter().try_for_each(|file| self.require_file(&mut searcher, file))?;
        apply_conditions(&mut searcher, filter, &self.launch.blocks).map(|()| searcher)
    }
}

impl Filter {
    /// Checks only `space` and `shareable`, the conditions that also apply to rules and conflicting memories.
    pub(crate) fn allows_space(&self, memory: &Memory) -> bool {
        self.space.is_none_or(|space| space == memory.space) && (!self.shareable || memory.is_shareable())
    }
}

fn list_space_ids(resolved_scope: &ResolvedScope<'_>, space: Option<Space>) -> Vec<SpaceId> {
    if space == Some(Space::Unfiled) && resolved_scope.launch.is_user {
        return vec![SpaceId::UNFILED];
    }
    resolved_scope
        .space_ids
        .iter()
        .copied()
        .filter(|space_id| space.is_none_or(|space| space == space_id.get_space()))
        .collect()
}

fn apply_conditions(searcher: &mut Searcher<'_>, filter: &Filter, blocks: &[String]) -> Result<()> {
    let (tags, block): (Vec<_>, _) = (
        filter.tags.iter().map(|tag| normalize_label(tag)).collect(),
        filter.block.as_deref().map(normalize_label),
    );
    let mut conditions: Vec<Vec<Facet<'_>>> = vec![
        filter.kinds.iter().copied().map(Facet::Kind).collect(),
        blocks.iter().map(|block| Facet::Block(block)).collect(),
        block.iter().map(|block| Facet::Block(block)).collect(),
        filter.shareable.then_some(Facet::Shareable).into_iter().collect(),
    ];
    conditions.extend(tags.iter().map(|tag| vec![Facet::Tag(tag)]));
    for any_of in conditions.iter().filter(|any_of| !any_of.is_empty()) {
        searcher.require_any(any_of)?;
    }
    if filter.since.is_some() || filter.until.is_some() {
        let to_microseconds =
            |time: Option<Timestamp>, default: i64| time.map_or(default, Timestamp::as_microsecond);
        searcher.require_time(
            &(to_microseconds(filter.since, i64::MIN)..to_microseconds(filter.until, i64::MAX)),
        );
    }
    Ok(())
}

/// Expands each hit of `ranked` to its conflict set, newest first. At `limit` the oldest members are
/// dropped; the hit itself is dropped only if the newest member takes the last slot.
pub(crate) fn add_conflicting_hits(
    ranked: Vec<Hit>,
    limit: usize,
    load_active: impl Fn(Id) -> Result<Option<Memory>>,
) -> Result<Vec<Hit>> {
    let mut hits: Vec<Hit> = Vec::new();
    let mut seen_ids = std::collections::HashSet::new();
    for hit in ranked {
        let free_slots = limit - hits.len();
        if free_slots == 0 || !seen_ids.insert(hit.memory.id) {
            continue;
        }
        if hit.memory.conflicts.is_empty() {
            hits.push(hit);
            continue;
        }
        let Hit { memory: matched, score, weak, mut features } = hit;
        let load_unseen = |id| if seen_ids.contains(&id) { Ok(None) } else { load_active(id) };
        let mut members = list_newest_first(matched.clone(), free_slots, load_unseen)?;
        if free_slots > 1 && members.iter().all(|member| member.id != matched.id) {
            members.pop();
            members.push(matched.clone());
        }
        for memory in members {
            seen_ids.insert(memory.id);
            hits.push(Hit { features: features.take_if(|_| memory.id == matched.id), memory, score, weak });
        }
    }
    Ok(hits)
}
