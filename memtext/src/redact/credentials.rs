//! Detects passwords by their position after a user name: `.pgpass`, `.netrc` and "user / password".

use super::entropy::is_irregular;
use super::prose::{is_clause_end, is_function_word, is_word_password};
use super::value::{has_letter, is_password_like, is_reference};
use super::{Secret, get_head, get_tail, measure_prefix};
use crate::phrase_match::contains_word;

const MAX_FIELD_BYTES: usize = 256;
const USER_LABELS: &str = "login user username account";
const DEFAULT_USERS: &str = "admin administrator root guest postgres sa demo test";

pub(super) fn find_password(text: &str, offset: usize) -> Option<Secret> {
    let (before, rest) = text.split_at(offset);
    if !(before.is_empty()
        || before.ends_with(|character: char| character.is_whitespace() || "\"'`(".contains(character)))
    {
        return None;
    }
    let (before, word) = (get_tail(before, MAX_FIELD_BYTES), read_word(rest));
    let (start, password) = parse_pgpass(word)
        .or_else(|| parse_netrc(before, word, rest))
        .or_else(|| parse_user_and_password(before, word, rest))?;
    let span = offset + start..offset + start + password.len();
    (!password.is_empty() && !is_reference(password)).then_some(Secret { span, kind: "password" })
}

fn read_word(text: &str) -> &str {
    let length = measure_prefix(get_head(text, MAX_FIELD_BYTES), |character| {
        !character.is_whitespace() && !"\"'`".contains(character)
    });
    text[..length].trim_end_matches(['.', ',', ';', ')'])
}

/// `host:port:database:user:password`. Each parser returns the password and its offset.
fn parse_pgpass(word: &str) -> Option<(usize, &str)> {
    let mut fields = word.splitn(5, ':');
    let [host, port, database, user, password] = std::array::from_fn(|_| fields.next().unwrap_or_default());
    let is_name = |field: &str| {
        field == "*" || field.starts_with(|character: char| character.is_alphabetic() || character == '_')
    };
    let is_port = port == "*" || (port.len() >= 4 && port.parse::<u16>().is_ok());
    (is_port
        && !host.is_empty()
        && is_name(database)
        && is_name(user)
        && password != "password"
        && !word.chars().all(|character| character.is_ascii_hexdigit() || ":/".contains(character)))
    .then_some((word.len() - password.len(), password))
}

/// `machine HOST login USER password PASSWORD`, and the same without a host in prose.
fn parse_netrc<'t>(before: &str, word: &str, rest: &'t str) -> Option<(usize, &'t str)> {
    let value = rest[word.len()..]
        .strip_prefix(char::is_whitespace)
        .filter(|_| word.eq_ignore_ascii_case("password"))?;
    let value = value.trim_start().trim_prefix('"');
    let password = read_word(value);
    let before = before.to_lowercase();
    let preceding: Vec<&str> =
        before.split_whitespace().rev().filter(|word| *word != "and").take(4).collect();
    let is_netrc = match preceding[..] {
        [user, ..] if is_function_word(user) => return None,
        [_, "login", "default", ..] => true,
        [_, "login", _, keyword] => keyword.ends_with("machine") && !before.trim_end().ends_with(" and"),
        [host, "machine", ..] if host.contains('.') => true,
        [_, label, ..] if contains_word(USER_LABELS, label.trim_suffix(':')) => false,
        _ => return None,
    };
    let is_password = (is_netrc && password != "password" && !is_function_word(password))
        || (is_word_password(password) && is_clause_end(&value[password.len()..]));
    is_password.then_some((rest.len() - value.len(), password))
}

/// `USER / PASSWORD`, `USER/PASSWORD` or `USER:PASSWORD`, after a word such as "login" or with a default user.
fn parse_user_and_password<'t>(before: &str, word: &str, rest: &'t str) -> Option<(usize, &'t str)> {
    let spaced = rest[word.len()..].trim_prefix('`').strip_prefix(" / ").map(|value| (word, value));
    let (user, value) =
        spaced.or_else(|| word.find(['/', ':']).map(|index| (&word[..index], &rest[index + 1..])))?;
    let value = value.trim_prefix('`');
    let password = read_word(value);
    if !has_letter(user) || password.contains('/') || is_function_word(user) {
        return None;
    }
    let clause = before.rsplit(". ").next().unwrap_or_default().to_lowercase().replace(" / ", "/");
    let labels: Vec<&str> = clause
        .rsplit(|character: char| character.is_whitespace() || ":*`(),".contains(character))
        .filter(|word| !word.is_empty())
        .take(5)
        .collect();
    let has_label = |list: &str| labels.iter().any(|label| contains_word(list, label));
    let names_credentials =
        has_label("credentials creds") || labels.iter().any(|label| label.contains("/pass"));
    let is_labelled = names_credentials
        || has_label("login logins account signin")
        || labels.windows(2).any(|pair| pair[0] == "in" && contains_word("log sign", pair[1]));
    let is_user =
        contains_word(DEFAULT_USERS, user) || (user.contains('@') && user.contains('.') && spaced.is_some());
    let is_generated = !password.contains(['.', '_', '-', '=', ':'])
        && has_letter(password)
        && (is_irregular(password) || is_password_like(password));
    let is_password = match (is_labelled, spaced.is_some()) {
        (true, true) if is_user || names_credentials => {
            is_password_like(password)
                || (is_word_password(password) && is_clause_end(&value[password.len()..]))
        }
        (true, false) if is_user && names_credentials => is_generated || is_word_password(password),
        (true, _) => is_generated && (is_user || password.len() >= 8),
        (false, is_spaced) => is_spaced && is_user && is_generated,
    };
    is_password.then_some((rest.len() - value.len(), password))
}
