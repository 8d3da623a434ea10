//! Decides whether two claims disagree.
//!
//! A false positive tells a model that a true memory is disputed, so little rewording is tolerated. The main
//! difficulty is to distinguish a changed value from a claim about another subject or about an exception.

use super::alignment::ClaimAlignment;
use super::claim::{Claim, Role, Term};
use super::lexer::TokenShape;
use super::lexicon::VerbClass;
use super::relation::Difference;

impl<'c> ClaimAlignment<'c> {
    /// Returns the kind of conflict, if any. `tolerance` is the number of additional reworded terms allowed.
    pub fn find_conflict(&self, tolerance: usize) -> Option<Difference> {
        if self.old.is_question || self.new.is_question {
            return None;
        }
        let reversal_count = self.count_reversals();
        if self.has_swapped_roles() {
            return (reversal_count == 0 && self.has_same_subject(&[], tolerance))
                .then_some(Difference::Roles);
        }
        if self.has_rejected_term() {
            return self.find_rejection_conflict(tolerance).filter(|_| reversal_count == 0);
        }
        let conflicting_values = self.find_conflicting_values();
        let difference = match (reversal_count, conflicting_values.is_empty()) {
            (0, false) => Difference::Value,
            (1, true) if !self.shared.is_empty() => Difference::Negation,
            _ => return None,
        };
        self.has_same_subject(&conflicting_values, tolerance).then_some(difference)
    }

    /// The conflict between a claim that affirms a term and one that rejects it.
    fn find_rejection_conflict(&self, tolerance: usize) -> Option<Difference> {
        let is_number = |term: &Term| term.shape == TokenShape::Number;
        let replaces_number = self.shared.iter().any(|(_, new)| is_number(new) && new.is_rejected())
            && self.only_new.iter().any(|term| is_number(term));
        // "npm audit runs in CI" only mentions what "use pnpm instead of npm" rejects.
        let is_same_topic = self.only_old.is_empty()
            || self.only_new.is_empty()
            || self.count_topic_terms() > 0
            || replaces_number;
        // The replacement value precedes the rejected one, or follows "to".
        let (claim, unshared) =
            if self.shared.iter().any(|(old, new)| new.is_rejected() && !old.is_rejected()) {
                (self.new, &self.only_new)
            } else {
                (self.old, &self.only_old)
            };
        // "Instead of spaces (Makefiles)" rejects the shared value in one case only.
        if unshared.iter().any(|term| term.is_rejected() && term.is_name()) {
            return None;
        }
        let before_rejected =
            claim.filter_by_role(Role::Rejected).next().and_then(|term| claim.get_neighbors(term).0);
        let is_value = |term: &&Term| {
            term.role == Role::To
                || before_rejected.is_some_and(|previous| previous.phrase_index == term.phrase_index)
        };
        let new_values: Vec<_> = unshared.iter().copied().filter(is_value).collect();
        let difference = if self.new.is_retraction || self.old.is_retraction {
            Difference::Value
        } else {
            Difference::Negation
        };
        (is_same_topic && self.has_same_subject(&new_values, tolerance)).then_some(difference)
    }

    /// Returns the number of shared terms that are not rejected, hedges or quantities.
    fn count_topic_terms(&self) -> usize {
        let is_topic =
            |term: &Term| !term.is_rejected() && term.shape != TokenShape::Hedge && !term.is_quantity();
        self.shared.iter().filter(|(old, new)| is_topic(old) && is_topic(new)).count()
    }

