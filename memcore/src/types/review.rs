//! Why a memory is in the review queue.

use super::{Memory, Status, named_enum};

named_enum! {
    /// Why a memory is pending review. Of several reasons, the first unresolved one is shown.
    ReviewReason, "concern" {
        /// It hides characters or tries to override an agent's instructions.
        Quarantine = "quarantine",
        /// A model asked to add, change or remove a rule.
        Rule = "rule",
        /// It conflicts with other memories.
        Conflict = "conflict",
        /// It looks like a personal preference.
        Personal = "personal",
        /// A cited file was changed or removed. Approving or keeping confirms the memory; rejecting deletes
        /// it.
        Stale = "stale",
    }
}

impl Memory {
    pub(crate) fn get_review_reason(&self) -> Option<ReviewReason> {
        let review_reasons = [
            (self.status == Status::Quarantined, ReviewReason::Quarantine),
            (self.pending_change.is_some(), ReviewReason::Rule),
            (self.owns_conflict(), ReviewReason::Conflict),
            (self.maybe_personal, ReviewReason::Personal),
            // A conflict is listed under its newer side, but can be resolved from either.
            (!self.conflicts.is_empty(), ReviewReason::Conflict),
            (self.drift.as_ref().is_some_and(|drift| drift.is_stale()), ReviewReason::Stale),
        ];
        review_reasons.into_iter().find(|(applies, _)| *applies && self.is_live()).map(|(_, reason)| reason)
    }
}
