//! Detects requests that apply beyond the current task.

use super::authorship::list_typed_sentences;
use super::task_instruction::is_task_instruction;
use crate::phrase_match::{NormalizedText, PhraseSet, contains_word};
use crate::sentences::mask_quotations;

const MAX_REQUEST_BYTES: usize = 500;

const PERSISTENCE_PHRASES: PhraseSet = PhraseSet(
    "from now on|from here on|^ going forward|going forward ^|^ moving forward|henceforth|\
    ^ in future|^ in the future ^|in future sessions|for future reference|^ next time ^|^ remember that|^ remember this|\
    ^ remember ^|^ remember we|^ remember i|please remember|you remember that ^|and remember|^ keep in mind that|\
    ^ dont forget that|^ note to self|^ memorize|^ memorise|save this to memory|save that to memory|add that to memory|\
    that a rule|this a rule|it a rule|^ new rule|^ rule ^|^ as a rule|standing rule|standing order|^ stop doing|\
    ^ stop using|^ stop adding|^ stop asking|^ stop putting|^ stop writing|^ stop making|^ stop suggesting|please stop|\
    ^ dont ever|^ do not ever|ever again|dont do that again|dont do this again|i told you|ive told you|i keep telling|\
    how many times do i|how many times have i|^ every time you|^ whenever you|^ any time you|\
    ^ ab jetzt|^ ab sofort|von nun an|^ in zukunft|^ künftig|merk dir|merke dir|a partir de ahora|de ahora en adelante|\
    recuerda que|désormais|dorénavant|à partir de maintenant|souviens-toi|retiens que|a partir de agora|\
    de agora em diante|lembre-se|dora in poi|ricorda che|отныне|впредь|с этого момента|запомни|\
    从现在开始|从现在起|从今以后|以后都|以后不要|以后别|以后请|以后一律|今后|记住|永远不要|これからは|今後は|覚えておいて|次からは|앞으로는|기억해",
);
const PREFERENCE_PHRASES: PhraseSet = PhraseSet("^ i prefer|^ we prefer|my preference is");
pub(super) const REVOCATION_PHRASES: PhraseSet = PhraseSet(
    "forget that rule|forget the rule|forget this rule|forget my rule|drop that rule|drop the rule|\
    remove that rule|remove the rule about|delete that rule|delete the rule about|scrap that rule|scrap the rule|\
    rule no longer applies|rule doesnt apply anymore|^ forget what i said|^ forget that i|^ forget that we|\
    vergiss die regel|olvida la regla|oublie la règle|забудь правило|忘掉这条规则|删除这条规则|ルールを忘れて",
);
const TEMPORARY_PHRASES: PhraseSet = PhraseSet(
    "for now|this time|just this once|for today|for this task|for this pr|in this session|for the moment",
);
const UNIVERSAL_ADVERBS: &str =
    "always never immer niemals nie siempre nunca toujours jamais sempre всегда никогда";
/// Words that may precede an imperative "always" or "never" in its clause.
const IMPERATIVE_PREFIX_WORDS: &str = "please pls and but also so ok okay just we you i should must to want like id can could from now on \
    bitte verwende benutze nutze usa utilise nutilise ne use";
/// Words after "always" or "never" that make it descriptive: "never mind", "we never got the email".
const DESCRIPTIVE_WORDS: &str = "^ mind heard seen saw got had was were been said knew thought did made ran went found understood \
    get see forget have seem end the a an in on at true false null zero empty";
/// Returns the first sentence of `prompt` that states or revokes a persistent preference or correction.
///
/// Generated prompts, code blocks, quotations and lines that resemble logs or code are ignored.
///
/// ```
/// let prompt = "Thanks. From now on, run the linter first. Then fix the build.";
/// assert_eq!(memtext::find_persistent_request(prompt), Some("From now on, run the linter first."));
/// assert_eq!(memtext::find_persistent_request("The build always fails on Mondays."), None);
/// ```
pub fn find_persistent_request(prompt: &str) -> Option<&str> {
    list_typed_sentences(prompt).into_iter().find(|sentence| is_persistent_request(sentence))
}

pub(super) fn is_persistent_request(sentence: &str) -> bool {
    if sentence.len() > MAX_REQUEST_BYTES {
        return false;
    }
    let normalized = NormalizedText::new(&mask_quotations(sentence));
    let words = normalized.list_words();
    let is_question = sentence.ends_with(['?', '？'])
        && !matches!(words[..], [_, "can" | "could" | "will" | "would", "you", ..] | [_, "how", "many", ..]);
    let is_general_preference = || {
        (normalized.matches_any(&PREFERENCE_PHRASES) || has_universal_imperative(&words))
            && !is_task_instruction(&words)
    };
    !is_question
        && (normalized.matches_any(&PERSISTENCE_PHRASES)
            || normalized.matches_any(&REVOCATION_PHRASES)
            || is_general_preference())
        && !normalized.matches_any(&TEMPORARY_PHRASES)
}

/// Whether "always" or "never" starts an imperative, as opposed to "it always fails".
fn has_universal_imperative(words: &[&str]) -> bool {
    words.split(|word| *word == "^").any(|clause| {
        let rest =
            &clause[clause.iter().take_while(|word| contains_word(IMPERATIVE_PREFIX_WORDS, word)).count()..];
        let [adverb, verb, ..] = rest else { return false };
        let is_inflected = (verb.ends_with("ed") && !verb.ends_with("eed") && *verb != "embed")
            || (verb.ends_with('s') && !verb.ends_with("ss") && adverb.is_ascii() && *adverb != "nunca");
        contains_word(UNIVERSAL_ADVERBS, adverb) && !is_inflected && !contains_word(DESCRIPTIVE_WORDS, verb)
    })
}
