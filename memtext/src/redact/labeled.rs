//! Detects secrets by their label: a variable, a header, a flag or a few words of prose.
//!
//! The weaker the assignment syntax, the more the value itself must resemble a secret.

use std::ops::Range;

use super::entropy::is_irregular;
use super::prose::{is_clause_end, is_value_statement, is_word_password};
use super::syntaxes::{find_directive_password, match_header, match_short_flag};
use super::value::{
    contains_uuid, has_letter, is_constant, is_password_like, is_random, is_reference, is_token_like,
};
use super::{Secret, get_head, get_tail, is_base64_char, is_token_char, measure_prefix};
use crate::phrase_match::{contains_word, is_unspaced};

#[derive(Clone, Copy, PartialEq)]
enum Label {
    /// A user-chosen value, which can be any word.
    Password,
    /// Like a password, but often generated.
    Secret,
    /// A generated value. The label also has unrelated meanings.
    Token,
    /// Only sometimes a secret: `STRIPE_KEY`, `?sig=`.
    Ambiguous,
}

#[derive(Clone, Copy, PartialEq)]
enum AssignmentSyntax {
    /// `NAME=value`, `"name": "value"`, or a line of YAML: the value is data.
    Literal,
    /// `name = value` in code, `--name value`, or "the name is value": the value may be just another word.
    Loose,
    /// "name value", with nothing between them.
    Adjacent,
}

const NON_ENGLISH_PASSWORD_LABELS: &[&str] = &[
    "密码",
    "密碼",
    "口令",
    "密钥",
    "パスワード",
    "비밀번호",
    "пароль",
    "Пароль",
    "contraseña",
    "Contraseña",
    "mot de passe",
];
const MAX_LABEL_BYTES: usize = 64;
const MAX_VALUE_BYTES: usize = 8192;

pub(super) fn match_labeled_secret(text: &str, label_offset: usize) -> Option<Secret> {
    let (before, rest) = text.split_at(label_offset);
    let non_english_label = NON_ENGLISH_PASSWORD_LABELS.iter().find(|word| rest.starts_with(**word));
    let name = non_english_label
        .copied()
        .unwrap_or_else(|| &rest[..measure_prefix(get_head(rest, MAX_LABEL_BYTES), is_token_char)]);
    if name.is_empty() || before.ends_with(['_', '-']) {
        return None;
    }
    // `mysql -pSECRET` joins the value to its flag.
    let name = if name.starts_with("-p") { "-p" } else { name };
    let after = get_head(&rest[name.len()..], MAX_VALUE_BYTES);
    let Secret { span, kind } = match non_english_label {
        Some(_) => match_assignment(before, name, after, Label::Password),
        None => match_header(name, after)
            .or_else(|| match_short_flag(before, name, after))
            .or_else(|| find_directive_password(before, name, after))
            .or_else(|| match_assignment(before, name, after, classify_label(before, name)?)),
    }?;
    let offset = label_offset + name.len();
    Some(Secret { span: offset + span.start..offset + span.end, kind })
}

