//! Distinguishes secret values from placeholders and references.

use super::entropy::is_irregular;
use super::is_token_char;
use crate::phrase_match::contains_word;

/// Whether a value looks generated: it has a long unbroken run, or one that mixes letters and digits.
pub(super) fn is_random(value: &str) -> bool {
    let mut runs = value.split(|character: char| !character.is_ascii_alphanumeric());
    runs.any(|run| run.len() >= 16 || (run.len() >= 8 && has_digit(run) && has_letter(run)))
        || (value.len() >= 20
            && has_digit(value)
            && value.contains(char::is_uppercase)
            && value.contains(char::is_lowercase))
}

/// Whether `value` is a variable, a mask or a placeholder such as `your_token_here`.
pub(super) fn is_placeholder(value: &str) -> bool {
    const PLACEHOLDER_WORDS: &str = "your yours placeholder redacted changeme here todo";
    let lowercase = value.to_ascii_lowercase();
    is_variable(value)
        || value.trim_start_matches('\\').starts_with(['<', '{', '['])
        || (value.contains("%s") && value.len() < 6)
        || lowercase.chars().all(|character| "x*•.…_-".contains(character))
        || lowercase
            .strip_prefix("your")
            .is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_lowercase()) && has_label(name))
        || lowercase.ends_with("...")
        || lowercase.ends_with('…')
        || lowercase.split(['_', '-']).any(|word| {
            contains_word(PLACEHOLDER_WORDS, word)
                || (word.len() > 2 && word.bytes().all(|byte| byte == b'x') && value.len() < 20)
        })
}

/// Whether a value refers to a variable in the syntax of a shell, a template or a programming language.
fn is_variable(value: &str) -> bool {
    const INTERPOLATIONS: [&str; 11] =
        ["${", "$(", "$[", "#{", "%{", "%(", "{{", "<%", "%24%7B", "%7B", "@{"];
    const STORES: &str = "env file vault secret secrets ssm secretsmanager keyring keychain ref op cmd";
    let is_name = |name: &str| {
        name.chars().all(is_token_char)
            && (is_constant(name) || is_identifier(name) || name.parse::<u8>().is_ok())
    };
    let unescaped = value.trim_start_matches(['\\', '^']);
    // The first name decides in `$config.password`, `$this->password`, `$env:PASSWORD` and `$USER:$PASSWORD`.
    let after_sigil = unescaped.trim_start_matches(['$', '%', '@', ':', '!', '*', '&']).trim_prefix("24");
    let first_name = after_sigil.split(['.', ':', '[', '(', '/', '$', '%', '@', '!', '\\', '>']).next();
    let is_interpolated = |opening: &&str| {
        unescaped.split_once(opening).is_some_and(|(prefix, _)| prefix.is_empty() || is_identifier(prefix))
    };
    let has_sigil = match unescaped.chars().next() {
        Some('%') if !unescaped.ends_with('%') && is_irregular(unescaped) => false,
        Some('$' | '%') => {
            first_name.is_some_and(|name| name.is_empty() || name.starts_with('{') || is_name(name))
        }
        // These also start passwords, so the name has to be a constant, a call, a YAML tag or a label.
        Some('@' | ':' | '!' | '*' | '&') => first_name.is_some_and(|name| {
            let lowercase = name.to_ascii_lowercase();
            is_name(name)
                && ((is_constant(name) && name.contains('_'))
                    || after_sigil.contains('(')
                    || contains_word("ref sub getatt importvalue vault env", &lowercase)
                    || has_label(name))
        }),
        _ => false,
    };
    has_sigil
        || value.starts_with("\\(")
        || INTERPOLATIONS.iter().any(is_interpolated)
        || value.strip_circumfix("__", "__").is_some_and(is_name)
        || value
            .split_once(':')
            .is_some_and(|(store, name)| contains_word(STORES, store) && !is_irregular(name))
}

/// Whether `name` ends with a word for a secret.
pub(super) fn has_label(name: &str) -> bool {
    let lowercase = name.to_ascii_lowercase();
    ["password", "pass", "secret", "token", "key"].iter().any(|label| lowercase.ends_with(label))
}

/// Whether `name` consists of words, as `db_password2` and `s3Config` do. `hunter2` is not an identifier.
fn is_identifier(name: &str) -> bool {
    let is_word = |part: &str| {
        !has_digit(part) || !is_random(part.trim_end_matches(|character: char| character.is_ascii_digit()))
    };
    let is_compound = name.contains('_') && name.split('_').all(is_word);
    name.chars().all(is_token_char)
        && (is_compound || (!has_digit(name) && (name.len() < 12 || !is_irregular(name))))
}

