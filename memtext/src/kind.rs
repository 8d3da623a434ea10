//! Memory kinds, and a heuristic classifier for them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::phrase_match::{NormalizedText, PhraseSet, contains_word};
use crate::sentences::split_sentences;

/// The category of a memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A description of the current state.
    Fact,
    /// A choice that was made, usually with its reason.
    Decision,
    /// A user's or team's preferred way of working.
    Preference,
    /// The steps of a task.
    Procedure,
    /// Unexpected behavior, or a failure and its cause.
    Gotcha,
    /// An approach that was tried or considered, and rejected.
    Rejected,
    /// An unresolved question.
    Question,
    /// A requirement or a prohibition.
    Constraint,
    /// A change from an earlier state.
    Change,
}

impl Kind {
    /// Every kind, in the order of declaration.
    pub const ALL: [Kind; 9] = {
        use Kind::*;
        [Fact, Decision, Preference, Procedure, Gotcha, Rejected, Question, Constraint, Change]
    };

    /// The lower-case name used on the command line and in JSON.
    pub const fn as_str(self) -> &'static str {
        match self {
            Kind::Fact => "fact",
            Kind::Decision => "decision",
            Kind::Preference => "preference",
            Kind::Procedure => "procedure",
            Kind::Gotcha => "gotcha",
            Kind::Rejected => "rejected",
            Kind::Question => "question",
            Kind::Constraint => "constraint",
            Kind::Change => "change",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A name that is not one of [`Kind::ALL`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown kind {name:?}; use one of {}", Kind::ALL.map(Kind::as_str).join(", "))]
pub struct UnknownKind {
    /// The name that was given.
    pub name: String,
}

impl FromStr for Kind {
    type Err = UnknownKind;

    fn from_str(name: &str) -> Result<Self, UnknownKind> {
        let name = name.trim();
        Kind::ALL
            .into_iter()
            .find(|kind| kind.as_str().eq_ignore_ascii_case(name))
            .ok_or_else(|| UnknownKind { name: name.to_owned() })
    }
}

/// Phrases that indicate a kind, with their weights. On equal scores the earlier row wins.
const KIND_PHRASES: &[(Kind, usize, PhraseSet)] = &[
    (
        Kind::Question,
        5,
        PhraseSet(
            "open question|^ tbd|undecided|not yet decided|still unclear|^ unclear|not sure whether|\
        not sure if|need to find out|need to decide|havent decided|待定|未定",
        ),
    ),
    (
        Kind::Rejected,
        5,
        PhraseSet(
            "^ rejected|we rejected|rejected because|rejected for|rejected in favo*|\
        decided against|decided not to|ruled out|gave up on|dropped the plan|dropped the idea|we tried|\
        we abandoned|i abandoned|was abandoned|were abandoned|been abandoned|abandoned the|abandoned because|\
        ^ tried|i tried|^ considered|we considered|we evaluated|dead end|didnt work|did not work|not worth|\
        turned down|verworfen|descartamos|отказались|放弃|否决|却下",
        ),
    ),
    (
        Kind::Decision,
        4,
        PhraseSet(
            "decided|chose|chosen|we picked|agreed|settled on|went with|going with|opted|decision|\
        standardised on|standardized on|staying on|sticking with|we will use|signed off|entschieden|decidimos|\
        décidé|решили|决定|决策|決定|採用",
        ),
    ),
    (
        Kind::Preference,
        4,
        PhraseSet(
            "prefer|prefers|preference|i like|i dont like|i hate|i want|i dislike|user likes|\
        user wants|user dislikes|user hates|would rather|id rather|favourite|favorite|call me|bevorzug*|prefiero|\
        préfère|предпочита*|喜欢|偏好|好み",
        ),
    ),
    (
        Kind::Change,
        4,
        PhraseSet(
            "no longer|moved from|moved to|migrated|switched|renamed|replaced|upgraded|downgraded|\
        bumped|changed from|changed to|was removed|we removed|now uses|used to be|as of|\
        改为|改成|迁移到|変更した|移行した",
        ),
    ),
    (
        Kind::Gotcha,
        4,
        PhraseSet(
            "gotcha|careful|beware|watch out|pitfall|footgun|caveat|silently|flaky|flakes|workaround|\
        root cause|real cause|the cause|symptom|^ fixed|^ warning|achtung|cuidado|осторожно|注意|坑|てしまう",
        ),
    ),
    (
        Kind::Gotcha,
        2,
        PhraseSet(
            "fails|fail|breaks|broke|crash*|hangs|deadlock*|leaks|times out|error|bug|panics|\
        typeerror|or you get|otherwise|unless|doesnt work|wont work|out of memory|race|mismatch|否则|报错|失败",
        ),
    ),
    (
        Kind::Constraint,
        3,
        PhraseSet(
            "must|mustnt|^ never|^ always|^ dont|^ do not|^ avoid|may only|may not|forbidden|banned|\
        not allowed|is required|requirement|mandatory|has to|have to|should never|should not|at most|muss|niemals|\
        nunca|debe*|doit|нельзя|必须|不要|不能|禁止|必ず",
        ),
    ),
    (
        Kind::Procedure,
        3,
        PhraseSet("^ to|how to|^ steps|step 1|^ run|^ then|and then|runbook|checklist|^ first|步骤|手順"),
    ),
    (Kind::Procedure, 1, PhraseSet("run|^ after|^ before")),
    (Kind::Change, 2, PhraseSet("is now|are now")),
    // "Larger files are rejected" describes the program, and not an approach.
    (Kind::Fact, 4, PhraseSet("is rejected ^|are rejected ^")),
    (Kind::Rejected, 3, PhraseSet("rejected ^")),
    (Kind::Decision, 2, PhraseSet("we use|^ use|instead of|rather than|pinned")),
];

/// Later sentences add cost but little accuracy.
const MAX_SENTENCE_COUNT: usize = 6;

/// Classifies `text` by the phrases that it contains. Defaults to [`Kind::Fact`].
pub fn classify_kind(text: &str) -> Kind {
    if let Some(kind) = text.split_once(':').and_then(|(label, _)| label.parse().ok()) {
        return kind;
    }
    if text.trim_end().ends_with(['?', '？']) || split_sentences(text).map(has_question_order).eq([true]) {
        return Kind::Question;
    }
    let mut scores = [0; Kind::ALL.len()];
    for (index, sentence) in split_sentences(text).take(MAX_SENTENCE_COUNT).enumerate() {
        let normalized = NormalizedText::new(sentence);
        // The first sentence usually determines the kind, so it has a higher weight.
        let multiplier = if index == 0 { 3 } else { 2 };
        for (kind, weight, _) in KIND_PHRASES.iter().filter(|(.., phrases)| normalized.matches_any(phrases)) {
            scores[*kind as usize] += weight * multiplier;
        }
    }
    let score = |kind: &Kind| scores[*kind as usize];
    let best = KIND_PHRASES.iter().rev().map(|entry| entry.0).max_by_key(score);
    best.filter(|kind| score(kind) > 4).unwrap_or(Kind::Fact)
}

/// Whether `sentence` has the word order of an English question, as "Should we use Redis" has.
pub(crate) fn has_question_order(sentence: &str) -> bool {
    const AUXILIARIES: &str = "is are was were does did should shall can could would will";
    const PRONOUNS: &str = "we i you they";
    const SUBJECT_OPENERS: &str = "it the this these that our my there";
    let mut words = sentence.split_whitespace().skip_while(|word| !word.contains(char::is_alphabetic));
    let (Some(first), Some(second)) = (words.next(), words.next()) else { return false };
    let is_name = second.starts_with(char::is_uppercase) && second.contains(char::is_lowercase);
    let [first, second] = [first, second].map(str::to_ascii_lowercase);
    let is_question = match first.as_str() {
        // "Do the backup first" is an instruction.
        "do" | "have" => contains_word(PRONOUNS, &second),
        "whether" => true,
        "why" | "how" | "what" | "when" | "where" | "who" => {
            contains_word(AUXILIARIES, &second) || contains_word("do not if about", &second)
        }
        _ => {
            contains_word(AUXILIARIES, &first)
                && (is_name || contains_word(PRONOUNS, &second) || contains_word(SUBJECT_OPENERS, &second))
        }
    };
    // "Should the build fail, retry it" and "What is Redis: a cache" go on to a statement.
    is_question && !sentence.contains([',', ':', '\n'])
}
