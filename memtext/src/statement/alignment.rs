//! Aligns two claims, and decides whether the newer one restates or corrects the older one.
//!
//! A false positive hides a true memory, so both checks tolerate almost no rewording.

use super::claim::{Claim, Role, Term};
use super::lexer::TokenShape;
use super::lexicon;

/// Two claims, with their significant terms partitioned into shared and unshared.
pub(super) struct ClaimAlignment<'c> {
    pub old: &'c Claim,
    pub new: &'c Claim,
    /// In the older claim's order.
    pub shared: Vec<(&'c Term, &'c Term)>,
    pub only_old: Vec<&'c Term>,
    pub only_new: Vec<&'c Term>,
}

impl<'c> ClaimAlignment<'c> {
    pub fn new(old: &'c Claim, new: &'c Claim) -> Self {
        let mut pair =
            Self { old, new, shared: Vec::new(), only_old: Vec::new(), only_new: new.terms.iter().collect() };
        for term in &old.terms {
            match pair.only_new.iter().position(|other| other.entry.id == term.entry.id) {
                Some(index) => pair.shared.push((term, pair.only_new.remove(index))),
                None => pair.only_old.push(term),
            }
        }
        pair.shared.retain(|(old, new)| old.is_significant() || new.is_significant());
        // Ignore a repeated word, such as the second "port" in "port 81 instead of port 80".
        let is_distinct = |term: &Term, other: &Claim| {
            term.is_significant() && !(term.shape != TokenShape::Number && other.find_term(term).is_some())
        };
        pair.only_old.retain(|term| is_distinct(term, new));
        pair.only_new.retain(|term| is_distinct(term, old));
        pair
    }

    /// Whether the newer claim says all that the older does, and no more narrowly.
    pub fn is_restatement(&self) -> bool {
        let adds_nothing = |term: &&Term| {
            term.entry.is_property || term.role == Role::As || (term.is_rejected() && self.new.is_retraction)
        };
        self.count_reversals() == 0
            && !self.shared.is_empty()
            && self.only_old.is_empty()
            && self.only_new.iter().all(adds_nothing)
            && !self.has_rejected_term()
            && self.has_compatible_grammar()
    }

    /// Whether the newer claim explicitly retracts all of the older claim.
    pub fn is_correction(&self) -> bool {
        // One may say "port 80" and the other just "80", but "the QA bucket" is not "the QA cluster".
        let (slots, added): (Vec<&Term>, Vec<&Term>) =
            self.only_new.iter().partition(|term| term.entry.is_property);
        let covers_old = self
            .only_old
            .iter()
            .all(|term| slots.is_empty() && (term.entry.is_property || term.role == Role::As));
        if !self.new.is_retraction
            || self.new.is_hedged()
            || self.old.terms.iter().any(Term::is_rejected)
            || !covers_old
            || !self.has_compatible_grammar()
        {
            return false;
        }
        if !self.new.terms.iter().any(Term::is_rejected) {
            return !self.old.is_retraction
                && self.count_reversals() == 1
                && added.is_empty()
                && !self.shared.is_empty();
        }
        // The added terms must be one new value. More terms indicate another subject or a narrower case.
        let is_one_value = added.first().is_some_and(|first| {
            added.len() <= 2
                && added.iter().all(|term| term.phrase_index == first.phrase_index && !term.is_rejected())
        });
        // An ordinary word after a name qualifies it: "SQLite initially".
        let is_qualified = matches!(added[..], [name, word] if name.is_name() && word.shape == TokenShape::Word && !word.is_quantity());
        is_one_value
            && !is_qualified
            && self.has_rejected_term()
            && !self.new.is_negated
            && self.count_reversals() == 0
    }

    /// Returns the number of negations and antonyms by which the claims differ.
    pub fn count_reversals(&self) -> usize {
        let opposites = self.shared.iter().filter(|(old, new)| old.entry.is_antonym != new.entry.is_antonym);
        opposites.count() + usize::from(self.old.is_negated != self.new.is_negated)
    }

    /// Whether one claim rejects a term that the other affirms.
    pub fn has_rejected_term(&self) -> bool {
        self.shared.iter().any(|(old, new)| old.is_rejected() != new.is_rejected())
    }

    /// Whether the words that join the shared terms could mean the same in both claims.
    fn has_compatible_grammar(&self) -> bool {
        let particles = |claim: &'c Claim| {
            claim.terms.iter().filter(|term| term.shape == TokenShape::Particle).map(|term| term.entry.id)
        };
        particles(self.old).eq(particles(self.new))
            && self.has_compatible_verb()
            && self.has_compatible_roles()
    }

    /// Whether the light verbs are interchangeable. "Use" matches any, but "write tests" is not "run tests".
    fn has_compatible_verb(&self) -> bool {
        let light_verb = |claim: &Claim| {
            claim.filter_by_role(Role::Verb).find(|verb| !verb.is_significant()).map(|verb| verb.entry.id)
        };
        let (Some(old), Some(new)) = (light_verb(self.old), light_verb(self.new)) else { return true };
        old == new || (self.shared.len() > 1 && [old, new].contains(&lexicon::resolve_entry("use").id))
    }

    fn has_compatible_roles(&self) -> bool {
        let is_directed =
            |role| matches!(role, Role::From | Role::By | Role::Earlier | Role::Later | Role::Condition);
        let kept: Vec<_> = self.shared.iter().filter(|(_, new)| !new.is_rejected()).collect();
        // Allow one fronted phrase, and one more reordering between active and passive voice.
        let move_count = kept.windows(2).filter(|window| window[0].1.index > window[1].1.index).count();
        move_count <= 1 + usize::from(self.old.is_passive != self.new.is_passive)
            && !self.has_swapped_roles()
            && kept
                .iter()
                .all(|(old, new)| old.role == new.role || !(is_directed(old.role) || is_directed(new.role)))
    }

    /// Whether two terms have each taken the other's role.
    pub fn has_swapped_roles(&self) -> bool {
        let moves =
            || self.shared.iter().map(|(old, new)| (old.role, new.role)).filter(|(old, new)| old != new);
        // "A is B" and "B is A" agree.
        let is_harmless = |roles: [Role; 2]| {
            roles.contains(&Role::Verb)
                || (roles.contains(&Role::Subject) && roles.contains(&Role::Complement))
        };
        moves().any(|(from, to)| !is_harmless([from, to]) && moves().any(|other| other == (to, from)))
            || self.has_swapped_positions()
    }

    /// Whether two terms are swapped in claims that are otherwise identical.
    fn has_swapped_positions(&self) -> bool {
        let (old, new) = (&self.old.terms, &self.new.terms);
        let mut changed =
            (0..old.len().min(new.len())).filter(|&index| old[index].entry.id != new[index].entry.id);
        let (Some(first), Some(second), None) = (changed.next(), changed.next(), changed.next()) else {
            return false;
        };
        old.len() == new.len()
            && second > first + 1
            && (old[first].entry.id, old[second].entry.id) == (new[second].entry.id, new[first].entry.id)
            && (old[first].role, old[second].role) == (new[first].role, new[second].role)
            && self.old.is_passive == self.new.is_passive
    }
}
