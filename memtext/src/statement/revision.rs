//! Recognises a text that is a copy of another with a path, a name or a number replaced.
//!
//! This is the typical edit of a line in a rules file. Most such lines are not sentences, so their terms are
//! aligned with a diff, and grammar only decides whether the replaced term was the subject.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::Statement;
use super::claim::{Claim, Role, Term};
use super::conflict::is_amount;
use super::lexer::TokenShape;
use super::lexicon::{self, VerbClass};

/// The minimum number of unchanged terms. A shared key counts as two.
const MIN_KEPT_TERMS: usize = 3;
/// With this many unchanged terms the texts are unlikely to be independent, so weaker evidence suffices.
const MANY_KEPT_TERMS: usize = 7;
/// Two items can have one short description. With this many terms, it is one item that was renamed.
const MIN_KEPT_TERMS_FOR_RENAME: usize = 6;
/// A longer passage that is replaced by another is a rewrite, and not a new value.
const MAX_TERMS_IN_VALUE: usize = 3;
/// The minimum fraction of the older text's terms that the newer must keep.
const MIN_KEPT_RATIO: f32 = 0.6;
/// The same if several values differ, as they do between two rows of one table.
const MIN_KEPT_RATIO_FOR_SEVERAL: f32 = 0.75;

type LocatedTerm<'s> = (&'s Claim, &'s Term);
/// The indexes of some terms of the older text, and of those that the newer has in their position.
type Replacement = (Range<usize>, Range<usize>);

/// Whether `newer` repeats `older` with a different value for the same subject.
pub(super) fn is_value_replaced(older: &Statement, newer: &Statement) -> bool {
    let has_same_key = older.heading.is_key && older.heading.has_same_labels(&newer.heading);
    newer.compute_overlap(older) >= MIN_KEPT_RATIO
        && has_replaced_value(
            &list_terms(&older.claims),
            &list_terms(&newer.claims),
            has_same_key,
            MIN_KEPT_TERMS,
        )
}

/// Whether `newer` repeats the body of `older` under a label in which a value is replaced.
pub(super) fn is_label_value_replaced(older: &Statement, newer: &Statement) -> bool {
    let heading = &older.heading;
    let has_same_body =
        heading.differs_only_in_last_label(&newer.heading) && older.vocabulary == newer.vocabulary;
    // A number in a label counts the items, as in "Tip 2".
    let is_numbered = |(_, term): &LocatedTerm<'_>| {
        term.shape == TokenShape::Number && !newer.heading.term_ids.contains(&term.entry.id)
    };
    if !has_same_body
        || heading.is_section
        || heading.is_table_cell
        || list_terms(&heading.last_label).iter().any(is_numbered)
    {
        return false;
    }
    let [old_terms, new_terms] =
        [older, newer].map(|text| [list_terms(&text.heading.last_label), list_terms(&text.claims)].concat());
    is_renamed(&old_terms, &new_terms) || has_replaced_value(&old_terms, &new_terms, false, MANY_KEPT_TERMS)
}

/// Whether one identifier is all that differs. One prohibition can be stated for many.
fn is_renamed(old_terms: &[LocatedTerm<'_>], new_terms: &[LocatedTerm<'_>]) -> bool {
    let (kept_count, replacements) = align_terms(old_terms, new_terms);
    let [(old_range, new_range)] = &replacements[..] else { return false };
    let is_identifier = |terms: &[LocatedTerm<'_>]| match terms {
        [(_, term)] => term.shape == TokenShape::Code && !term.role.is_scope(),
        _ => false,
    };
    kept_count >= MIN_KEPT_TERMS_FOR_RENAME
        && old_terms.iter().all(|(claim, _)| !claim.is_negated)
        && is_identifier(&old_terms[old_range.clone()])
        && is_identifier(&new_terms[new_range.clone()])
}

