//! Secrets whose label has a syntax of its own: HTTP headers, configuration directives and short flags.

use std::ops::Range;

use super::labeled::parse_value;
use super::prose::is_word_password;
use super::value::{is_password_like, is_placeholder, is_random, is_reference, is_token_like};
use super::{Secret, get_head, get_tail};
use crate::phrase_match::contains_word;

/// Matches `Authorization: SCHEME value`, `Bearer value` and `Cookie: a=b; c=d`.
pub(super) fn match_header(name: &str, after: &str) -> Option<Secret> {
    let has_name = |names: &[&str]| names.iter().any(|known| name.eq_ignore_ascii_case(known));
    let is_cookie = has_name(&["cookie", "set-cookie"]);
    if !is_cookie && !has_name(&["authorization", "proxy-authorization", "bearer"]) {
        return None;
    }
    let rest = after.trim_start_matches(['"', '\'', '\\', ':', '=', ' ']);
    let is_header = after[..after.len() - rest.len()].contains([':', '=']);
    let scheme = rest.split_once(' ').filter(|(scheme, _)| {
        contains_word("bearer basic token bot apikey", &get_head(scheme, 8).to_ascii_lowercase())
    });
    let start = after.len() - scheme.map_or(rest, |(_, value)| value).len();
    let (mut span, _) = parse_value(after, start, false)?;
    let value = &after[span.clone()];
    if is_cookie {
        let is_pair = |span: &Range<usize>| after[span.clone()].contains('=');
        while let Some((next, _)) = after[span.end..]
            .starts_with("; ")
            .then(|| parse_value(after, span.end + 2, false))
            .flatten()
            .filter(|(next, _)| is_pair(next))
        {
            span.end = next.end;
        }
        let mut values = after[span.clone()].split("; ").filter_map(|pair| Some(pair.split_once('=')?.1));
        let has_secret =
            values.any(|value| (is_random(value) || is_password_like(value)) && !is_placeholder(value));
        return (is_header && has_secret).then_some(Secret { span, kind: "cookie" });
    }
    let is_encoded = is_header
        && scheme.is_some()
        && value.len() >= 8
        && value.chars().skip(1).any(|character| !character.is_lowercase());
    ((is_encoded || is_token_like(value)) && !is_reference(value)).then_some(Secret { span, kind: "token" })
}

/// A directive that takes a password after a space, and ends its line or code span: `requirepass PASSWORD`.
pub(super) fn find_directive_password(before: &str, name: &str, after: &str) -> Option<Secret> {
    const DIRECTIVES: &str = "requirepass masterauth rootpw bindpw auth_pass";
    let is_flag = name.starts_with("--");
    if !contains_word(DIRECTIVES, name.trim_prefix("--")) || !after.starts_with(' ') {
        return None;
    }
    let (span, quote) = parse_value(after, 1, false)?;
    let value = &after[span.clone()];
    let prefix = before.trim_end_matches([' ', '\t']);
    let is_whole_line = (prefix.is_empty() || prefix.ends_with(['\n', '`']))
        && after[span.end..].chars().next().is_none_or(|character| "\r\n`".contains(character));
    let is_value = is_whole_line
        || matches!(quote, Some('"' | '\''))
        || is_password_like(value)
        || (is_flag && is_word_password(value));
    (is_value && !is_reference(value)).then_some(Secret { span, kind: "password" })
}

/// Matches flags such as `-p`, which take a password only after specific commands.
pub(super) fn match_short_flag(before: &str, name: &str, after: &str) -> Option<Secret> {
    let commands: &[&str] = match name {
        "-u" | "--user" => &["curl "],
        "-a" => &["redis-cli "],
        "-p" if after.starts_with(' ') => &["sshpass ", " login ", "mongo"],
        "-p" => &["mysql", "mariadb"],
        _ => return None,
    };
    let recent = get_tail(before, 200);
    let command = recent.rsplit(['|', ';', '&', '`']).next().unwrap_or(recent);
    if !commands.iter().any(|known| command.contains(known)) {
        return None;
    }
    let (mut span, _) = parse_value(after, usize::from(after.starts_with(' ')), false)?;
    if matches!(name, "-u" | "--user") {
        span.start += after[span.clone()].find(':')? + 1;
    }
    (!is_reference(&after[span.clone()])).then_some(Secret { span, kind: "password" })
}