    /// Returns the unshared terms of both claims that assign different values to the same property.
    fn find_conflicting_values(&self) -> Vec<&'c Term> {
        let pairs = || self.only_old.iter().flat_map(|old| self.only_new.iter().map(move |new| (*old, *new)));
        let quantities = pairs().find(|(old, new)| is_amount(self.old, old) && is_amount(self.new, new));
        let Some((old, new)) =
            quantities.or_else(|| pairs().find(|(old, new)| self.are_conflicting_names(old, new)))
        else {
            return Vec::new();
        };
        let is_part_of = |value: &Term, term: &Term| {
            if value.is_quantity() {
                term.is_quantity()
            } else {
                term.phrase_index == value.phrase_index && term.index.abs_diff(value.index) <= 1
            }
        };
        let old_terms = self.only_old.iter().filter(|term| is_part_of(old, term));
        old_terms.chain(self.only_new.iter().filter(|term| is_part_of(new, term))).copied().collect()
    }

    fn are_conflicting_names(&self, old: &Term, new: &Term) -> bool {
        let is_scope = |role| {
            matches!(
                role,
                Role::For | Role::Condition | Role::Of | Role::Earlier | Role::Later | Role::Rejected
            )
        };
        let is_candidate = |claim: &Claim, term: &Term| {
            let selects_case =
                is_scope(term.role) || (term.role.is_scope() && claim.precedes_predicate(term));
            term.shape != TokenShape::Hedge && !term.is_quantity() && !selects_case
        };
        let has_verb = |verb| self.old.has_verb(verb) || self.new.has_verb(verb);
        let same_family = old.entry.family.is_some() && old.entry.family == new.entry.family;
        // Two prohibitions never conflict.
        if !is_candidate(self.old, old) || !is_candidate(self.new, new) || self.old.is_negated {
            false
        } else if old.role == Role::Subject && new.role == Role::Subject {
            let is_unique_subject =
                |claim: &Claim| claim.is_equation && claim.filter_by_role(Role::Subject).count() == 1;
            let is_owner = self.only_old.len() <= 2 && self.only_new.len() <= 2;
            (has_verb(VerbClass::Exclusive) && is_owner)
                || (is_unique_subject(self.old) && is_unique_subject(self.new))
        } else if has_verb(VerbClass::MultiValued) {
            same_family && old.role == Role::To
        } else {
            same_family
                || (self.count_topic_terms() > 0
                    && old.role == new.role
                    && (old.role != Role::Subject || self.old.find_predicate().is_some())
                    && self.only_old.len() + self.only_new.len() <= 4
                    && self.is_value(self.old, old)
                    && self.is_value(self.new, new))
        }
    }

    fn is_value(&self, claim: &Claim, term: &Term) -> bool {
        let noun = claim.find_following_noun(term);
        // A modifier of a shared noun selects another subject ("the search module"), unless it is a property.
        let is_qualifier = noun.is_some_and(|noun| {
            !noun.entry.is_property && self.shared.iter().any(|(old, _)| old.entry.id == noun.entry.id)
        });
        let follows_slot = claim.get_neighbors(term).0.is_some_and(|before| before.entry.is_property);
        match term.role {
            Role::Verb => false,
            Role::With => !is_qualifier,
            Role::Complement => term.is_name() || follows_slot,
            Role::Object if claim.has_verb(VerbClass::Exclusive) => false,
            Role::Subject | Role::Object => term.is_name() && !is_qualifier,
            _ => (term.is_name() && !is_qualifier) || noun.is_some_and(|noun| noun.entry.is_property),
        }
    }

    /// Whether the claims have the same subject and, apart from `values`, differ only in wording.
    fn has_same_subject(&self, values: &[&Term], tolerance: usize) -> bool {
        let list_remaining_terms = |claim: &Claim, terms: &[&'c Term]| -> Vec<&'c Term> {
            let is_value = |term: &Term| values.iter().any(|value| std::ptr::eq(*value, term));
            let is_wording = |term: &Term| {
                (term.entry.is_property && claim.find_following_noun(term).is_none_or(Term::is_quantity))
                    || term.is_rejected()
                    || (term.shape == TokenShape::Hedge && term.role != Role::Condition)
            };
            terms.iter().copied().filter(|term| !is_value(term) && !is_wording(term)).collect()
        };
        let (old, new) =
            (list_remaining_terms(self.old, &self.only_old), list_remaining_terms(self.new, &self.only_new));
        let both_have = |predicate: fn(&Term) -> bool| {
            old.iter().any(|term| predicate(term)) && new.iter().any(|term| predicate(term))
        };
        // "Public buckets" and "private buckets" are two subjects, not a claim and its negation.
        let has_opposite_modifiers = self.shared.iter().any(|(old, new)| {
            old.entry.is_antonym != new.entry.is_antonym
                && old.role == new.role
                && self.old.find_following_noun(old).is_some()
        });
        let has_slot = |terms: &[&Term]| terms.iter().any(|term| term.entry.is_property);
        let is_conditional = |claim: &Claim| claim.filter_by_role(Role::Condition).next().is_some();
        let has_different_conditions = is_conditional(self.old)
            && is_conditional(self.new)
            && old.iter().chain(&new).any(|term| term.role == Role::Condition);
        let has_different_subjects = has_opposite_modifiers
            || self.only_old.iter().chain(&self.only_new).any(|term| term.entry.is_limiter())
            || old.iter().any(|term| self.is_narrowing_term(self.old, term, values))
            || new.iter().any(|term| self.is_narrowing_term(self.new, term, values))
            || has_different_conditions
            || (values.is_empty() && has_slot(&self.only_old) && has_slot(&self.only_new))
            || both_have(Term::is_name)
            || both_have(|term| term.shape == TokenShape::Number)
            || old.iter().any(|old| new.iter().any(|new| self.have_same_position(old, new)))
            || old
                .iter()
                .chain(&new)
                .any(|term| term.role == Role::Subject && term.shape == TokenShape::Code);
        let topic_count = self.count_topic_terms();
        let tolerance = tolerance.min(topic_count.saturating_sub(1)) + usize::from(self.has_rejected_term());
        let is_minimal_pair = old.is_empty() && new.is_empty();
        let has_topic = is_minimal_pair || topic_count > 1 || (topic_count > 0 && !values.is_empty());
        has_topic
            && !has_different_subjects
            && old.len().min(new.len()) <= topic_count / if values.is_empty() { 3 } else { 2 } + tolerance
            && old.len().max(new.len()) <= topic_count + tolerance
    }

    /// Whether `term`, which only `claim` has, makes that claim an exception to the other: "in Makefiles",
    /// "during shutdown", "integration tests".
    fn is_narrowing_term(&self, claim: &Claim, term: &Term, values: &[&Term]) -> bool {
        let is_shared = |term: &Term| self.shared.iter().any(|(old, _)| old.entry.id == term.entry.id);
        let is_value = |term: &Term| values.iter().any(|value| std::ptr::eq(*value, term));
        let mut phrase = claim.terms.iter().filter(|other| other.phrase_index == term.phrase_index);
        let is_own_case = term.role.is_scope() && !phrase.any(|other| is_shared(other) || is_value(other));
        let modifies_shared_noun = term.role != Role::Verb
            && claim.find_following_noun(term).is_some_and(|noun| is_shared(noun) && !noun.is_quantity());
        // "Locally, logs are .." and "commits from bots are ..".
        let is_fronted = term.index == 0
            && claim
                .get_neighbors(term)
                .1
                .is_some_and(|next| next.role == Role::Subject && next.phrase_index > 0);
        let qualifies_subject =
            matches!(term.role, Role::From | Role::By | Role::With) && claim.precedes_predicate(term);
        // "Indent Makefiles with tabs instead of spaces", against "indent with spaces".
        let adds_object = term.role == Role::Object
            && self.has_rejected_term()
            && [self.old, self.new].iter().all(|claim| claim.filter_by_role(Role::With).next().is_some())
            && [self.old, self.new].iter().any(|claim| claim.filter_by_role(Role::Object).next().is_none());
        is_own_case || adds_object || modifies_shared_noun || is_fronted || qualifies_subject
    }

    /// Whether `old` and `new` have the same position, as "access" and "refresh" do before "tokens".
    fn have_same_position(&self, old: &Term, new: &Term) -> bool {
        let ((old_before, old_after), (new_before, new_after)) =
            (self.old.get_neighbors(old), self.new.get_neighbors(new));
        let id = |term: Option<&Term>| term.map(|term| term.entry.id);
        let (same_before, same_after) = (id(old_before) == id(new_before), id(old_after) == id(new_after));
        let modify_same_noun = same_after
            && self.new.find_following_noun(new).is_some()
            && self.old.find_following_noun(old).is_some_and(|noun| !noun.is_quantity());
        modify_same_noun
            || match old.role {
                role if role != new.role => false,
                Role::For | Role::Condition => true,
                Role::Verb => same_before && same_after,
                _ => same_before,
            }
    }
}

/// Whether a term measures something. In "Issue 12 is fixed" and "for Node 18", the number is part of a name.
pub(super) fn is_amount(claim: &Claim, term: &Term) -> bool {
    let has_predicate =
        || claim.terms.iter().any(|term| matches!(term.role, Role::Verb | Role::Complement | Role::Object));
    let noun = claim
        .get_neighbors(term)
        .0
        .filter(|noun| noun.phrase_index == term.phrase_index && !noun.is_quantity());
    let is_label = noun.is_some_and(|noun| match term.role {
        Role::Subject => noun.entry.is_numbered || (!noun.entry.is_property && has_predicate()),
        Role::For | Role::Condition => true,
        _ => noun.entry.is_numbered && term.role != Role::Object,
    });
    term.is_quantity() && !is_label
}
