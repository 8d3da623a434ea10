//! The review queue and the user's decisions on it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use super::transaction::ScopedWriteTransaction;
use super::{WriteOutcome, WriteResult, edit};
use crate::access::{ResolvedScope, Scope};
use crate::drift::DriftDetector;
use crate::search::Filter;
use crate::storage::{MemoryRecord, ReadTables, ReviewQueueEntry};
use crate::types::{Error, Id, Memory, MemoryPatch, Result, ReviewReason, Space, Status, named_enum};

const CONFLICT_RESOLVED_REASON: &str = "the person settled a conflict";

named_enum! {
    /// The user's decision on a [`ReviewReason`].
    ReviewDecision, "verdict" {
        /// Release it, apply the change, supersede the conflicting memories, or make it personal.
        Approve = "approve",
        /// Delete it, drop the change, supersede it by the newest conflicting memory, or keep its space.
        Reject = "reject",
        /// Change nothing: both sides of a conflict are true. This does not resolve a quarantine.
        Keep = "keep",
    }
}

/// One item pending review.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReviewItem {
    /// Why it is pending review.
    pub reason: ReviewReason,
    /// The memory. For a conflict, the newest member of the set.
    pub memory: Memory,
    /// The memories that it conflicts with or would supersede.
    pub others: Vec<Memory>,
}

impl ReviewItem {
    fn new(
        txn: &impl ReadTables,
        resolved_scope: &ResolvedScope<'_>,
        reason: ReviewReason,
        memory: Memory,
    ) -> Result<Self> {
        if reason == ReviewReason::Conflict {
            let mut others = resolved_scope.list_conflicting(txn, &memory)?;
            // Between two spaces the queue has the project's side, which may be the older one.
            let is_older =
                |other: &Memory| memory.conflicts.iter().any(|link| link.id == other.id && link.newer);
            if others.first().is_some_and(is_older) {
                let memory = others.remove(0);
                return Ok(Self { reason, others: resolved_scope.list_conflicting(txn, &memory)?, memory });
            }
            return Ok(Self { reason, memory, others });
        }
        let replaced = memory.pending_change.iter().filter_map(|pending_change| pending_change.replaces);
        let others = replaced.filter_map(|id| resolved_scope.find_active_memory(txn, id).transpose());
        Ok(Self { reason, others: others.collect::<Result<_>>()?, memory })
    }
}

/// The first page of the review queue.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReviewPage {
    /// The items, highest priority first.
    pub items: Vec<ReviewItem>,
    /// The number of items in the whole queue.
    pub total_count: usize,
}

impl Scope {
    /// Returns up to `limit` items that are pending review. Requires user permissions.
    pub fn list_review_items(&self, limit: usize) -> Result<ReviewPage> {
        self.require_user("review")?;
        self.with_searcher(
            &Filter { space: Some(Space::Project), ..Filter::default() },
            |txn, resolved_scope, project| {
                let mut drift_detector = DriftDetector::new(self.launch.workspace.as_ref());
                let queues =
                    resolved_scope.space_ids.iter().map(|space_id| txn.list_review_entries(*space_id));
                let mut queue = queues.collect::<Result<Vec<_>>>()?.concat();
                let mut queued: Vec<Id> = queue.iter().map(|entry| entry.id).collect();
                // The stable sort is fast here, because each space's ids are already sorted.
                queued.sort();
                let stale =
                    drift_detector.find_stale_rows(txn, &project)?.into_iter().map(|row| ReviewQueueEntry {
                        review_reason: ReviewReason::Stale as u8,
                        time: Reverse(project.get_time(row)),
                        id: project.get_id(row),
                    });
                queue.extend(stale.filter(|entry| queued.binary_search(&entry.id).is_err()));
                // A heap avoids sorting the entries beyond `limit`.
                let mut queue: BinaryHeap<_> = queue.into_iter().map(Reverse).collect();

                let mut page = ReviewPage { items: Vec::new(), total_count: queue.len() };
                let mut shown_in_conflict = HashSet::new();
                while page.items.len() < limit
                    && let Some(Reverse(entry)) = queue.pop()
                {
                    let record = txn.get_required_record(entry.id)?;
                    // One item represents a whole conflict set.
                    let is_shown = entry.review_reason == ReviewReason::Conflict as u8
                        && shown_in_conflict.contains(&entry.id);
                    let is_listed = resolved_scope.contains_record(&record) && !is_shown;
                    let mut memory = resolved_scope.to_visible(txn, record)?;
                    drift_detector.annotate_drift(txn, &mut memory)?;
                    // The older side of a conflict is not listed as stale until the conflict is resolved.
                    match memory.get_review_reason().filter(|reason| *reason as u8 == entry.review_reason) {
                        Some(reason) if is_listed => {
                            let item = ReviewItem::new(txn, resolved_scope, reason, memory)?;
                            let members = item.others.iter().chain([&item.memory]).map(|member| member.id);
                            shown_in_conflict.extend(members.filter(|_| reason == ReviewReason::Conflict));
                            page.items.push(item);
                        }
                        _ => page.total_count -= 1,
                    }
                }
                Ok(page)
            },
        )
    }

