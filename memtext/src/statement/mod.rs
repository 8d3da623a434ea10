//! Compares what two texts claim.
//!
//! Embeddings cannot do this: "port 8080" and "port 8081" are closer than most paraphrases. A text is split
//! from its labels (`heading`), tokenized (`lexer`) and parsed into claims (`parser`), which are compared in
//! pairs (`alignment`, `conflict`, `approach`). Sentence fragments are diffed term by term (`revision`).

mod alignment;
mod approach;
mod claim;
mod conflict;
mod heading;
mod lexer;
mod lexicon;
mod parser;
mod relation;
mod revision;
mod stance;
mod word_lists;

use unicode_normalization::UnicodeNormalization;

use self::alignment::ClaimAlignment;
use self::approach::has_different_approach;
use self::claim::{Claim, Term};
pub use self::heading::name_different_environments;
use self::heading::{Heading, split_heading};
use self::lexer::{Lexeme, TokenShape};
use self::lexicon::FunctionWord;
pub use self::relation::{Difference, Relation};
use self::revision::{is_label_value_replaced, is_value_replaced};
use self::stance::{Stance, detect_stance};
use crate::kind::has_question_order;
use crate::sentences::split_sentences;

/// Input limits, which bound the cost of a comparison.
const MAX_BYTES: usize = 4_000;
const MAX_LEXEMES_IN_SENTENCE: usize = 96;

/// MiniLM cosine thresholds: at the first, texts share a topic; at the second, more rewording is tolerated.
const RELATED_COSINE: f32 = 0.6;
const CLOSE_COSINE: f32 = 0.8;

/// A text prepared for comparison with others.
///
/// ```
/// use memtext::{Difference, Evidence, Relation, Statement};
///
/// let older = Statement::new("The dev server listens on port 8080.");
/// let relation = |text| Statement::new(text).compare_with(&older, Evidence::default());
/// assert_eq!(relation("The dev server listens on port 8081."), Relation::Conflict(Difference::Value));
/// assert_eq!(relation("The dev server now uses 8081 instead of 8080."), Relation::Corrects);
/// assert_eq!(relation("The mail server listens on port 8081."), Relation::Related);
/// ```
#[derive(Debug, Clone)]
pub struct Statement {
    heading: Heading,
    claims: Vec<Claim>,
    /// The sorted ids of the significant terms.
    vocabulary: Vec<u64>,
    /// False if the text was truncated. Such a text is never classified as restated or corrected.
    is_complete: bool,
    stance: Stance,
}

/// Additional inputs for the comparison of two texts.
#[derive(Debug, Clone, Copy, Default)]
pub struct Evidence {
    /// The similarity of their MiniLM embeddings. It widens what counts as related or conflicting, and has no effect
    /// on what is restated or corrected.
    pub cosine: Option<f32>,
    /// Whether both cite one file.
    pub has_shared_file: bool,
}

impl Statement {
    /// Parses `text`. Only the first 4,000 bytes are compared.
    pub fn new(text: &str) -> Self {
        let mut is_complete = text.len() <= MAX_BYTES;
        let head = &text[..text.floor_char_boundary(MAX_BYTES)];
        let head: String = if head.is_ascii() { head.to_owned() } else { head.nfc().collect() };
        let (heading, body) = split_heading(&head);
        let mut claims = Vec::new();
        for (sentence_index, sentence) in split_sentences(body).enumerate() {
            let mut lexemes = lexer::tokenize_sentence(sentence);
            if !sentence.contains('?') && has_question_order(sentence) {
                lexemes.push(Lexeme::Function(FunctionWord::Question, lexicon::hash_bytes("?".bytes())));
            }
            is_complete &= lexemes.len() <= MAX_LEXEMES_IN_SENTENCE;
            let parsed = parser::parse_claims(&lexemes[..lexemes.len().min(MAX_LEXEMES_IN_SENTENCE)]);
            claims.extend(parsed.into_iter().map(|claim| Claim { sentence_index, ..claim }));
        }
        let terms = claims.iter().flat_map(|claim| &claim.terms);
        let mut vocabulary: Vec<u64> =
            terms.filter(|term| term.is_significant()).map(|term| term.entry.id).collect();
        vocabulary.sort_unstable();
        vocabulary.dedup();
        let names_change = claims.iter().any(|claim| claim.is_retraction);
        let stance = if names_change { detect_stance(&head) } else { Stance::Asserted };
        Self { heading, claims, vocabulary, is_complete, stance }
    }

    /// Whether the text explicitly retracts something. Only such a text can yield [`Relation::Corrects`].
    pub fn is_correction(&self) -> bool {
        self.claims.iter().any(|claim| claim.is_retraction && !claim.is_hedged())
    }

