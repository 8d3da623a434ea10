//! Groups a sentence's terms into claims, and gives each term a role.
//!
//! This is a shallow parser: function words delimit phrases, and a term has the role of its phrase.

use super::claim::{Claim, Role, Term};
use super::lexer::{Lexeme, TokenShape};
use super::lexicon::{FunctionWord, LexiconEntry, VerbClass};

/// Returns the claims of one sentence.
pub(super) fn parse_claims(lexemes: &[Lexeme]) -> Vec<Claim> {
    let (mut claims, mut start) = (Vec::new(), 0);
    for index in 1..=lexemes.len() {
        if index == lexemes.len() || is_clause_start(&lexemes[start..index], &lexemes[index..]) {
            claims.extend(
                Some(Parser::default().parse_claim(&lexemes[start..index]))
                    .filter(|claim| !claim.terms.is_empty()),
            );
            start = index;
        }
    }
    claims
}

fn get_function_word(lexeme: Option<&Lexeme>) -> Option<FunctionWord> {
    match lexeme? {
        Lexeme::Function(function, _) => Some(*function),
        _ => None,
    }
}

fn is_verb(lexeme: Option<&Lexeme>) -> bool {
    matches!(lexeme, Some(Lexeme::Term { entry, shape: TokenShape::Word, .. }) if entry.verb.is_some())
}

fn is_clause_start(before: &[Lexeme], rest: &[Lexeme]) -> bool {
    use FunctionWord::*;
    let is_fronted = matches!(get_function_word(before.first()), Some(Condition | Link(_) | InsteadOf));
    match (rest[0], get_function_word(rest.get(1))) {
        (Lexeme::Function(Because | But, _), _) => true,
        (Lexeme::Comma | Lexeme::Function(And, _), Some(Pronoun | Speaker)) => !is_fronted,
        (Lexeme::Comma | Lexeme::Function(And, _), Some(Not)) => !is_fronted && is_verb(rest.get(2)),
        (Lexeme::Comma, None) => !is_fronted && is_verb(rest.get(1)) && before.len() > 2,
        _ => false,
    }
}

#[derive(Default)]
struct Parser {
    claim: Claim,
    role: Role,
    phrase_index: usize,
    has_verb: bool,
    /// Set after "moved" or "replaced", which changes the meaning of later prepositions.
    change: Option<FunctionWord>,
    /// The role of the main clause, if "before" or "after" orders it relative to another.
    order: Option<Role>,
}

impl Parser {
    fn parse_claim(mut self, lexemes: &[Lexeme]) -> Claim {
        for (index, lexeme) in lexemes.iter().enumerate() {
            let (previous, rest) = (lexemes[..index].last(), &lexemes[index + 1..]);
            match *lexeme {
                Lexeme::Term { entry, shape, is_inflected } => {
                    self.handle_term(entry, shape, is_inflected, previous, rest)
                }
                Lexeme::Function(word, id) => self.handle_function_word(word, id, previous, rest),
                Lexeme::Comma if self.has_verb => self.start_phrase(Role::Object),
                Lexeme::Comma => self.start_phrase(Role::Subject),
            }
        }
        let has_agent = self.claim.is_passive && self.claim.terms.iter().any(|term| term.role == Role::By);
        for term in &mut self.claim.terms {
            term.role = match (term.role, self.order) {
                (Role::Subject, _) if has_agent => Role::Object,
                (Role::By, _) if has_agent => Role::Subject,
                (Role::Object, Some(order)) => order,
                (role, _) => role,
            };
        }
        self.claim
    }

    fn start_phrase(&mut self, role: Role) {
        self.role = role;
        self.phrase_index += 1;
    }

    fn push_term(&mut self, entry: LexiconEntry, shape: TokenShape, role: Role) {
        self.claim.signature |= 1 << (entry.id % 127);
        self.claim.terms.push(Term {
            entry,
            shape,
            role,
            phrase_index: self.phrase_index,
            index: self.claim.terms.len(),
        });
    }