fn classify_label(before: &str, name: &str) -> Option<Label> {
    const IGNORED_SUFFIXES: &str = "prod production staging dev test live base value old new";
    const SECRET_KEY_QUALIFIERS: [&str; 12] = [
        "api",
        "secret",
        "private",
        "access",
        "auth",
        "signing",
        "encryption",
        "master",
        "license",
        "account",
        "app",
        "subscription",
    ];
    const PUBLIC_TOKENS: [&str; 7] = ["page", "next", "continuation", "cancellation", "design", "eos", "pad"];

    let lowercase = name.to_ascii_lowercase();
    let mut stem =
        lowercase.trim_end_matches(|character: char| character.is_ascii_digit() || character == '_');
    if let Some((start, _)) = stem.rsplit_once('_').filter(|(_, last)| contains_word(IGNORED_SUFFIXES, last))
    {
        stem = start;
    }
    let last_word = stem.rsplit(['_', '-']).next().unwrap_or(stem);
    let has_qualifier = |qualifier: &str, qualifiers: &[&str]| {
        let qualifier = if qualifier.is_empty() { get_tail(before, 16) } else { qualifier };
        let qualifier = qualifier.trim_end_matches(['_', '-', ' ', '.']).to_ascii_lowercase();
        qualifiers.iter().any(|known| qualifier.ends_with(known))
    };
    if ["password", "passwd", "passphrase", "passwort", "passcode"].iter().any(|word| stem.ends_with(word))
        || matches!(last_word, "pwd" | "pw" | "senha")
        || (last_word == "pass" && (is_constant(name) || stem != last_word))
        || (stem == "by" && has_qualifier("", &["identified"]))
    {
        Some(Label::Password)
    } else if stem.ends_with("secret") {
        Some(Label::Secret)
    } else if let Some(qualifier) = stem.strip_suffix("token") {
        (!has_qualifier(qualifier, &PUBLIC_TOKENS)).then_some(Label::Token)
    } else if let Some(qualifier) = stem.strip_suffix("key") {
        let is_public = has_qualifier(
            qualifier,
            &["public", "publishable", "cache", "idempotency", "primary", "partition"],
        );
        let is_ambiguous = !is_public && (is_constant(name) || before.ends_with(['?', '&']));
        has_qualifier(qualifier, &SECRET_KEY_QUALIFIERS)
            .then_some(Label::Token)
            .or(is_ambiguous.then_some(Label::Ambiguous))
    } else {
        // `sessionid` is a login cookie, whereas `sessionId` is a field that names a record.
        (contains_word("auth credential credentials pat pass sig signature", last_word)
            || name == "sessionid")
            .then_some(Label::Ambiguous)
    }
}

fn match_assignment(before: &str, name: &str, after: &str, label: Label) -> Option<Secret> {
    let (start, mut syntax) = parse_assignment(before, name, after)?;
    let (span, quote) = parse_value(after, start, before.ends_with(['?', '&', ';']))?;
    let value = &after[span.clone()];
    let is_quoted = matches!(quote, Some('"' | '\''));
    if is_quoted && (syntax == AssignmentSyntax::Loose || (is_constant(name) && label == Label::Password)) {
        syntax = AssignmentSyntax::Literal;
    }
    // In a shell, backticks enclose a command.
    if quote == Some('`') && after.starts_with("=`") && value.contains(' ') {
        return None;
    }
    let is_stated = || {
        let (link, following) = (&after[..start], &after[span.end..]);
        // `password: SecretString,` declares a type, and `password = entered;` reads a variable.
        let is_code = link.trim_end().ends_with([':', '='])
            && quote.is_none()
            && !is_irregular(value)
            && (following.starts_with([';', ')', '('])
                || value.chars().skip(1).any(|character| character.is_uppercase() || character == '_')
                || (following.starts_with(',') && get_tail(before, 80).contains(['{', '('])));
        let is_flag = name.starts_with("--") && link == " ";
        is_word_password(value)
            && !is_code
            && !is_reference(value)
            && (is_flag || (is_value_statement(before, link) && is_clause_end(following)))
    };
    classify_value(name, label, syntax, value, is_quoted)
        .or_else(|| {
            (label == Label::Password && syntax != AssignmentSyntax::Literal && is_stated())
                .then_some("password")
        })
        .map(|kind| Secret { span, kind })
}

/// The kind of secret that `value` is, if a record assigns it to `name`, such as `DB_PASSWORD` or `/prod/db/password`.
pub(super) fn classify_named_value(name: &str, value: &str) -> Option<&'static str> {
    let (before, name) = name.rsplit_once(['.', '/', ':', ' ']).unwrap_or(("", name));
    classify_value(name, classify_label(before, name)?, AssignmentSyntax::Literal, value, true)
}