    /// Applies `decision` to the first review reason of memory `id`, and returns that reason and the result.
    pub fn resolve_review_item(
        &self,
        id: Id,
        decision: ReviewDecision,
    ) -> Result<(ReviewReason, WriteResult)> {
        self.require_user("review")?;
        self.run_write_transaction(None, |transaction| {
            let record = transaction.get_writable_record(id)?;
            let mut marked = transaction.resolved_scope.to_visible(transaction.txn, record.clone())?;
            DriftDetector::new(self.launch.workspace.as_ref())
                .annotate_drift(transaction.txn, &mut marked)?;
            let reason = marked.get_review_reason().ok_or(Error::NoPendingReview { id })?;
            Ok((reason, transaction.resolve_review_item(record, reason, decision)?))
        })
    }
}

impl ScopedWriteTransaction<'_> {
    fn resolve_review_item(
        &mut self,
        mut record: MemoryRecord,
        reason: ReviewReason,
        decision: ReviewDecision,
    ) -> Result<WriteResult> {
        let memory = &mut record.memory;
        match (reason, decision) {
            // Releasing the text and approving its rule change are separate decisions.
            (ReviewReason::Quarantine, ReviewDecision::Approve) if self.requests_rule_change(memory)? => {
                (memory.status, memory.threat) = (Status::Active, None);
                return self.update_and_detect_conflicts(record, None);
            }
            (ReviewReason::Quarantine | ReviewReason::Rule, ReviewDecision::Approve) => {
                return self.approve_pending_change(record);
            }
            (ReviewReason::Quarantine, ReviewDecision::Reject) => {
                return self.reject_quarantined_text(record);
            }
            (ReviewReason::Quarantine, ReviewDecision::Keep) => {}
            // Rejecting a new rule also deletes its text.
            (ReviewReason::Rule, ReviewDecision::Reject) if memory.is_unapproved_rule() => {
                return self.delete_memory(record);
            }
            (ReviewReason::Rule, _) if memory.is_unapproved_rule() => {
                memory.pending_change = None;
                return self.update_and_detect_conflicts(record, None);
            }
            (ReviewReason::Rule, _) => memory.pending_change = None,
            (ReviewReason::Conflict, ReviewDecision::Approve) => {
                for other in self.resolved_scope.list_conflicting(self.txn, memory)? {
                    self.supersede_memory(other.id, memory, Some(CONFLICT_RESOLVED_REASON.to_owned()))?;
                }
                self.store_new_version(&mut record, None)?;
            }
            (ReviewReason::Conflict, ReviewDecision::Reject) => {
                let newest = self.resolved_scope.list_conflicting(self.txn, memory)?.into_iter().next();
                let Some(newest) = newest else { return self.delete_memory(record) };
                let mut winner = self.txn.get_required_record(newest.id)?;
                self.supersede_memory(
                    memory.id,
                    &mut winner.memory,
                    Some(CONFLICT_RESOLVED_REASON.to_owned()),
                )?;
                self.store_new_version(&mut winner, None)?;
                record = self.txn.get_required_record(memory.id)?;
            }
            (ReviewReason::Conflict, ReviewDecision::Keep) => record = self.keep_conflicting(memory)?,
            (ReviewReason::Personal, ReviewDecision::Approve) => {
                return self.move_to_space(record, Space::Personal, false);
            }
            (ReviewReason::Personal, _) => memory.maybe_personal = false,
            (ReviewReason::Stale, ReviewDecision::Reject) => return self.delete_memory(record),
            (ReviewReason::Stale, _) => {
                self.capture_code_snapshot(memory);
                self.store_new_version(&mut record, None)?;
            }
        }
        self.txn.update_metadata(&record)?;
        Ok(self.build_result(record, WriteOutcome::Updated, Vec::new()))
    }

    /// Records that `memory` and all that disagree with it are true, and returns its record as it is then.
    fn keep_conflicting(&self, memory: &Memory) -> Result<MemoryRecord> {
        let others = self.resolved_scope.list_conflicting(self.txn, memory)?;
        let kept_ids: HashSet<Id> = others.iter().chain([memory]).map(|kept| kept.id).collect();
        let decision = Id::generate_random();
        for id in &kept_ids {
            let mut record = self.txn.get_required_record(*id)?;
            record.memory.conflicts.retain(|link| !kept_ids.contains(&link.id));
            record.memory.add_keep_verdict(decision);
            self.txn.update_metadata(&record)?;
        }
        self.txn.get_required_record(memory.id)
    }

    fn requests_rule_change(&self, memory: &Memory) -> Result<bool> {
        let Some(pending_change) = &memory.pending_change else { return Ok(false) };
        let replaced = pending_change
            .replaces
            .map_or(Ok(None), |id| self.resolved_scope.find_active_memory(self.txn, id))?;
        Ok(pending_change.delete
            || pending_change.edit != MemoryPatch::default()
            || replaced.is_some_and(|old| old.rule.is_some()))
    }

    /// Releases `record` from quarantine, and applies its pending change.
    fn approve_pending_change(&mut self, mut record: MemoryRecord) -> Result<WriteResult> {
        let memory = &mut record.memory;
        let pending_change = *memory.pending_change.take().unwrap_or_default();
        if pending_change.delete {
            return self.delete_memory(record);
        }
        (memory.status, memory.threat) = (Status::Active, None);
        if pending_change.edit.text.is_some() {
            memory.time = self.get_current_time();
        }
        let restated = pending_change.edit.text.is_some() || pending_change.edit.files.is_some();
        edit::apply_patch(pending_change.edit, memory)?;
        if restated {
            self.capture_code_snapshot(memory);
        }
        if let Some(old) = pending_change
            .replaces
            .map_or(Ok(None), |id| self.resolved_scope.find_active_memory(self.txn, id))?
        {
            self.supersede_memory(old.id, memory, pending_change.reason)?;
        }
        self.update_and_detect_conflicts(record, None)
    }

    /// Reverts the edit that caused the quarantine, or deletes a memory that has no safe, active version.
    fn reject_quarantined_text(&mut self, mut record: MemoryRecord) -> Result<WriteResult> {
        record.memory.pending_change = None;
        match self.txn.list_versions(record.memory.id)?.into_iter().rfind(|version| version.threat.is_none())
        {
            Some(safe_version) if safe_version.is_active() => {
                self.revert_to_version(record, safe_version, None)
            }
            _ => self.delete_memory(record),
        }
    }
}
