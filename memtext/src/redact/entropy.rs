//! Distinguishes random strings from identifiers, and finds secrets without a label or a known prefix.

use super::value::has_digit;
use super::{Secret, get_head, get_tail, measure_prefix};
use crate::phrase_match::contains_word;

/// For each letter from `a` to `z`, the letters that commonly follow it inside an English word.
const COMMON_SUCCESSORS: &str = "bcdfgiklmnprstuvwxyz abeijlorsuy acehiklortuy adegilmorsuy abcdefgilmnpqrstuvwxy \
    aefilorstuy aeghilnorsu aeimortuy abcdefgklmnoprstvxz aeosu aeinsu adeilopstuvy abeilmopsu acdefgiklnopstuvy \
    abcdfgiklmnoprstuvwx adehiloprstuy lu acdegiklmnorstuvy acehikloppqstuwy acehilmoprstuy abcdefgilmnprst aeio \
    aehinors aceipt emnops aeio";
/// Shorter random strings are usually identifiers, and longer ones are usually data.
const UNLABELLED_LENGTHS: std::ops::RangeInclusive<usize> = 24..=64;
/// Words that describe a nearby random string as public.
const PUBLIC_DESCRIPTIONS: &str = "id ids uid guid uuid ksuid cid identifier hash hashes sha md digest checksum \
    integrity fingerprint commit revision etag nonce base encoded public pubkey publishable site sitekey address \
    cursor trace request document doc sheet spreadsheet folder file verification ssh sum build";

/// Whether `value` mixes letter cases and consists mostly of fragments that are not words.
pub(super) fn is_scrambled(value: &str) -> bool {
    has_few_words(value, 40)
}

/// A weaker form of [`is_scrambled`], for a value that a label already marks as a likely secret.
pub(super) fn is_irregular(value: &str) -> bool {
    has_few_words(value, if value.len() < 12 { 40 } else { 75 })
}

fn has_few_words(value: &str, limit_percent: usize) -> bool {
    let bytes = value.as_bytes();
    if bytes.len() < 8
        || !bytes.iter().any(u8::is_ascii_lowercase)
        || !bytes.iter().any(u8::is_ascii_uppercase)
    {
        return false;
    }
    let fragments = bytes.chunk_by(|left, right| left.is_ascii_alphabetic() && right.is_ascii_lowercase());
    let word_bytes: usize = fragments.filter(|fragment| is_word(fragment)).map(<[u8]>::len).sum();
    word_bytes * 100 < bytes.len() * limit_percent
}

fn is_word(fragment: &[u8]) -> bool {
    const ABBREVIATIONS: &str =
        "to of in is by on as at or id db io utf url sql xml html http ssl tls cfg ptr";
    let letters = fragment.to_ascii_lowercase();
    if ABBREVIATIONS.split(' ').any(|abbreviation| abbreviation.as_bytes() == letters) {
        return true;
    }
    let is_common = |pair: &&[u8]| {
        let successors = COMMON_SUCCESSORS.split(' ').nth(usize::from(pair[0] - b'a'));
        successors.is_some_and(|successors| successors.as_bytes().contains(&pair[1]))
    };
    letters.len() >= 3
        && letters.iter().any(|letter| b"aeiouy".contains(letter))
        && letters.windows(2).filter(|pair| !is_common(pair)).count() <= letters.len() / 6
}

/// A random string at `offset` that is not part of a path, a URL, a prefixed identifier or encoded data.
pub(super) fn find_unlabelled_secret(text: &str, offset: usize) -> Option<Secret> {
    let (before, rest) = text.split_at(offset);
    if before.ends_with(|character: char| "/+_-.\\%@#$:".contains(character)) {
        return None;
    }
    let length = measure_prefix(get_head(rest, UNLABELLED_LENGTHS.end() + 1), is_token_character);
    let (token, after) = rest.split_at(length);
    if !UNLABELLED_LENGTHS.contains(&length) || !is_generated_token(token) {
        return None;
    }
    let continues = after.starts_with(['=', '(', '@', '\\'])
        || after.strip_prefix(['.', ':']).is_some_and(|next| next.starts_with(char::is_alphanumeric));
    let context = get_tail(before, 80);
    let is_in_url = context.rsplit(char::is_whitespace).next().is_some_and(|word| word.contains(['/', '?']));
    let is_wrapped_data =
        [context.split_whitespace().next_back(), get_head(after, 80).split_whitespace().next()]
            .into_iter()
            .flatten()
            .any(|word| word.len() >= 60 && word.chars().all(is_token_character));
    (!continues && !is_in_url && !is_wrapped_data && !is_described_as_public(context, get_head(after, 32)))
        .then_some(Secret { span: offset..offset + length, kind: "secret" })
}

fn is_token_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+/_-".contains(character)
}

fn is_generated_token(token: &str) -> bool {
    let is_plain = |part: &str| part.len() >= 2 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    // `cus_…` and `sha256-…` name an object or a hash.
    let has_type_prefix = token.split_once(['_', '-']).is_some_and(|(prefix, _)| {
        is_plain(prefix.trim_end_matches(|character: char| character.is_ascii_digit()))
    });
    // Only an AWS secret key, of 40 characters, is unpadded standard base64.
    let is_path_or_data = token.contains(['+', '/']) && (token.len() != 40 || token.contains(['_', '-']));
    let is_content_id = token.len() == 46 && token.starts_with("Qm");
    let case_change_count = (token.as_bytes().windows(2))
        .filter(|pair| !pair[0].is_ascii_uppercase() && pair[1].is_ascii_uppercase())
        .count();
    !(has_type_prefix || is_path_or_data || is_content_id || token.contains("AAAA"))
        && token.matches(['_', '-', '/']).count() <= 3
        && token
            .trim_prefix("0x")
            .contains(|character: char| character.is_ascii_alphabetic() && !character.is_ascii_hexdigit())
        && case_change_count >= if has_digit(token) { 2 } else { 5 }
        && is_scrambled(token)
        && !is_base64_text(token)
}

/// The base64 encoding of ASCII text has a zero in the top bit of every decoded byte.
fn is_base64_text(token: &str) -> bool {
    const ALPHABET: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let top_bits = [0b10_0000, 0b00_1000, 0b00_0010, 0].into_iter().cycle();
    token
        .chars()
        .zip(top_bits)
        .all(|(character, top_bit)| ALPHABET.find(character).unwrap_or(62) & top_bit == 0)
}

fn is_described_as_public(before: &str, after: &str) -> bool {
    let is_separator = |character: char| !character.is_ascii_alphabetic();
    let preceding = before.rsplit(is_separator).filter(|word| !word.is_empty()).take(4);
    let following = after.lines().take(1).flat_map(|line| line.split(is_separator));
    preceding.chain(following.filter(|word| !word.is_empty()).take(4)).any(|word| {
        let last_fragment = &word[word.rfind(char::is_uppercase).unwrap_or(0)..];
        word.ends_with("ID")
            || [word, last_fragment]
                .iter()
                .any(|word| contains_word(PUBLIC_DESCRIPTIONS, &word.to_lowercase()))
    })
}