/// Whether a value contains a UUID in its hyphenated form.
pub(super) fn contains_uuid(value: &str) -> bool {
    let is_uuid = |window: &[u8]| {
        let is_hyphen_index = |index| matches!(index, 8 | 13 | 18 | 23);
        (0..).zip(window).all(
            |(index, byte)| if is_hyphen_index(index) { *byte == b'-' } else { byte.is_ascii_hexdigit() },
        )
    };
    value.as_bytes().windows(36).any(is_uuid)
}

/// Whether `value` refers to or describes a secret: a variable, a call, a path, a type or a setting.
pub(super) fn is_reference(value: &str) -> bool {
    const KEYWORDS: &str = "true false null nil none undefined yes no on off string str text bytes int bool boolean \
        option optional required any unknown await new env empty unset include omit same-origin inherit write read \
        varchar bearer basic secretstr secretstring securestring secretbytes";
    const ALGORITHM_NAMES: &str = "sha1 sha256 sha512 sha md5 argon2 argon2id pbkdf2 bcrypt base64 base32 base64url utf utf8 \
        aes aes256 hs256 rs256 es256 ed25519 rsa oauth2 1password auth0 hmac byte bytes bit char character digit \
        encoded hashed uuidv4 uuidv7";
    let lowercase = value.to_ascii_lowercase();
    let name_len = value
        .find(|character: char| !(character.is_ascii_alphanumeric() || "_.:&".contains(character)))
        .unwrap_or(value.len());
    let (name, after_name) = value.split_at(name_len);
    // A digit may be part of a name, as in `s3_config.password` and `base64.b64decode(..)`.
    let is_member =
        |part: &str| is_identifier(part) || is_constant(part) || contains_word(ALGORITHM_NAMES, part);
    let is_call = name.contains('.') && after_name.starts_with('(');
    let is_expression = (!has_digit(name) || is_call || name.split(['.', ':', '&']).all(is_member))
        && (after_name.starts_with(['(', '[', '<'])
            || (after_name.is_empty() && (name.contains(['.', ':']) || name.starts_with('&'))));
    // Generated passwords contain punctuation too.
    let is_expression = is_expression && (is_call || has_label(name) || !is_irregular(name));
    let is_location = value.contains("://")
        || value.starts_with("arn:")
        || (value.contains('/') && value.starts_with(['.', '~']))
        || (value.contains('/')
            && value.split('/').all(|part| !is_random(part))
            && !value.contains(['+', '=', '!']));
    let parts = || lowercase.split('-');
    let is_algorithm = parts().any(|part| contains_word(ALGORITHM_NAMES, part))
        && parts().all(|part| contains_word(ALGORITHM_NAMES, part) || !is_random(part));
    is_placeholder(value)
        || is_expression
        || is_location
        || (is_constant(value) && value.contains('_') && !is_random(value))
        || ["process.env.", "secrets.", "env.", "var."].iter().any(|prefix| value.starts_with(prefix))
        || contains_word(KEYWORDS, &lowercase)
        || is_algorithm
}

/// Whether `value` has the digits, symbols or passphrase form that distinguish a password from prose.
pub(super) fn is_password_like(value: &str) -> bool {
    let is_passphrase = value.matches('-').count() >= 3;
    let is_quantity = value.starts_with(|character: char| character.is_ascii_digit())
        && value.len() < 8
        && has_letter(value);
    value.len() >= 6
        && !is_quantity
        && (has_digit(value) || value.contains(['!', '@', '#', '$', '%', '^', '&']) || is_passphrase)
}

/// Whether a word in a sentence or in code is a generated token rather than a name.
pub(super) fn is_token_like(value: &str) -> bool {
    let uppercase_count = value.chars().filter(char::is_ascii_uppercase).count();
    let mixes_case = uppercase_count * 3 > value.len() && uppercase_count < value.len();
    (value.len() >= 12 && is_random(value) && (has_digit(value) || mixes_case))
        || (value.len() >= 12 && value.chars().all(is_token_char) && is_irregular(value))
}

/// Whether a value is written like `API_KEY`.
pub(super) fn is_constant(value: &str) -> bool {
    has_letter(value)
        && value
            .chars()
            .all(|character| character.is_ascii_uppercase() || character.is_ascii_digit() || character == '_')
}

pub(super) fn has_digit(value: &str) -> bool {
    value.contains(|character: char| character.is_ascii_digit())
}

pub(super) fn has_letter(value: &str) -> bool {
    value.contains(char::is_alphabetic)
}