fn has_replaced_value(
    old_terms: &[LocatedTerm<'_>],
    new_terms: &[LocatedTerm<'_>],
    has_same_key: bool,
    min_support: usize,
) -> bool {
    let (kept_count, replacements) = align_terms(old_terms, new_terms);
    let kept_ratio = kept_count as f32 / old_terms.len() as f32;
    let support = kept_count + 2 * usize::from(has_same_key);
    if support < min_support || kept_ratio < MIN_KEPT_RATIO || 2 * kept_count < new_terms.len() - kept_count {
        return false;
    }

    let is_literal = |(claim, term): &&LocatedTerm<'_>| match term.shape {
        TokenShape::Code => true,
        TokenShape::Number => is_amount(claim, term),
        TokenShape::Name => kept_count >= MANY_KEPT_TERMS,
        _ => false,
    };
    let mut replaced_ids = Vec::new();
    let mut is_replaced = false;
    for (old_range, new_range) in replacements {
        let is_at_start = old_range.start == 0 || new_range.start == 0;
        let (removed, added) = (&old_terms[old_range], &new_terms[new_range]);
        let is_removed =
            |(_, term): &&LocatedTerm<'_>| new_terms.iter().all(|(_, new)| new.entry.id != term.entry.id);
        let is_short = removed.len().min(added.len()) <= MAX_TERMS_IN_VALUE;
        let removed_literal = removed.iter().filter(is_literal).find(is_removed).filter(|_| is_short);
        let added_literal = added.iter().find(is_literal);
        let is_subject = |terms: &[LocatedTerm<'_>]| {
            !has_same_key && terms.iter().any(|(claim, term)| is_at_start || is_case_selector(claim, term))
        };
        match removed_literal.zip(added_literal) {
            _ if is_subject(removed) || is_subject(added) => return false,
            Some(((old_claim, old_term), (new_claim, new_term))) => {
                is_replaced |= has_same_key
                    || kept_count >= MANY_KEPT_TERMS
                    || !(is_multi_valued(old_claim, old_term) || is_multi_valued(new_claim, new_term));
                replaced_ids.push(old_term.entry.id);
            }
            // An ordinary word that differs before the first replaced value indicates another subject.
            None if !has_same_key && !is_replaced && !removed.is_empty() && !added.is_empty() => {
                return false;
            }
            None => {}
        }
    }
    replaced_ids.dedup();
    is_replaced && (replaced_ids.len() == 1 || kept_ratio >= MIN_KEPT_RATIO_FOR_SEVERAL)
}

fn list_terms(claims: &[Claim]) -> Vec<LocatedTerm<'_>> {
    claims.iter().flat_map(|claim| claim.terms.iter().map(move |term| (claim, term))).collect()
}

/// Returns how many terms are kept in order, and the ranges of `old_terms` and `new_terms` between those.
fn align_terms(old_terms: &[LocatedTerm<'_>], new_terms: &[LocatedTerm<'_>]) -> (usize, Vec<Replacement>) {
    let list_ids =
        |terms: &[LocatedTerm<'_>]| terms.iter().map(|(_, term)| term.entry.id).collect::<Vec<_>>();
    let operations =
        similar::capture_diff_slices(Algorithm::Myers, &list_ids(old_terms), &list_ids(new_terms));
    let (kept, changed): (Vec<_>, Vec<_>) =
        operations.into_iter().partition(|operation| operation.tag() == DiffTag::Equal);
    let kept_count = kept.iter().map(|operation| operation.old_range().len()).sum();
    (kept_count, changed.iter().map(|operation| (operation.old_range(), operation.new_range())).collect())
}

/// Whether `term` gives the subject or the condition of `claim`, rather than its value.
fn is_case_selector(claim: &Claim, term: &Term) -> bool {
    let is_case = claim.precedes_predicate(term) || matches!(term.role, Role::For | Role::Condition);
    is_case && !claim.is_reason && !claim.is_dependent
}

/// Whether `claim` can be true for several values of `term`, as a prohibition or "depends on" can.
fn is_multi_valued(claim: &Claim, term: &Term) -> bool {
    let verb = claim.get_neighbors(term).0.filter(|previous| previous.role == Role::Verb);
    let has_purpose = claim.terms[term.index..].iter().any(|later| later.role == Role::To);
    let is_command =
        |verb: &Term| verb.index == 0 && verb.entry.id == lexicon::resolve_entry("run").id && !has_purpose;
    term.shape != TokenShape::Number
        && (claim.is_negated
            || verb.is_some_and(|verb| verb.entry.verb == Some(VerbClass::MultiValued) || is_command(verb)))
}