/// Returns the kind of secret in a table cell, if any. `is_value_cell` means that the cell must be a value.
pub(super) fn classify_cell(title: &str, value: &str, is_value_cell: bool) -> Option<&'static str> {
    if title.len() > MAX_LABEL_BYTES
        || value.contains(|character: char| character.is_whitespace() || character == '[')
    {
        return None;
    }
    let title = title.split(" (").next()?.trim_end_matches(':');
    let (before, name) = title.rsplit_once(' ').unwrap_or(("", title));
    let label = if NON_ENGLISH_PASSWORD_LABELS.contains(&title) {
        Label::Password
    } else {
        classify_label(before, name)?
    };
    // A column of tokens or secrets may list their names, and "Reset password" may be a feature.
    let is_value_cell = is_value_cell
        && label == Label::Password
        && before.is_empty()
        && value.contains(char::is_alphanumeric);
    classify_value(
        name,
        label,
        if is_value_cell { AssignmentSyntax::Literal } else { AssignmentSyntax::Loose },
        value,
        false,
    )
}

fn classify_value(
    name: &str,
    label: Label,
    syntax: AssignmentSyntax,
    value: &str,
    is_quoted: bool,
) -> Option<&'static str> {
    // `password=password` passes a variable on.
    let is_variable = !is_quoted
        && !is_constant(name)
        && value.chars().all(|character| character.is_ascii_alphabetic() || character == '_')
        && self::classify_label("", value).is_some_and(|of_value| of_value == label);
    // So do `args.password2` and `access_token_v2`.
    let is_compound_variable = !is_quoted
        && !is_constant(name)
        && value.contains(['.', '_'])
        && value.matches(|character: char| character.is_ascii_digit()).count() == 1
        && value.chars().all(|character| {
            character.is_ascii_lowercase() || character.is_ascii_digit() || "._".contains(character)
        })
        && value.split(['.', '_']).any(|part| self::classify_label("", part) == Some(label));
    let is_secret = match (label, syntax) {
        (Label::Password, AssignmentSyntax::Literal) => value.len() >= 3,
        (Label::Secret, AssignmentSyntax::Literal) => value.len() >= 4,
        (Label::Token, AssignmentSyntax::Literal) => {
            let is_setting = is_constant(name) || name.len() > "token".len();
            !value.contains(' ')
                && (is_random(value) || is_password_like(value) || (is_setting && value.len() >= 8))
                && (has_letter(value) || value.len() >= 12)
        }
        (Label::Password | Label::Secret, AssignmentSyntax::Loose) => {
            is_password_like(value) || is_token_like(value) || is_irregular(value)
        }
        (Label::Password, AssignmentSyntax::Adjacent) => {
            (is_password_like(value) || is_irregular(value))
                && has_letter(value)
                && !value.contains(['_', '.', '=', '-'])
        }
        (Label::Ambiguous, AssignmentSyntax::Adjacent) => false,
        (_, AssignmentSyntax::Adjacent) => value.len() >= 20 && is_token_like(value),
        (Label::Ambiguous, _) => {
            is_token_like(value)
                && !contains_uuid(value)
                && value.chars().all(|character| is_base64_char(character) || "_-.%:".contains(character))
        }
        (Label::Token, AssignmentSyntax::Loose) => is_token_like(value),
    };
    let kind = match label {
        Label::Password => "password",
        Label::Token => "token",
        Label::Secret | Label::Ambiguous => "secret",
    };
    (is_secret && !is_variable && !is_compound_variable && !is_reference(value)).then_some(kind)
}

