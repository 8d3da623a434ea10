//! Terms for scripts that put no space between words.
//!
//! Overlapping bigrams match any word of two or more characters without a dictionary.

use super::{Sink, TermClass};

/// Whether `character` is Chinese, Japanese, Korean, Thai, Lao, Burmese or Khmer. Korean has spaces, but
/// attaches particles to the word.
pub fn is_unspaced(character: char) -> bool {
    matches!(character,
        '\u{e00}'..='\u{eff}'
        | '\u{1000}'..='\u{109f}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{3005}'..='\u{3007}'
        | '\u{3041}'..='\u{30fa}'
        | '\u{30fc}'..='\u{30ff}')
        || is_single_character_word(character)
}

/// Ideographs and Hangul syllables, which someone may search for one at a time.
fn is_single_character_word(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Emits the bigrams and single-character words of `run`, a contiguous sequence of such characters.
pub(super) fn emit_bigrams(run: &str, sink: &mut Sink) {
    if run.chars().nth(1).is_none() {
        return (sink.emit)(run, TermClass::Cjk);
    }
    let mut chars = run.char_indices().peekable();
    while let Some((start, character)) = chars.next() {
        if let Some(&(next_start, next)) = chars.peek() {
            (sink.emit)(&run[start..next_start + next.len_utf8()], TermClass::Cjk);
        }
        if is_single_character_word(character) {
            (sink.emit)(&run[start..start + character.len_utf8()], TermClass::Part);
        }
    }
}
