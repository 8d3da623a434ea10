//! Detects a reversed decision: two claims that assign different approaches to the same task.

use super::claim::{Claim, Role, Term};
use super::lexicon::{VerbClass, resolve_entry};

/// A one-word task, such as "the worker", can have several approaches at once.
const MIN_TASK_TERMS: usize = 2;

/// Whether `old` and `new` name the same task, with approaches that have no term in common.
pub(super) fn has_different_approach(old: &Claim, new: &Claim) -> bool {
    let (Some((old_task, old_approach)), Some((new_task, new_approach))) =
        (split_task_and_approach(old), split_task_and_approach(new))
    else {
        return false;
    };
    // "Invoice generation uses" and "invoices are generated with" name one task.
    let has_counterpart = |term: &&Term, others: &[&Term]| {
        others.iter().any(|other| {
            other.entry.id == term.entry.id
                || (other.entry.prefix_hash == term.entry.prefix_hash && !term.is_name())
        })
    };
    let is_covered = |task: &[&Term], others: &[&Term]| {
        task.iter().all(|term| has_counterpart(term, others) || !term.is_significant())
    };
    let shared_count = old_task
        .iter()
        .filter(|term| term.entry.id != resolve_entry("use").id && has_counterpart(term, &new_task))
        .count();
    shared_count >= MIN_TASK_TERMS
        && is_covered(&old_task, &new_task)
        && is_covered(&new_task, &old_task)
        && !old_approach.iter().any(|term| has_counterpart(term, &new_approach))
}

/// Returns the terms of the task and of its approach, if `claim` asserts one without negation or hedging.
fn split_task_and_approach(claim: &Claim) -> Option<(Vec<&Term>, Vec<&Term>)> {
    if claim.is_negated || claim.is_hedged() || claim.has_verb(VerbClass::MultiValued) {
        return None;
    }
    let has_role = |role| claim.filter_by_role(role).next().is_some();
    let has_subject = claim.terms.first().is_some_and(|term| term.role == Role::Subject);
    let approach_role = match [Role::With, Role::Location, Role::As].into_iter().find(|role| has_role(*role))
    {
        _ if claim.has_verb(VerbClass::Light)
            && !claim.is_passive
            && (has_subject || has_role(Role::For))
            && has_role(Role::Object) =>
        {
            Role::Object
        }
        role => role?,
    };
    let first_approach_index = claim.filter_by_role(approach_role).next()?.index;
    let is_task = |term: &&Term| term.index < first_approach_index || term.role == Role::For;
    let (task, approach): (Vec<_>, Vec<_>) =
        claim.terms.iter().filter(|term| !term.is_rejected()).partition(is_task);
    Some((task, approach))
}