    fn reassign_roles(&mut self, predicate: impl Fn(&Term) -> bool, role: Role) {
        self.claim.terms.iter_mut().filter(|term| predicate(term)).for_each(|term| term.role = role);
    }

    fn handle_term(
        &mut self,
        entry: LexiconEntry,
        shape: TokenShape,
        is_inflected: bool,
        previous: Option<&Lexeme>,
        rest: &[Lexeme],
    ) {
        if entry.verb.is_some()
            && shape == TokenShape::Word
            && self.is_verb_expected(is_inflected, previous, rest)
        {
            self.claim.is_passive = self.role == Role::Complement && is_inflected;
            self.has_verb = true;
            self.push_term(entry, shape, Role::Verb);
            self.start_phrase(Role::Object);
        } else {
            self.push_term(entry, shape, self.role);
        }
    }

    /// Many verbs are nouns too, as in "The build is slow" and "Test files live in spec/".
    fn is_verb_expected(&self, is_inflected: bool, previous: Option<&Lexeme>, rest: &[Lexeme]) -> bool {
        use FunctionWord::*;
        let (run, after) =
            rest.split_at(rest.iter().take_while(|next| matches!(next, Lexeme::Term { .. })).count());
        let is_light = |next: &Lexeme| matches!(next, Lexeme::Term { entry, .. } if entry.verb == Some(VerbClass::Light));
        let verb_follows = matches!(get_function_word(after.first()), Some(Be | Modal | NoLonger | Changed))
            || run.iter().any(is_light)
            || (is_inflected && is_verb(rest.first()));
        let is_plural_subject =
            previous.is_none() && is_inflected && matches!(get_function_word(rest.first()), Some(Link(_)));
        match get_function_word(previous) {
            _ if self.has_verb => false,
            Some(Article | Definite | Link(_)) => false,
            Some(Be | Modal | Not | NoLonger | Speaker | Pronoun) => true,
            _ => self.role == Role::Complement || !(verb_follows || is_plural_subject),
        }
    }

    fn handle_function_word(
        &mut self,
        word: FunctionWord,
        id: u64,
        previous: Option<&Lexeme>,
        rest: &[Lexeme],
    ) {
        use FunctionWord::*;
        let as_term = LexiconEntry { id, ..LexiconEntry::default() };
        match word {
            Filler | And | But => {}
            Particle => self.push_term(as_term, TokenShape::Particle, self.role),
            Because => self.claim.is_reason = true,
            Pronoun => self.claim.is_dependent = true,
            // An article in mid-subject shows that the word before it was a verb.
            Article | Definite
                if self.role == Role::Subject && matches!(previous, Some(Lexeme::Term { .. })) =>
            {
                self.claim.terms.last_mut().into_iter().for_each(|term| term.role = Role::Verb);
                self.has_verb = true;
                self.start_phrase(Role::Object);
            }
            Definite => self.claim.is_equation |= get_function_word(previous) == Some(Be),
            Article => {}
            Be if self.role != Role::Condition => self.start_phrase(Role::Complement),
            Speaker | Modal if matches!(self.role, Role::Subject | Role::Of | Role::For) => {
                self.start_phrase(Role::Object)
            }
            Be | Speaker | Modal => {}
            Hedge | Question => {
                self.claim.is_question |= word == Question;
                self.push_term(as_term, TokenShape::Hedge, self.role);
            }
            Was if matches!(get_function_word(rest.first()), Some(Changed | Replaced)) => {}
            Was => {
                self.start_phrase(Role::Complement);
                self.push_term(as_term, TokenShape::Hedge, self.role);
            }
            Condition => {
                self.start_phrase(Role::Condition);
                self.push_term(as_term, TokenShape::Hedge, Role::Condition);
            }
            Not | NoLonger if self.role == Role::Condition => {
                self.push_term(as_term, TokenShape::Hedge, Role::Condition)
            }
            Not if self.is_contrast(previous, rest) => self.start_rejected_phrase(),
            Not | NoLonger => {
                // "Not … any more" is one negation, and after a rejected value it adds nothing.
                self.claim.is_negated |= self.role != Role::Rejected;
                self.claim.is_retraction |= word == NoLonger;
                if self.role == Role::Subject && !self.claim.terms.is_empty() {
                    self.start_phrase(Role::Object);
                }
            }
            InsteadOf => self.start_rejected_phrase(),
            InsteadOfThat => {
                let phrase_index = self.phrase_index;
                self.reassign_roles(|term| term.phrase_index == phrase_index, Role::Rejected);
                self.claim.is_retraction = true;
                self.start_phrase(Role::Complement);
            }
            Changed | Replaced => self.handle_change_verb(word, as_term, previous),
            Then => {
                self.reassign_roles(|term| matches!(term.role, Role::Object | Role::Subject), Role::Earlier);
                self.start_phrase(Role::Later);
            }
            Link(role) => self.handle_preposition(role),
        }
    }

