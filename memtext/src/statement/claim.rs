//! A clause, represented as terms with grammatical roles.

use super::lexer::TokenShape;
use super::lexicon::{LexiconEntry, UNITS, VerbClass, resolve_entry};

/// The grammatical role of a term in its claim.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(super) enum Role {
    #[default]
    Subject,
    Verb,
    Object,
    /// The phrase after "is".
    Complement,
    Location,
    With,
    Of,
    For,
    As,
    By,
    From,
    To,
    Earlier,
    Later,
    Condition,
    /// The rejected alternative: the Y of "X instead of Y", "X over Y" and "moved from Y to X".
    Rejected,
}

impl Role {
    /// Whether a phrase with this role can say where or when its claim applies.
    pub fn is_scope(self) -> bool {
        matches!(self, Self::Location | Self::For | Self::Condition | Self::Earlier | Self::Later)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Term {
    pub entry: LexiconEntry,
    pub shape: TokenShape,
    pub role: Role,
    /// The index of its phrase in the claim.
    pub phrase_index: usize,
    /// Its index in the claim.
    pub index: usize,
}

impl Term {
    /// Whether the term affects the meaning of its claim. Light verbs and particles do not.
    pub fn is_significant(&self) -> bool {
        let is_light = self.entry.verb == Some(VerbClass::Light) && self.role == Role::Verb;
        !is_light && self.shape != TokenShape::Particle
    }

    pub fn is_rejected(&self) -> bool {
        self.role == Role::Rejected
    }

    pub fn is_quantity(&self) -> bool {
        self.shape == TokenShape::Number || self.entry.family == UNITS
    }

    /// Whether the term is a proper name, an identifier or a non-unit member of a word family.
    pub fn is_name(&self) -> bool {
        matches!(self.shape, TokenShape::Name | TokenShape::Code)
            || (self.entry.family.is_some() && !self.is_quantity())
    }
}

/// One clause that can be true or false by itself.
#[derive(Debug, Clone, Default)]
pub(super) struct Claim {
    pub terms: Vec<Term>,
    /// The index of its sentence in the text.
    pub sentence_index: usize,
    pub is_negated: bool,
    /// The claim says that something no longer applies, or names the value that it replaces.
    pub is_retraction: bool,
    /// It gives the reason for the claim before it.
    pub is_reason: bool,
    /// The claim contains a pronoun, so its meaning depends on the surrounding text.
    pub is_dependent: bool,
    pub is_passive: bool,
    pub is_question: bool,
    /// The claim has the form "X is the Y", which is true of only one X.
    pub is_equation: bool,
    /// A bit set of term ids, for a cheap estimate of the overlap between two claims.
    pub signature: u128,
}

impl Claim {
    pub fn find_term(&self, term: &Term) -> Option<&Term> {
        self.terms.iter().find(|candidate| candidate.entry.id == term.entry.id)
    }

    pub fn has_verb(&self, verb: VerbClass) -> bool {
        self.terms.iter().any(|term| {
            term.entry.verb == Some(verb) && matches!(term.role, Role::Verb | Role::Complement | Role::Object)
        })
    }

    /// Returns the terms before and after `term`, which must belong to this claim.
    pub fn get_neighbors(&self, term: &Term) -> (Option<&Term>, Option<&Term>) {
        (self.terms[..term.index].last(), self.terms.get(term.index + 1))
    }

    /// Returns the significant term directly after `term`, if it is in the same phrase.
    pub fn find_following_noun(&self, term: &Term) -> Option<&Term> {
        self.get_neighbors(term)
            .1
            .filter(|next| next.phrase_index == term.phrase_index && next.is_significant())
    }

    pub fn filter_by_role(&self, role: Role) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(move |term| term.role == role)
    }

    /// Whether it only restricts the claim before it, as "but only on CI" and "this applies only to Docker" do.
    pub fn is_restriction(&self) -> bool {
        let is_limiter =
            |term: &Term| term.entry.is_limiter() || term.entry.id == resolve_entry("applies").id;
        let is_scope = |term: &Term| term.role.is_scope() || matches!(term.role, Role::To | Role::With);
        let other_count = self.terms.iter().filter(|term| !is_limiter(term) && !is_scope(term)).count();
        self.terms.iter().any(is_limiter) && other_count <= 1
    }

    /// Whether it only supplies the new value of the claim before it, as "it is 60 seconds" does.
    pub fn is_value_only(&self) -> bool {
        let mut terms = self.terms.iter().filter(|term| term.is_significant());
        let phrase_index = terms.next().map(|term| term.phrase_index);
        self.is_dependent
            && !self.is_negated
            && !self.is_hedged()
            && self.terms.iter().any(|term| term.is_name() || term.is_quantity())
            && terms.all(|term| Some(term.phrase_index) == phrase_index)
    }

    /// Returns the verb, or the first term after "is".
    pub fn find_predicate(&self) -> Option<&Term> {
        self.terms.iter().find(|term| matches!(term.role, Role::Verb | Role::Complement))
    }

    /// Whether `term` is part of the subject, or of a phrase that opens the claim.
    pub fn precedes_predicate(&self, term: &Term) -> bool {
        let is_next = |predicate: &Term| {
            term.index < predicate.index && predicate.phrase_index <= term.phrase_index + 1
        };
        self.find_predicate().is_some_and(is_next)
    }

    pub fn is_hedged(&self) -> bool {
        self.terms.iter().any(|term| term.shape == TokenShape::Hedge)
    }
}
