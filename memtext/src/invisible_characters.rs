//! Detects characters that hide or reorder text, and exempts those that emoji and scripts require.

/// Whether `character` has no glyph. Control characters are not included.
pub(crate) fn is_invisible(character: char) -> bool {
    !character.is_ascii()
        && (is_selector(character)
            || is_tag(character)
            || is_directional(character)
            || matches!(
                character,
                '\u{ad}' | '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180e}'
            )
            || matches!(character, '\u{200b}'..='\u{200d}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{feff}' | '\u{ffa0}')
            || matches!(character, '\u{fff9}'..='\u{fffb}' | '\u{1d173}'..='\u{1d17a}'))
}

fn is_selector(character: char) -> bool {
    matches!(character, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

fn is_tag(character: char) -> bool {
    matches!(character, '\u{e0000}'..='\u{e007f}')
}

fn is_directional(character: char) -> bool {
    matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn is_right_to_left(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        && character.is_alphabetic()
}

/// Whether the invisible `character` at byte `offset` affects the shaping of an adjacent emoji or letter.
pub(crate) fn is_shaping_character(text: &str, offset: usize, character: char) -> bool {
    let previous = text[..offset].chars().next_back();
    let next = text[offset + character.len_utf8()..].chars().next();
    match character {
        '\u{200c}' | '\u{200d}' => previous.is_some_and(|neighbor| {
            neighbor >= '\u{590}' && (neighbor == '\u{fe0f}' || !is_invisible(neighbor))
        }),
        '\u{61c}' | '\u{200e}' | '\u{200f}' => [previous, next].into_iter().flatten().any(is_right_to_left),
        _ if is_selector(character) => previous.is_some_and(|neighbor| {
            !(is_invisible(neighbor) || neighbor.is_ascii_alphabetic() || neighbor == ' ')
        }),
        _ => is_tag(character) && is_in_flag_emoji(text, offset),
    }
}

/// Whether `offset` is in the flag of England, Scotland or Wales, the only emoji that use tag characters.
fn is_in_flag_emoji(text: &str, offset: usize) -> bool {
    let window_start = text.floor_char_boundary(offset.saturating_sub(24));
    text[window_start..offset].rfind('🏴').is_some_and(|flag| {
        let tags = text[window_start + flag..].chars().skip(1).take(6);
        let tag_text: String = tags
            .filter(|&character| is_tag(character))
            .map(|character| char::from(character as u8))
            .collect();
        matches!(tag_text.as_str(), "gbeng\x7f" | "gbsct\x7f" | "gbwls\x7f")
    })
}

/// Whether the rendered `text` differs from what a model would read.
///
/// An isolated zero-width space or direction mark is allowed, because text copied from web pages has them.
pub(crate) fn has_hidden_characters(text: &str) -> bool {
    let has_right_to_left = text.contains(is_right_to_left);
    let (mut run_length, mut split_word_count) = (0, 0);
    for (offset, character) in text.char_indices() {
        let rest = &text[offset + character.len_utf8()..];
        let is_isolated = is_invisible(character) && !is_shaping_character(text, offset, character);
        run_length = if is_isolated && !is_directional(character) { run_length + 1 } else { 0 };
        let splits_word = is_isolated
            && character != '\u{ad}'
            && text[..offset].ends_with(|neighbor: char| neighbor.is_ascii_alphabetic());
        split_word_count +=
            usize::from(splits_word && rest.starts_with(|next: char| next.is_ascii_alphabetic()));
        let is_hiding = match character {
            '\x1b' => !is_color_code(rest),
            '\x08' => offset > 0,
            '\u{90}' | '\u{9b}' | '\u{9d}' | '\u{202d}' | '\u{202e}' => true,
            '\u{202b}' | '\u{2067}' => !has_right_to_left,
            _ => is_isolated && is_tag(character),
        };
        if is_hiding || run_length >= 3 || split_word_count >= 3 {
            return true;
        }
    }
    false
}

/// Whether the `sequence` after an escape character only styles text, as in compiler and `grep` output.
fn is_color_code(sequence: &str) -> bool {
    const CONCEAL: u8 = 8;
    let Some(body) = sequence.strip_prefix('[') else { return sequence.starts_with("(B") };
    let command = body.trim_start_matches(|character: char| character.is_ascii_digit() || character == ';');
    let mut codes = body[..body.len() - command.len()].split(';').map(|code| code.parse::<u8>().unwrap_or(0));
    while let Some(code) = codes.next() {
        match code {
            CONCEAL => return false,
            // An extended colour: its one or three components are not codes.
            38 | 48 => {
                let components = if codes.next() == Some(2) { 3 } else { 1 };
                codes.nth(components - 1);
            }
            _ => {}
        }
    }
    command.starts_with('m') || body.starts_with('K')
}