    /// Whether a "not" sets a value against the one before it ("pnpm, not npm") rather than denying the claim.
    fn is_contrast(&self, previous: Option<&Lexeme>, rest: &[Lexeme]) -> bool {
        let Some(last) = self.claim.terms.last() else { return false };
        let follows_break =
            matches!(previous, Some(Lexeme::Comma)) || get_function_word(previous) == Some(FunctionWord::And);
        let follows_value =
            self.has_verb && last.phrase_index == self.phrase_index && (last.is_name() || last.is_quantity());
        let has_value = rest
            .iter()
            .any(|next| matches!(next, Lexeme::Term { shape, .. } if *shape != TokenShape::Particle));
        !self.claim.is_negated && has_value && !is_verb(rest.first()) && (follows_break || follows_value)
    }

    fn start_rejected_phrase(&mut self) {
        self.claim.is_retraction = true;
        self.start_phrase(Role::Rejected);
    }

    fn handle_change_verb(&mut self, word: FunctionWord, as_term: LexiconEntry, previous: Option<&Lexeme>) {
        self.has_verb = true;
        // "Files are moved from A to B" describes regular behavior, not a change.
        if get_function_word(previous) == Some(FunctionWord::Be) {
            self.push_term(as_term, TokenShape::Word, Role::Verb);
            return self.start_phrase(Role::Object);
        }
        self.change = Some(word);
        let is_passive = get_function_word(previous) == Some(FunctionWord::Was);
        let has_source = self.role == Role::From;
        if has_source || (word == FunctionWord::Replaced && is_passive) {
            let old = if has_source { Role::From } else { Role::Subject };
            self.reassign_roles(|term| term.role == old, Role::Rejected);
            self.claim.is_retraction = true;
            self.start_phrase(Role::To);
        } else if word == FunctionWord::Replaced {
            self.start_rejected_phrase();
        } else {
            self.start_phrase(Role::Object);
        }
    }

    fn handle_preposition(&mut self, role: Role) {
        let is_empty_rejection = self.role == Role::Rejected
            && self.claim.terms.last().is_none_or(|term| term.phrase_index != self.phrase_index);
        match role {
            // "…, not on Fridays" still rejects.
            _ if is_empty_rejection => {}
            _ if self.role == Role::Condition => {}
            Role::From if self.change.is_some() => self.start_rejected_phrase(),
            Role::With | Role::By if self.change == Some(FunctionWord::Replaced) => {
                self.start_phrase(Role::To)
            }
            Role::Of if self.role == Role::Subject => self.phrase_index += 1,
            Role::Earlier | Role::Later => {
                self.order = Some(if role == Role::Later { Role::Earlier } else { Role::Later });
                self.start_phrase(role);
            }
            _ => self.start_phrase(role),
        }
    }
}
