//! Distinguishes "the password is swordfish" from "the password is required".
//!
//! Any word can be a password, but the words that describe one form a small set.

use super::entropy::is_irregular;
use super::{get_head, get_tail};
use crate::phrase_match::contains_word;

const FUNCTION_WORDS: &str = "a an the this that these those it its is are was were be been being am has have had do \
    does did not no never always also only just still now then there here where when what which who whom why how if \
    and or but so as at by for from in into of on onto to with without within via per over under about after before \
    again too very can cannot could may might must shall should will would my your our their his her mine ours theirs \
    yours me you we they them him us i one all any some each both either neither other another same such whatever \
    something nothing anything everything elsewhere somewhere nowhere everywhere below above inside outside out up down \
    off back once twice already often sometimes today yesterday tomorrow soon later first last instead anyway etc yet";
const PREDICATES: &str = "wrong right correct incorrect valid invalid blank empty weak strong long short longer shorter \
    good bad fine ok okay safe unsafe secure insecure secret private public confidential mandatory necessary \
    unnecessary enough random unique different identical equal similar present absent plain plaintext cleartext clear \
    simple easy hard complex old stale fresh current temporary permanent static dynamic constant default standard local \
    global remote personal internal external numeric alphanumeric lowercase uppercase ascii unicode important critical \
    irrelevant redundant obsolete ready due gone lost known unknown shown hidden given taken chosen written forgotten \
    stolen broken kept sent set reset held put built left found seen sold told made done overwritten overridden \
    missing loading working failing pending leaking changing expiring rotating showing daily weekly monthly yearly live dead \
    free fake dummy real specific compliant dependent independent consistent sufficient insufficient correctly \
    sensitive insensitive active inactive effective visible invisible accessible tbd works fails expires matches \
    changes ask see use check contact enter type run try rotate change update remove keep need needs";
/// Nouns that follow "password" in a compound, or that name a substitute for one.
const NOUNS: &str = "password passwords passwd passphrase pass pwd pw secrets token tokens key keys credentials hash \
    salt auth login logins user users username email name value field fields input prompt flag option argument arg \
    parameter param variable var file files stdin manager policy rules length strength recovery protection \
    authentication validation confirmation verification rotation expiry storage support access form page screen \
    dialog box link flow grant mode entry vault keychain keyring bitwarden lastpass keepass config settings \
    environment number object char data example sso oauth mfa otp";
/// Words that may follow a complete statement of a password.
const CONTINUATIONS: &str =
    "and but with for on in at until since so because unless now today if when please - – — #";

pub(super) fn is_function_word(word: &str) -> bool {
    contains_word(FUNCTION_WORDS, &word.to_lowercase())
}

/// Whether `value` can be a password that consists of words, rather than a description of a password.
pub(super) fn is_word_password(value: &str) -> bool {
    const SUFFIXES: &str =
        "ed able less ally tly ely sly rly kly mly nly dly ully wise tion ful ous atic ical ible";
    if value.chars().count() < 4
        || !value.chars().all(|character| character.is_alphabetic() || "-_".contains(character))
    {
        return false;
    }
    let lowercase = value.to_lowercase();
    let is_description = |word: &str| {
        [FUNCTION_WORDS, PREDICATES, NOUNS].iter().any(|list| contains_word(list, word))
            || SUFFIXES.split(' ').any(|suffix| word.ends_with(suffix))
    };
    let parts: Vec<&str> = lowercase.split(['-', '_']).collect();
    let is_described = match parts[..] {
        [first, last] => is_description(last) || is_function_word(first) || first == "non",
        [.., last] => is_description(last),
        [] => true,
    };
    !value.starts_with(['-', '_']) && (is_irregular(value) || !is_described)
}

/// Whether the text `after` a value shows that the value is the whole complement of its clause.
pub(super) fn is_clause_end(after: &str) -> bool {
    let rest = get_head(after, 32).trim_start_matches([' ', '\t']);
    rest.is_empty()
        || rest.starts_with(|character: char| ".,;)(\"'`\r\n，。".contains(character))
        || rest.split_whitespace().next().is_some_and(|word| contains_word(CONTINUATIONS, word))
}

/// Whether the words `before` a label and the `link` from it to a value state what the password is.
pub(super) fn is_value_statement(before: &str, link: &str) -> bool {
    let clause = get_tail(before, 60).rsplit(['.', ',', ';', '\n']).next().unwrap_or_default().to_lowercase();
    let has_word = |text: &str, words: &str| text.split_whitespace().any(|word| contains_word(words, word));
    let assigns =
        || [&*clause, link].iter().any(|text| has_word(text, "set reset change changed updated rotated"));
    match link.split_whitespace().next_back() {
        None => matches!(clause.split_whitespace().next_back(), Some("with" | "using")),
        Some("to") => assigns(),
        Some(word) if word.ends_with([':', '：']) => !has_word(&clause, "forgot enter reset change"),
        Some(word) if word.ends_with(['=', '是', '为', 'は', '는']) => true,
        Some(word) => {
            contains_word("is was now still currently just", word)
                && !has_word(&clause, "if when whether unless")
        }
    }
}
