//! Detects conflicts with the most similar memories. An uncertain match never supersedes a memory.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use memtext::{Difference, Kind, Relation};

use super::add::inherit_labels;
use super::transaction::ScopedWriteTransaction;
use crate::conflict::{Comparator, has_same_subject_labels, list_newest_first, may_hide_verdict};
use crate::index::{Row, Searcher};
use crate::project;
use crate::storage::{MemoryRecord, ReadTables, SpaceId};
use crate::types::{Conflict, Id, Memory, Result, Space, Status, Vector, add_missing};

/// The number of neighbors from each of keyword and semantic search. A correction retrieves more, because
/// it may supersede a memory only if no second one makes the same claim.
const NEIGHBOR_COUNT: usize = 4;
const CORRECTION_NEIGHBOR_COUNT: usize = 24;
/// Two texts that are further apart than this do not make the same claim, or its opposite.
const MIN_COSINE: f32 = 0.5;
const MIN_TERM_WEIGHT_RATIO: f32 = 0.25;
/// The rarest terms suffice to find similar texts, so common ones are skipped beyond this many postings.
const POSTINGS_BUDGET: usize = 4096;
const MAX_TERMS: usize = 128;
const MAX_RELATED_COUNT: usize = 2;
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CorrectionPolicy {
    /// A text that names what it corrects supersedes the single memory that makes that claim.
    Apply,
    /// Such a memory is linked as a conflict instead.
    OnlyLink,
    /// Like `OnlyLink`, for repeated detection: skips pairs that the user may have kept.
    SkipKept,
}