    /// Returns the relation of this text to `older`.
    pub fn compare_with(&self, older: &Statement, evidence: Evidence) -> Relation {
        let relation = self.compare_claims(older, evidence);
        if relation != Relation::Unrelated {
            return relation;
        }
        let is_revised = || is_value_replaced(older, self) || self.is_decision_reversal(older, evidence);
        let is_question = |text: &Statement| text.claims.iter().all(|claim| claim.is_question);
        if !is_question(self)
            && !is_question(older)
            && ((self.has_same_scope(older) && is_revised()) || is_label_value_replaced(older, self))
        {
            return Relation::Conflict(Difference::Value);
        }
        let is_close = evidence.cosine.is_some_and(|cosine| cosine >= RELATED_COSINE);
        if is_close || self.compute_overlap(older) >= 0.4 { Relation::Related } else { Relation::Unrelated }
    }

    /// The part of [`compare_with`](Self::compare_with) that compares single claims. Returns
    /// [`Relation::Unrelated`] if they neither restate, correct nor contradict each other.
    pub fn compare_claims(&self, older: &Statement, evidence: Evidence) -> Relation {
        if !self.has_same_scope(older) {
            return Relation::Unrelated;
        }
        let pairs: Vec<Vec<ClaimAlignment>> =
            older.claims.iter().map(|claim| self.align_counterparts(claim)).collect();
        let is_restated = |pairs: &[ClaimAlignment]| pairs.iter().any(ClaimAlignment::is_restatement);
        let list_unrestated = || older.claims.iter().zip(&pairs).filter(|(_, pairs)| !is_restated(pairs));

        if older.is_complete && !pairs.is_empty() && self.heading.has_same_labels(&older.heading) {
            if list_unrestated().next().is_none() && !self.is_retraction_of(older) {
                return Relation::Restates;
            }
            // A reason becomes obsolete with its claim. Every other claim must be restated or corrected.
            let corrections: Option<Vec<&ClaimAlignment>> = list_unrestated()
                .filter(|(claim, _)| !claim.is_reason)
                .map(|(_, pairs)| pairs.iter().find(|pair| pair.is_correction()))
                .collect();
            if corrections.is_some_and(|corrections| self.is_unqualified(older, &corrections)) {
                return Relation::Corrects;
            }
        }
        let tolerance = usize::from(evidence.cosine.is_some_and(|cosine| cosine >= CLOSE_COSINE));
        let mut candidates =
            list_unrestated().flat_map(|(_, pairs)| pairs).filter(|pair| self.has_same_context(older, pair));
        candidates
            .find_map(|pair| pair.find_conflict(tolerance))
            .map_or(Relation::Unrelated, Relation::Conflict)
    }

    /// Whether both texts apply to the same case, given their headings and restricting clauses.
    fn has_same_scope(&self, other: &Statement) -> bool {
        let has_same_heading = match (self.heading.is_empty(), other.heading.is_empty()) {
            (false, true) => self.is_heading_implied_by(other),
            (true, false) => other.is_heading_implied_by(self),
            _ => self.heading.has_same_labels(&other.heading),
        };
        let are_both_adopted = ![self.stance, other.stance].contains(&Stance::Unadopted);
        has_same_heading
            && are_both_adopted
            && !self.has_extra_restriction(other)
            && !other.has_extra_restriction(self)
    }

    /// Whether this text's heading can be left out when it is compared with `other`, which has none.
    fn is_heading_implied_by(&self, other: &Statement) -> bool {
        let is_mentioned = |id: &u64| other.vocabulary.binary_search(id).is_ok();
        !(self.heading.is_key || self.heading.is_condition) || self.heading.term_ids.iter().all(is_mentioned)
    }

    /// Whether a later clause limits the text to a case that `other` does not name: "This is only so in Docker."
    fn has_extra_restriction(&self, other: &Statement) -> bool {
        let limiting = self.claims.iter().skip(1).filter(|claim| claim.is_restriction());
        limiting.flat_map(|claim| &claim.terms).any(|term| !other.contains_term(term))
    }

    /// Whether `corrections` is all that this text states, besides their reasons and what `older` says too. Any other
    /// clause might limit them.
    fn is_unqualified(&self, older: &Statement, corrections: &[&ClaimAlignment]) -> bool {
        let is_harmless = |claim: &Claim| {
            let continues = |pair: &&&ClaimAlignment| pair.new.sentence_index == claim.sentence_index;
            corrections.iter().any(|pair| std::ptr::eq(pair.new, claim))
                || older.claims.iter().any(|old| ClaimAlignment::new(old, claim).is_restatement())
                || corrections.iter().filter(continues).any(|pair| {
                    claim.is_reason
                        || (pair.only_new.iter().all(|term| term.entry.is_property) && claim.is_value_only())
                })
        };
        self.is_complete
            && self.stance == Stance::Asserted
            && !corrections.is_empty()
            && self.claims.iter().all(is_harmless)
    }

