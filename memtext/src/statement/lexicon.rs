//! Looks up the grammatical function or the lexicon entry of a word.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::LazyLock;

use super::claim::Role;
use super::word_lists::*;

/// The class of a word that determines sentence structure.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum FunctionWord {
    Filler,
    /// The "up" of "sign up".
    Particle,
    Article,
    Definite,
    /// "We": a subject that is ignored in comparisons.
    Speaker,
    /// "It": a subject that refers to another clause.
    Pronoun,
    Be,
    Was,
    Modal,
    Not,
    NoLonger,
    /// Opens a phrase with this role.
    Link(Role),
    InsteadOf,
    /// Like [`FunctionWord::InsteadOf`], but follows the rejected phrase, as in Japanese.
    InsteadOfThat,
    Changed,
    Replaced,
    And,
    Then,
    Condition,
    Hedge,
    Question,
    Because,
    But,
}

/// The properties of a content word.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct LexiconEntry {
    /// Shared by a word's inflections, synonyms and opposites.
    pub id: u64,
    pub is_antonym: bool,
    pub verb: Option<VerbClass>,
    pub family: Option<usize>,
    pub is_property: bool,
    pub is_numbered: bool,
    pub number: Option<f64>,
    /// The hash of the word's first letters, which `generation` and `generated` share.
    pub prefix_hash: u64,
}

impl LexiconEntry {
    /// Whether it restricts its claim to one case, as "only" does.
    pub fn is_limiter(&self) -> bool {
        LIMITERS.split(' ').any(|word| hash_bytes(word.bytes()) == self.id)
    }

    /// Whether it names a deployment stage or an operating system, for which a setting often differs.
    pub fn is_environment(&self) -> bool {
        matches!(self.family, STAGES | OPERATING_SYSTEMS)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum VerbClass {
    Light,
    MultiValued,
    Exclusive,
    Other,
}

/// Indexes into [`FAMILIES`].
pub(super) const UNITS: Option<usize> = Some(0);
const STAGES: Option<usize> = Some(1);
const OPERATING_SYSTEMS: Option<usize> = Some(2);

type IdMap<T> = HashMap<u64, T, BuildHasherDefault<IdentityHasher>>;

/// Passes keys through unchanged, because they are already hashes and the key set is fixed.
#[derive(Default)]
struct IdentityHasher(u64);

impl Hasher for IdentityHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = hash_bytes(bytes.iter().copied());
    }

    fn write_u64(&mut self, id: u64) {
        self.0 = id;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

static FUNCTION_WORDS_BY_ID: LazyLock<IdMap<FunctionWord>> = LazyLock::new(|| {
    let entries = FUNCTION_WORDS
        .iter()
        .flat_map(|&(function, words)| words.split(' ').map(move |word| (word, function)));
    entries.map(|(phrase, function)| (hash_bytes(phrase.bytes()), function)).collect()
});

static ENTRIES_BY_ID: LazyLock<IdMap<LexiconEntry>> = LazyLock::new(|| {
    let mut entries: IdMap<LexiconEntry> = IdMap::with_capacity_and_hasher(800, Default::default());
    let mut update_entries = |words: &str, set: &dyn Fn(&mut LexiconEntry)| {
        for id in words.split(' ').map(compute_stem_id) {
            set(entries.entry(id).or_insert(LexiconEntry { id, ..LexiconEntry::default() }));
        }
    };
    for (verbs, verb) in [
        (OTHER_VERBS, VerbClass::Other),
        (MULTI_VALUED_VERBS, VerbClass::MultiValued),
        (EXCLUSIVE_VERBS, VerbClass::Exclusive),
        (LIGHT_VERBS, VerbClass::Light),
    ] {
        update_entries(verbs, &|entry| entry.verb = Some(verb));
    }
    update_entries(PROPERTY_NOUNS, &|entry| entry.is_property = true);
    update_entries(NUMBERED_NOUNS, &|entry| entry.is_numbered = true);
    for (family, members) in FAMILIES.iter().enumerate() {
        update_entries(members, &|entry| entry.family = Some(family));
    }
    for synonyms in SYNONYM_SETS {
        let first = synonyms.split(' ').next().unwrap_or(synonyms);
        let id = compute_stem_id(first);
        let entry =
            LexiconEntry { id, number: first.parse().ok(), ..entries.get(&id).copied().unwrap_or_default() };
        for (side, words) in synonyms.split(" / ").enumerate() {
            entries.extend(
                words
                    .split(' ')
                    .map(|word| (compute_stem_id(word), LexiconEntry { is_antonym: side == 1, ..entry })),
            );
        }
    }
    entries
});

/// Returns the word count and class of the longest function phrase at the start of the lowercase `words`.
pub(super) fn match_function_word<'w>(words: impl Iterator<Item = &'w str>) -> Option<(usize, FunctionWord)> {
    let prefixes = words.take(3).scan(None, |prefix_hash: &mut Option<u64>, word| {
        let start = prefix_hash.map_or(FNV_BASIS, |id| update_hash(id, b'+'));
        *prefix_hash = Some(word.bytes().fold(start, update_hash));
        *prefix_hash
    });
    (1..).zip(prefixes).filter_map(|(len, id)| Some((len, *FUNCTION_WORDS_BY_ID.get(&id)?))).last()
}

/// Returns the entry for the lowercase `word`, if the lexicon has one.
pub(super) fn find_entry(word: &str) -> Option<LexiconEntry> {
    ENTRIES_BY_ID.get(&compute_stem_id(word)).copied()
}

/// Returns an entry for any lowercase `word`. `unsafe` and `non-blocking` are antonyms of their stems.
pub(super) fn resolve_entry(word: &str) -> LexiconEntry {
    let negated = || {
        word.strip_prefix("non-")
            .or(word.strip_prefix("ir").filter(|stem| stem.starts_with('r')))
            .or(word.strip_prefix("un").filter(|stem| stem.len() > 3 && !stem.starts_with(['i', 'd'])))
    };
    find_entry(word).unwrap_or_else(|| match negated() {
        Some(stem) => {
            let plain = find_entry(stem)
                .unwrap_or(LexiconEntry { id: compute_stem_id(stem), ..LexiconEntry::default() });
            LexiconEntry { is_antonym: !plain.is_antonym, ..plain }
        }
        None => LexiconEntry { id: compute_stem_id(word), ..LexiconEntry::default() },
    })
}

/// Removes inflections only. The stemmer used for search would also make `production` and `product` one word.
fn compute_stem_id(word: &str) -> u64 {
    let strip = |word, ending| str::strip_suffix(word, ending).filter(|stem: &&str| stem.len() >= 3);
    let word = match word {
        "used" | "using" => "use",
        "goes" | "going" => "go",
        _ => word,
    };
    let singular =
        strip(word, "s").filter(|stem| !stem.ends_with(['s', 'u']) && word != "https").unwrap_or(word);
    let stem = ["ing", "ed", "e"].into_iter().find_map(|ending| strip(singular, ending)).unwrap_or(singular);
    match stem.as_bytes() {
        [start @ .., b'y'] if start.len() > 1 => hash_bytes(start.iter().copied().chain(*b"i")),
        [start @ .., a, b] if a == b && a.is_ascii_alphabetic() && start.len() > 1 => {
            hash_bytes(stem[..stem.len() - 1].bytes())
        }
        _ => hash_bytes(stem.bytes()),
    }
}

/// FNV-1a, so that words can be compared and looked up without being copied.
pub(super) fn hash_bytes(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(FNV_BASIS, update_hash)
}

const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;

fn update_hash(hash: u64, byte: u8) -> u64 {
    (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
}
