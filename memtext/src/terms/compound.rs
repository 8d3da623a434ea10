//! Splits a compound token, and emits each component that a query might contain.
//!
//! A path (`src/db/userStore.test.ts`) consists of segments, a segment of dot-separated names, and a name
//! (`userStore`) of words.

use super::{Sink, TermClass};

/// Maximum number of path suffixes (`db/user.ts`, `src/db/user.ts`) to emit. Keeps the work linear.
const MAX_PATH_SUFFIXES: usize = 3;
/// A name that changes between letters and digits more often than this is a hash, with no useful parts.
const MAX_RUNS_IN_CODE: usize = 3;
const SLASHES: [char; 2] = ['/', '\\'];

/// Emits the terms of a run of letters, digits and joining punctuation.
pub(super) fn emit_compound_terms(token: &str, sink: &mut Sink) {
    if token.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()) && token.starts_with(char::is_alphabetic) {
        return sink.emit_word(token.chars(), TermClass::Word);
    }
    // `std::fs::read` and `db:reset` are single symbols, but `main.rs:14:5` is a path and a position.
    let bare = trim_punctuation(token);
    if bare.contains(':') && !bare.contains(['.', '/', '\\']) && bare.starts_with(char::is_alphabetic) {
        sink.emit_literal(bare);
    }
    for component in token.split(':') {
        emit_flag(component, sink);
        // Inside a token, `--` is a dash between two words.
        component.split("--").for_each(|component| emit_symbol_terms(component, sink));
    }
}

fn trim_punctuation(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_ascii_punctuation())
}

/// `-v` and `--force` are not the words `v` and `force`.
fn emit_flag(token: &str, sink: &mut Sink) {
    let name = token.trim_start_matches('-');
    if matches!(token.len() - name.len(), 1 | 2)
        && name.starts_with(|character: char| character.is_ascii_alphabetic())
    {
        sink.emit_literal(token.trim_end_matches(|character: char| character.is_ascii_punctuation()));
    }
}

/// `+` and `#` end a name in `C++` and `F#`, and separate words anywhere else.
fn emit_symbol_terms(token: &str, sink: &mut Sink) {
    let mut rest = token;
    while let Some(offset) = rest.find(['+', '#']) {
        let (before, symbols) = rest.split_at(offset);
        rest = symbols.trim_start_matches(['+', '#']);
        let symbols = &symbols[..symbols.len() - rest.len()];
        let name_start = before.trim_end_matches(|character: char| character.is_ascii_alphabetic()).len();
        let is_sharp = symbols == "#" && offset - name_start == 1 && !rest.starts_with(char::is_alphanumeric);
        if name_start < offset && (symbols == "++" || is_sharp) {
            emit_path_terms(&before[..name_start], sink);
            sink.emit_literal(&[&before[name_start..], symbols].concat());
        } else {
            emit_path_terms(before, sink);
        }
    }
    emit_path_terms(rest, sink);
}

fn emit_path_terms(token: &str, sink: &mut Sink) {
    let path = trim_punctuation(token);
    if !path.contains(SLASHES) {
        let is_dotfile = token.strip_prefix('.').is_some_and(|name| name.starts_with(char::is_alphabetic));
        return emit_segment_terms(path, if is_dotfile { TermClass::Exact } else { TermClass::Word }, sink);
    }
    sink.emit_literal(path);
    for (slash, _) in path.rmatch_indices(SLASHES).skip(1).take(MAX_PATH_SUFFIXES) {
        sink.emit_literal(&path[slash + 1..]);
    }
    for component in path.split(SLASHES) {
        emit_segment_terms(trim_punctuation(component), TermClass::Part, sink);
    }
}

/// `class` is the term class of a plain word in `segment`.
fn emit_segment_terms(segment: &str, class: TermClass, sink: &mut Sink) {
    if !segment.contains('.') {
        return emit_name_terms(segment, class, sink);
    }
    let version = segment.trim_prefix(['v', 'V']);
    if version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        sink.emit_literal(version);
        // `20.18` and `20` both find `20.18.1`.
        for (dot, _) in version.match_indices('.').take(2).filter(|&(dot, _)| dot > 0) {
            sink.emit_word(version[..dot].chars(), TermClass::Part);
        }
        return;
    }
    sink.emit_literal(segment);
    // The version in `openssl-3.0.2`.
    if let Some((_, tail)) = segment.rsplit_once('-')
        && tail.contains('.')
        && tail.starts_with(|character: char| character.is_ascii_digit())
    {
        sink.emit_literal(tail);
    }
    for component in segment.split('.') {
        emit_name_terms(trim_punctuation(component), TermClass::Part, sink);
    }
}

/// Emits `name` without its separators, so that `keep_alive`, `keepAlive`, `keep-alive` and `keepalive`
/// produce the same term, and then emits its words.
fn emit_name_terms(name: &str, class: TermClass, sink: &mut Sink) {
    if name.is_empty() {
        return;
    }
    if split_words(name).nth(1).is_none() {
        return emit_code_or_word(name, class, sink);
    }
    let is_prose = name.chars().skip(1).all(|character| character.is_lowercase() || character == '-')
        && name.matches('-').count() == 1;
    let (whole, part) = if is_prose { (class, class) } else { (TermClass::Exact, TermClass::Part) };
    if name.contains(char::is_alphabetic) {
        sink.emit_word(name.chars().filter(|character| !matches!(character, '_' | '-')), whole);
    } else {
        sink.emit_literal(name);
    }
    for word in split_words(name) {
        emit_code_or_word(word, part, sink);
    }
}

/// Letters mixed with digits (`E0502`, `argon2id`) make a code.
fn emit_code_or_word(word: &str, class: TermClass, sink: &mut Sink) {
    let runs = || word.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let run_count = runs().count();
    if run_count == 1 {
        return sink.emit_word(word.chars(), class);
    }
    sink.emit_literal(word);
    if run_count <= MAX_RUNS_IN_CODE {
        for run in runs().filter(|run| run.len() >= 3).filter_map(|run| str::from_utf8(run).ok()) {
            sink.emit_word(run.chars(), TermClass::Part);
        }
    }
}

/// Splits a name at `_`, at `-` and where its case changes.
fn split_words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['_', '-']).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let word;
            (word, rest) = rest.split_at(measure_first_word(rest));
            (!word.is_empty()).then_some(word)
        })
    })
}

/// Returns the length of `parse` in `parseUrl` and `HTTP` in `HTTPServer`, but all of `URLs` and `40P01`.
fn measure_first_word(name: &str) -> usize {
    let bytes = name.as_bytes();
    let is_lower = |offset: usize| bytes.get(offset).is_some_and(u8::is_ascii_lowercase);
    (1..bytes.len())
        .find(|&offset| {
            bytes[offset].is_ascii_uppercase()
                && (is_lower(offset - 1) || is_lower(offset + 1) && is_lower(offset + 2))
        })
        .unwrap_or(bytes.len())
}