    /// Whether both texts record a decision on the same task, with different approaches.
    fn is_decision_reversal(&self, older: &Statement, evidence: Evidence) -> bool {
        let is_decision =
            |text: &Statement| text.claims.iter().any(|claim| claim.is_reason || claim.is_retraction);
        let (Some(old), Some(new)) = (older.claims.first(), self.claims.first()) else { return false };
        (evidence.has_shared_file || (is_decision(self) && is_decision(older)))
            && has_different_approach(old, new)
    }

    /// Aligns `old` with the claims of this text that share the most terms with it.
    fn align_counterparts<'c>(&'c self, old: &'c Claim) -> Vec<ClaimAlignment<'c>> {
        const MAX_COUNTERPART_COUNT: usize = 3;
        let count_shared_bits = |new: &Claim| (old.signature & new.signature).count_ones();
        let mut claims: Vec<&Claim> = self.claims.iter().filter(|new| count_shared_bits(new) > 0).collect();
        claims.sort_by_key(|new| std::cmp::Reverse(count_shared_bits(new)));
        claims.into_iter().take(MAX_COUNTERPART_COUNT).map(|new| ClaimAlignment::new(old, new)).collect()
    }

    /// Whether this text repeats `older` only to negate or restrict it: "X. That no longer holds."
    fn is_retraction_of(&self, older: &Statement) -> bool {
        let mut added = self.claims.iter().filter(|claim| {
            !claim.terms.iter().all(|term| older.contains_term(term) || !term.is_significant())
        });
        added.any(|claim| !claim.is_reason && (claim.is_negated || claim.is_retraction || claim.is_hedged()))
    }

    /// Whether the text around the claims of `pair` indicates the same subject. Notes on different functions
    /// can contain the same sentence with different numbers, and both be correct.
    fn has_same_context(&self, older: &Statement, pair: &ClaimAlignment) -> bool {
        let (old, new) = (pair.old, pair.new);
        let has_single_claim = older.claims.len() == 1 || self.claims.len() == 1;
        let are_both_first = std::ptr::eq(old, &older.claims[0]) && std::ptr::eq(new, &self.claims[0]);
        let is_underspecified = old.is_dependent || new.is_dependent || pair.shared.len() < 2;
        let (old_inside, old_outside) = older.find_unshared_code(old, self);
        let (new_inside, new_outside) = self.find_unshared_code(new, older);
        let differs_once = pair.only_old.len() <= 1 && pair.only_new.len() <= 1 && !is_underspecified;
        // "parse_row is the entry point" is about whatever the rest of its note is about.
        let are_local_titles = old_inside && new_inside && new.is_equation && !has_single_claim;
        let names_other_code = match (old_outside, new_outside) {
            (true, true) => true,
            (true, false) => new_inside && !differs_once,
            (false, true) => old_inside && !differs_once,
            (false, false) => false,
        };
        let is_boilerplate = self.is_secondary_claim(new)
            && older.is_secondary_claim(old)
            && !self.has_similar_first_claim(older);
        !are_local_titles
            && !names_other_code
            && !is_boilerplate
            && (are_both_first || !is_underspecified || self.compute_overlap(older) >= 0.6)
            && (are_both_first || pair.only_old.len() + pair.only_new.len() <= pair.shared.len())
    }

    /// Whether this text has more than two claims and `claim` is not the first.
    fn is_secondary_claim(&self, claim: &Claim) -> bool {
        self.claims.len() > 2 && !std::ptr::eq(&self.claims[0], claim)
    }

    /// Whether the first claims share a subject. Reports of different bugs can have identical boilerplate.
    fn has_similar_first_claim(&self, other: &Statement) -> bool {
        let (Some(own), Some(others)) = (self.claims.first(), other.claims.first()) else { return false };
        let size = |claim: &Claim| claim.terms.iter().filter(|term| term.is_significant()).count();
        let shared =
            own.terms.iter().filter(|term| term.is_significant() && others.find_term(term).is_some()).count();
        2 * shared >= size(own).max(size(others))
    }

    /// Returns whether this text has code terms that `other` lacks, as `(inside claim, outside claim)`.
    fn find_unshared_code(&self, claim: &Claim, other: &Statement) -> (bool, bool) {
        let has_unshared_code = |claim: &Claim| {
            claim.terms.iter().any(|term| term.shape == TokenShape::Code && !other.contains_term(term))
        };
        (
            has_unshared_code(claim),
            self.claims.iter().any(|own| !std::ptr::eq(own, claim) && has_unshared_code(own)),
        )
    }

    fn contains_term(&self, term: &Term) -> bool {
        self.vocabulary.binary_search(&term.entry.id).is_ok()
    }

    /// Returns the fraction of the smaller vocabulary that both texts share.
    fn compute_overlap(&self, other: &Statement) -> f32 {
        let shared = self.vocabulary.iter().filter(|id| other.vocabulary.binary_search(id).is_ok()).count();
        shared as f32 / self.vocabulary.len().min(other.vocabulary.len()).max(1) as f32
    }
}