impl ScopedWriteTransaction<'_> {
    /// Links an active memory to its neighbours, and returns them. The caller stores the record.
    pub(crate) fn detect_conflicts(
        &mut self,
        record: &mut MemoryRecord,
        vector: Option<&Vector>,
        correction_policy: CorrectionPolicy,
    ) -> Result<Vec<(Memory, Relation)>> {
        self.unlink_conflicts(&mut record.memory)?;
        record.memory.restates.clear();
        record.memory.space = record.space_id.get_space();
        if !record.memory.is_comparable() {
            return Ok(Vec::new());
        }
        let mut neighbors = self.list_neighbors(record, vector)?;
        let memory = &mut record.memory;
        if correction_policy == CorrectionPolicy::SkipKept {
            let is_unsettled = |neighbor: &Neighbor| {
                may_hide_verdict(self.txn, memory, &neighbor.record.memory, neighbor.cosine)
                    .map(|is_kept| !is_kept)
            };
            let checked =
                neighbors.into_iter().map(|candidate| Ok(is_unsettled(&candidate)?.then_some(candidate)));
            neighbors = checked.filter_map(Result::transpose).collect::<Result<_>>()?;
        }
        restrict_corrections(memory, &mut neighbors);
        let (mut related, mut related_count) = (Vec::new(), 0);
        for Neighbor { record: mut other, mut relation, .. } in neighbors {
            let is_older = self.is_stored_earlier(&other.memory, memory.time);
            if relation == Relation::Corrects && !(correction_policy == CorrectionPolicy::Apply && is_older) {
                relation = Relation::Conflict(Difference::Value);
            }
            match relation {
                Relation::Corrects => {
                    inherit_labels(&mut memory.block, &mut memory.tags, &mut memory.files, &other.memory);
                    self.capture_code_snapshot(memory);
                    other.memory = self.supersede_memory(
                        other.memory.id,
                        memory,
                        Some("a later memory corrected it".into()),
                    )?;
                }
                Relation::Conflict(difference) => {
                    other.memory =
                        self.link_conflict(memory, Conflict::new(other.memory.id, !is_older, difference))?;
                }
                // Every project sees a personal memory, so its record names none of one project as restated.
                Relation::Restates
                    if memory.space == other.memory.space || memory.space == Space::Project =>
                {
                    memory.restates.push(other.memory.id);
                }
                Relation::Related if related_count < MAX_RELATED_COUNT => related_count += 1,
                Relation::Restates | Relation::Related | Relation::Unrelated => continue,
            }
            related.extend(self.resolved_scope.can_read_record(&other).then_some((other.memory, relation)));
        }
        Ok(related)
    }

    /// Returns whether `stored` precedes `stated_time`. A current write is always later, even after clock
    /// skew.
    fn is_stored_earlier(&self, stored: &Memory, stated_time: Timestamp) -> bool {
        let is_misdated =
            |now: Timestamp| stored.changed > now && now.duration_since(stated_time).abs() < CLOCK_TOLERANCE;
        stored.time <= stated_time || (stored.time <= stored.changed && is_misdated(self.get_current_time()))
    }

    /// The nearest memories in the space of `record`, and in each space that is recalled together with it.
    pub(crate) fn list_neighbors(
        &self,
        record: &MemoryRecord,
        vector: Option<&Vector>,
    ) -> Result<Vec<Neighbor>> {
        let memory = &record.memory;
        let comparator = Comparator::new(memory);
        let mut neighbors = Vec::new();
        for space_ids in std::iter::once(self.list_linked_spaces(record.space_id))
            .chain(self.list_other_spaces(record.space_id)?)
        {
            let partitions = space_ids.iter().map(|space_id| space_id.get_partition(Status::Active));
            let partitions = self.scope.vault.get_index().open_snapshot::<Memory>(
                self.txn,
                partitions,
                self.fingerprint,
            )?;
            let is_candidate = |other: &MemoryRecord| {
                let is_allowed = self.resolved_scope.can_read_record(other)
                    || !self.resolved_scope.space_ids.contains(&other.space_id);
                is_allowed
                    && space_ids.contains(&other.space_id)
                    && other.memory.is_comparable()
                    && !were_written_together(memory, &other.memory)
            };
            neighbors.extend(find_neighbors(
                self.txn,
                &partitions.create_searcher(),
                &comparator,
                vector,
                is_candidate,
            )?);
        }
        Ok(neighbors)
    }

    /// A project is recalled with the personal space and its groups, and the personal space with every project.
    fn list_other_spaces(&self, space_id: SpaceId) -> Result<Vec<Vec<SpaceId>>> {
        let in_scope = |spaces: &[Space]| {
            self.resolved_scope
                .space_ids
                .iter()
                .copied()
                .filter(|other| spaces.contains(&other.get_space()))
                .collect()
        };
        Ok(match space_id.get_space() {
            Space::Project => vec![in_scope(&[Space::Personal, Space::Group])],
            Space::Group if self.resolved_scope.space_ids.contains(&space_id) => {
                vec![in_scope(&[Space::Project])]
            }
            Space::Personal => {
                let projects = project::load_projects(self.txn)?;
                projects
                    .iter()
                    .map(|project| project.iter_member_ids().map(SpaceId::from_project).collect())
                    .collect()
            }
            _ => Vec::new(),
        })
    }
}

/// A stored memory, and the compared memory's relation to it.
pub(crate) struct Neighbor {
    pub record: MemoryRecord,
    pub relation: Relation,
    pub cosine: Option<f32>,
}