/// Returns the offset of the value in `after`, and the syntax that assigns it to `name`.
fn parse_assignment(before: &str, name: &str, after: &str) -> Option<(usize, AssignmentSyntax)> {
    const ASSIGNMENT_OPERATORS: [&str; 11] = [":=", "=>", "=", ":", "：", "是", "为", "は", "는", "—", "->"];
    let closed = after.trim_start_matches(['"', '\'', '\\', ']', '`', '*']);
    let spaced = closed.trim_start_matches([' ', '\t']);
    let start_of = |value: &str| after.len() - value.trim_start_matches([' ', '\t']).len();

    if let Some(value) = after.strip_prefix('>').filter(|_| before.ends_with('<')) {
        return get_head(value, 256).contains("</").then_some((1, AssignmentSyntax::Literal));
    }
    if let Some(value) = ASSIGNMENT_OPERATORS.iter().find_map(|operator| spaced.strip_prefix(operator)) {
        let is_tight = closed.starts_with('=') && !value.starts_with(' ');
        let line = get_head(value, 256).lines().next().unwrap_or_default().trim();
        let indent = before.trim_end_matches([' ', '\t', '-']);
        let starts_line = indent.is_empty() || indent.ends_with(['\n', '.']);
        let is_config_line =
            (starts_line || is_constant(name)) && !line.contains([' ', ',', ';']) && !line.ends_with('.');
        let syntax =
            if is_tight || is_config_line { AssignmentSyntax::Literal } else { AssignmentSyntax::Loose };
        let value = value.trim_prefix("** ");
        return (!value.starts_with([':', '='])).then(|| (start_of(value), syntax));
    }
    if spaced.len() == closed.len() {
        return None;
    }
    let linked = skip_linking_words(spaced).map(|value| (start_of(value), AssignmentSyntax::Loose));
    linked.or(Some((
        start_of(spaced),
        if name.starts_with("--") { AssignmentSyntax::Loose } else { AssignmentSyntax::Adjacent },
    )))
}

/// Returns the rest of `text` after "is", "was changed to", "for the staging database is" or similar.
fn skip_linking_words(text: &str) -> Option<&str> {
    const LINKING_WORDS: &str =
        "is was to now set been has changed reset still currently just ist lautet es est é это";
    let qualified = ["for ", "of ", "on ", "to the ", "für ", "de ", "от ", "для "]
        .iter()
        .any(|word| text.starts_with(word));
    let (mut offset, mut linked) = (0, false);
    for piece in get_head(text, 128).split_inclusive(' ') {
        let word = piece.trim_end();
        if word.ends_with(':') && (qualified || contains_word(LINKING_WORDS, word.trim_end_matches(':'))) {
            return Some(&text[offset + piece.len()..]);
        } else if contains_word(LINKING_WORDS, word) && !(qualified && offset == 0) {
            linked = true;
        } else if linked || !qualified || word.ends_with(['.', ',', ';']) {
            break;
        }
        offset += piece.len();
    }
    linked.then(|| &text[offset..])
}

/// Returns the byte range of the value at offset `start`, and its quotation mark if it has one.
pub(super) fn parse_value(text: &str, start: usize, in_query: bool) -> Option<(Range<usize>, Option<char>)> {
    let rest = &text[start..];
    let opening = ["\\\"", "\"", "'", "`"].into_iter().find(|quote_mark| rest.starts_with(quote_mark));
    let start = start + opening.map_or(0, str::len);
    let rest = &text[start..];
    if let Some(quote_mark) = opening {
        let mut ends =
            rest.match_indices(quote_mark).map(|(end, _)| end).filter(|&end| !rest[..end].ends_with('\\'));
        if let Some(end) = ends.next().filter(|&end| !rest[..end].contains('\n')) {
            return (end > 0 && !rest.starts_with(' '))
                .then(|| (start..start + end, quote_mark.chars().next_back()));
        }
    }
    let ends_value = |character: char| {
        character.is_whitespace()
            || is_unspaced(character)
            || "\"'`，。".contains(character)
            || (in_query && "&;".contains(character))
    };
    let word = &rest[..measure_prefix(rest, |character| !ends_value(character))];
    let word = ["\\n", "</"].iter().fold(word, |word, end| word.split(end).next().unwrap_or(word));
    let word = if word.ends_with("...") {
        word
    } else {
        word.trim_end_matches(['.', ',', ';', ':', ')', '}', '?', '\\'])
    };
    (!word.is_empty()).then_some((start..start + word.len(), None))
}
