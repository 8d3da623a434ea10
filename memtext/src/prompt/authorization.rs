//! Checks that a rule matches the user's request, so that an unrelated request cannot authorize it.

use std::sync::LazyLock;

use super::authorship::list_typed_sentences;
use super::request::{REVOCATION_PHRASES, is_persistent_request};
use crate::phrase_match::{NormalizedText, PhraseSet, contains_word};
use crate::sentences::split_sentences;
use crate::terms::{TermClass, visit_terms};

const NEGATION_PHRASES: PhraseSet = PhraseSet(
    "never|dont|not|no|stop|avoid|quit|without|instead|rather|over|nicht|nie|niemals|kein*|nunca|jamais|не|никогда|\
    不要|别|禁止|不能|ないで",
);
/// Words that occur in requests and rules on any topic, and are ignored when comparing them.
const GENERIC_WORDS: &str = "always never remember rule forget drop stop avoid please now going forward future use make prefer \
    want user instead ever dont time every whenever told keep mind new standing add save ok okay rather";

/// Whether `prompt` contains a persistent request for `rule`: most terms of `rule` occur in the request, with
/// the same polarity unless the request revokes the rule.
pub fn is_rule_requested(prompt: &str, rule: &str) -> bool {
    let typed = list_typed_sentences(prompt);
    (0..typed.len()).filter(|&index| is_persistent_request(typed[index])).any(|index| {
        // "Make that a rule" and "Remember this:" refer to the previous or next sentence.
        let is_reference = list_topic_terms(typed[index]).len() < 2;
        let radius = usize::from(is_reference);
        let drops_rule = NormalizedText::new(typed[index]).matches_any(&REVOCATION_PHRASES);
        let nearby = &typed[index.saturating_sub(radius)..typed.len().min(index + radius + 1)];
        nearby.iter().any(|request| {
            if drops_rule { is_rule_referenced(request, rule) } else { is_rule_authorized(request, rule) }
        })
    })
}

/// Returns the search terms of `text`, except generic ones.
fn list_topic_terms(text: &str) -> Vec<String> {
    static GENERIC_TERMS: LazyLock<Vec<String>> = LazyLock::new(|| list_whole_terms(GENERIC_WORDS));
    list_whole_terms(text).into_iter().filter(|term| !GENERIC_TERMS.contains(term)).collect()
}

/// Returns the sorted, deduplicated terms of `text`, without the parts of compounds.
fn list_whole_terms(text: &str) -> Vec<String> {
    let mut collected = Vec::new();
    visit_terms(text, |term, class| {
        if class != TermClass::Part {
            collected.push(term.to_owned());
        }
    });
    collected.sort_unstable();
    collected.dedup();
    collected
}

fn count_shared_terms(a: &[String], b: &[String]) -> usize {
    a.iter().filter(|term| b.binary_search(term).is_ok()).count()
}

/// Whether the revocation `request` refers to `rule`.
fn is_rule_referenced(request: &str, rule: &str) -> bool {
    let (request_terms, rule_terms) = (list_topic_terms(request), list_topic_terms(rule));
    let shared_count = count_shared_terms(&request_terms, &rule_terms);
    shared_count > 0 && 2 * shared_count >= request_terms.len().min(rule_terms.len())
}

/// Whether each sentence of `rule` consists mostly of terms of `request`, so that it adds no instructions.
fn is_rule_authorized(request: &str, rule: &str) -> bool {
    let request_terms = list_topic_terms(request);
    let is_requested = |sentence: &str| {
        let rule_terms = list_topic_terms(sentence);
        let shared_count = count_shared_terms(&request_terms, &rule_terms);
        shared_count > 0
            && rule_terms.len() - shared_count <= shared_count.min(3) + 1
            && (shared_count > 1 || request_terms.len() == 1 || rule_terms.len() == 1)
    };
    let ((requested, rejected), (required, prohibited)) =
        (split_terms_by_polarity(request), split_terms_by_polarity(rule));
    let reverses = |rule_side: &[String], opposite_side: &[String], same_side: &[String]| {
        rule_side.iter().any(|term| opposite_side.contains(term) && !same_side.contains(term))
    };
    split_sentences(rule).next().is_some()
        && split_sentences(rule).all(is_requested)
        && !reverses(&required, &rejected, &requested)
        && !(reverses(&prohibited, &requested, &rejected) && count_shared_terms(&required, &requested) == 0)
}

/// Returns the affirmed and the negated topic terms of `text`.
fn split_terms_by_polarity(text: &str) -> (Vec<String>, Vec<String>) {
    let normalized = NormalizedText::new(text);
    let (mut requested, mut rejected) = (String::new(), String::new());
    for clause in normalized.list_words().split(|word| *word == "^") {
        let negation_index = clause
            .iter()
            .position(|word| NormalizedText::new(word).matches_any(&NEGATION_PHRASES))
            .unwrap_or(clause.len());
        // A second negation cancels the first: "never commit without tests".
        let is_cancelled =
            clause.iter().skip(negation_index + 1).any(|word| contains_word("without unless", word));
        let (affirmed, denied) = clause.split_at(if is_cancelled { clause.len() } else { negation_index });
        requested.extend(affirmed.iter().flat_map(|word| [word, " "]));
        rejected.extend(denied.iter().flat_map(|word| [word, " "]));
    }
    (list_topic_terms(&requested), list_topic_terms(&rejected))
}