/// Returns the memories nearest to that of `comparator`, and the newest members of their conflict set.
pub(super) fn find_neighbors(
    txn: &impl ReadTables,
    searcher: &Searcher<'_>,
    comparator: &Comparator<'_>,
    vector: Option<&Vector>,
    is_candidate: impl Fn(&MemoryRecord) -> bool,
) -> Result<Vec<Neighbor>> {
    let memory = comparator.memory;
    let is_correction = comparator.statement.is_correction();
    let (count, min_ratio) = if is_correction {
        (CORRECTION_NEIGHBOR_COUNT, 0.0)
    } else {
        (NEIGHBOR_COUNT, MIN_TERM_WEIGHT_RATIO)
    };

    let nearest = vector.map_or_default(|vector| searcher.find_by_vector(vector, count));
    let mut rows: Vec<Row> =
        nearest.into_iter().filter(|(_, cosine)| *cosine >= MIN_COSINE).map(|(row, _)| row).collect();
    add_missing(&mut rows, find_rows_by_terms(searcher, &memory.text, count, min_ratio)?);

    let load_candidate =
        |id: Id| Ok(txn.get_record(id)?.filter(|other| id != memory.id && is_candidate(other)));
    let mut neighbors = Vec::new();
    for row in rows {
        let Some(record) = load_candidate(searcher.get_id(row))? else { continue };
        let cosine = vector.and_then(|vector| searcher.compute_cosine(row, vector));
        neighbors.push(Neighbor { relation: comparator.compare(&record.memory, cosine), record, cosine });
    }

    // Among many values for one thing, the nearest few are arbitrary.
    let members = neighbors
        .iter()
        .filter(|candidate| !matches!(candidate.relation, Relation::Related | Relation::Unrelated));
    let latest = members
        .map(|candidate| &candidate.record.memory)
        .filter(|candidate| !candidate.conflicts.is_empty())
        .max_by_key(|candidate| candidate.time);
    let load_memory = |id| load_candidate(id).map(|record| record.map(|record| record.memory));
    for newest in latest
        .map_or(Ok(Vec::new()), |latest| list_newest_first(latest.clone(), NEIGHBOR_COUNT, load_memory))?
    {
        if neighbors.iter().all(|neighbor| neighbor.record.memory.id != newest.id) {
            let relation = comparator.compare(&newest, None);
            neighbors.push(Neighbor { record: txn.get_required_record(newest.id)?, relation, cosine: None });
        }
    }
    Ok(neighbors)
}

/// Turns a correction into a conflict unless it is certain: `memory` asserts it, exactly one neighbour says what it
/// withdraws, and that is no rule, is in the same space and is about the same files and tags.
pub(super) fn restrict_corrections(memory: &Memory, neighbors: &mut [Neighbor]) {
    let mut corrected: Vec<_> =
        neighbors.iter_mut().filter(|candidate| candidate.relation == Relation::Corrects).collect();
    let is_certain = |older: &Memory| {
        memory.kind != Kind::Gotcha
            && older.rule.is_none()
            && older.space == memory.space
            && has_same_subject_labels(memory, older)
    };
    if !matches!(&corrected[..], [only] if is_certain(&only.record.memory)) {
        corrected.iter_mut().for_each(|neighbor| neighbor.relation = Relation::Conflict(Difference::Value));
    }
}

/// Returns up to `count` rows that score at least `min_ratio` of the weight of the known terms of `text`.
fn find_rows_by_terms(searcher: &Searcher<'_>, text: &str, count: usize, min_ratio: f32) -> Result<Vec<Row>> {
    let mut terms = BTreeSet::new();
    memtext::visit_terms(text, |term, _| {
        if terms.len() < MAX_TERMS {
            terms.insert(term.to_owned());
        }
    });
    let mut postings = terms.iter().map(|term| searcher.get_postings(term)).collect::<Result<Vec<_>>>()?;
    postings.retain(|postings| postings.count > 0);
    postings.sort_by_key(|postings| postings.count);
    let mut posting_count = 0;
    let within_budget = postings.iter().take_while(|postings| {
        posting_count += postings.count;
        posting_count <= POSTINGS_BUDGET
    });
    let weighted: Vec<_> =
        within_budget.map(|postings| (postings, searcher.compute_idf(postings.count))).collect();
    let min_score = min_ratio * weighted.iter().map(|(_, weight)| weight).sum::<f32>();
    let top_rows = searcher.find_by_terms(&weighted, count)?;
    Ok(top_rows.into_iter().filter(|(_, score)| *score >= min_score).map(|(row, _)| row).collect())
}

/// Returns whether both memories come from one import of one document, with keys `document#part`. Their
/// author intended both, and their shared headings inflate their similarity.
fn were_written_together(left: &Memory, right: &Memory) -> bool {
    fn document(memory: &Memory) -> Option<&str> {
        Some(memory.key.as_deref()?.rsplit_once('#')?.0)
    }
    left.time == right.time && document(left).is_some() && document(left) == document(right)
}
