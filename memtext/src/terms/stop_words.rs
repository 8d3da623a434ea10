//! Stop words, in lowercase and without accents.

/// Includes what is left of a contraction on either side of its apostrophe.
#[rustfmt::skip]
const ENGLISH: &[&str] = &[
    "a", "about", "again", "all", "also", "am", "an", "and", "any", "are", "aren", "arent", "as", "at",
    "be", "because", "been", "being", "both", "but", "by", "can", "cannot", "cant", "could", "couldn", "d",
    "did", "didn", "didnt", "do", "does", "doesn", "doesnt", "doing", "don", "dont", "each", "for", "from",
    "had", "has", "hasn", "have", "haven", "having", "he", "her", "here", "hers", "him", "his", "how", "i",
    "if", "im", "in", "into", "is", "isn", "isnt", "it", "its", "itself", "ive", "just", "ll", "m", "may",
    "me", "might", "must", "my", "no", "nor", "not", "of", "on", "or", "our", "ours", "re", "s", "shall",
    "she", "should", "shouldn", "so", "some", "such", "t", "than", "that", "thats", "the", "their",
    "theirs", "them", "then", "there", "these", "they", "this", "those", "to", "too", "us", "ve", "very",
    "was", "wasn", "we", "were", "weren", "what", "whats", "when", "where", "which", "while", "who", "whom",
    "whose", "why", "will", "with", "wont", "would", "wouldn", "you", "your", "yours",
];

/// German, Spanish, French, Portuguese and Russian.
#[rustfmt::skip]
const NON_ENGLISH: &[&str] = &[
    "aber", "al", "ao", "au", "auch", "auf", "aus", "aux", "avec", "bei", "beim", "bitte", "ce", "cette",
    "como", "con", "cual", "cuando", "da", "dans", "das", "dass", "de", "del", "dem", "den", "der", "des",
    "die", "donde", "du", "ein", "eine", "einem", "einen", "einer", "el", "elle", "em", "en", "es", "est",
    "esta", "este", "et", "fur", "ich", "il", "ist", "je", "kann", "la", "las", "le", "les", "lo", "los",
    "mit", "nach", "nao", "ne", "nicht", "noch", "nous", "oder", "para", "pas", "pero", "por", "porque",
    "pour", "pourquoi", "que", "qui", "se", "sich", "sie", "sind", "sont", "su", "sur", "uma", "un", "una",
    "und", "une", "vom", "von", "warum", "wenn", "werden", "wie", "wir", "wird", "y", "zu", "zum", "zur",
    "а", "без", "бы", "был", "в", "во", "вот", "все", "вы", "где", "да", "для", "до", "его", "если", "есть",
    "же", "за", "и", "из", "или", "их", "к", "как", "когда", "куда", "ли", "мне", "мой", "мы", "на", "надо",
    "не", "нет", "но", "ну", "о", "об", "он", "она", "они", "от", "по", "почему", "при", "с", "со", "так",
    "там", "то", "у", "уже", "что", "чтобы", "это", "этот", "я",
];

pub(super) fn is_stop_word(word: &str) -> bool {
    word.is_empty() || is_english_stop_word(word) || is_non_english_stop_word(word)
}

pub(super) fn is_english_stop_word(word: &str) -> bool {
    ENGLISH.binary_search(&word).is_ok()
}

pub(super) fn is_non_english_stop_word(word: &str) -> bool {
    NON_ENGLISH.binary_search(&word).is_ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists_are_sorted_for_binary_search() {
        assert!(super::ENGLISH.is_sorted() && super::NON_ENGLISH.is_sorted());
    }
}
