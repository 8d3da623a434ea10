//! Detects secrets by pattern: vendor tokens, private keys and URLs with credentials.

use super::value::{has_label, is_placeholder, is_random, is_reference};
use super::{Secret, get_head, is_base64_char, is_token_char, measure_prefix};

/// `(kind, minimum length after the prefix, prefixes)`. If two prefixes match, the first wins.
const TOKEN_FORMATS: &[(&str, usize, &[&str])] = &[
    ("anthropic-key", 16, &["sk-ant-"]),
    ("openrouter-key", 20, &["sk-or-"]),
    ("openai-key", 20, &["sk-"]),
    ("github-token", 20, &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"]),
    ("gitlab-token", 16, &["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", "gloas-", "GR1348941"]),
    ("aws-key", 16, &["AKIA", "ASIA", "ABIA", "ACCA", "ABSK"]),
    ("google-key", 24, &["AIza", "GOCSPX-", "ya29.", "1//0"]),
    ("slack-token", 12, &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxc-", "xoxe-", "xapp-"]),
    ("stripe-key", 12, &["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"]),
    ("npm-token", 30, &["npm_"]),
    ("pypi-token", 30, &["pypi-"]),
    ("huggingface-token", 30, &["hf_", "api_org_"]),
    ("sendgrid-key", 40, &["SG."]),
    ("vault-token", 24, &["hvs.", "hvb."]),
    ("private-key", 40, &["AGE-SECRET-KEY-", "LS0tLS1CRUdJTiBQUklWQVRF", "LS0tLS1CRUdJTiBSU0EgUFJJVkFU"]),
    (
        "api-key",
        30,
        &["gsk_", "xai-", "pplx-", "r8_", "nvapi-", "tvly-", "lsv2_", "pcsk_", "sk_", "xkeysib-"],
    ),
    ("token", 20, &["dckr_pat_", "dop_v1_", "doo_v1_", "shpat_", "shpss_", "shpca_", "sq0atp-", "sq0csp-"]),
    ("token", 20, &["lin_api_", "sbp_", "sb_secret_", "sntrys_", "sntryu_", "tskey-", "rubygems_", "figd_"]),
    ("token", 30, &["ntn_", "nfp_", "glsa_", "glc_", "pscale_tkn_", "pscale_pw_", "pul-", "fm2_", "bkua_"]),
    (
        "token",
        24,
        &["PMAK-", "NRAK-", "ATATT3", "ATBB", "CFPAT-", "HRKU-", "dp.pt.", "dp.st.", "dapi", "sqp_"],
    ),
];

/// URL prefixes after which the path is itself a credential.
const WEBHOOK_PREFIXES: &[&str] = &[
    "hooks.slack.com/services/",
    "hooks.slack.com/workflows/",
    "hooks.slack.com/triggers/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "webhook.office.com/webhookb2/",
    "hooks.zapier.com/hooks/catch/",
    "api.telegram.org/bot",
];

const MIN_TOKEN_BYTES: usize = 16;
/// Only this many bytes of a token are tested for randomness.
const MAX_SAMPLE_BYTES: usize = 128;

pub(super) fn match_secret_pattern(text: &str, offset: usize) -> Option<Secret> {
    let rest = &text[offset..];
    let Secret { span, kind } =
        match_private_key(rest).or_else(|| match_url_password(rest)).or_else(|| {
            let is_contiguous = rest.as_bytes().get(..MIN_TOKEN_BYTES)?.iter().all(u8::is_ascii_graphic);
            is_contiguous.then(|| {
                match_vendor_token(rest).or_else(|| match_signed_token(rest)).or_else(|| match_webhook(rest))
            })?
        })?;
    Some(Secret { span: offset + span.start..offset + span.end, kind })
}

fn match_vendor_token(text: &str) -> Option<Secret> {
    let first = text.as_bytes()[0];
    TOKEN_FORMATS.iter().find_map(|&(kind, min_len, prefixes)| {
        let prefix =
            prefixes.iter().find(|prefix| prefix.as_bytes()[0] == first && text.starts_with(**prefix))?;
        let find_body_range = |text: &str| {
            let rest = &text[prefix.len()..];
            let len = measure_prefix(rest, |character| {
                is_token_char(character) || (character == '.' && prefix.ends_with('.'))
            });
            prefix.len()..prefix.len() + rest[..len].trim_end_matches('.').len()
        };
        let body = &text[find_body_range(get_head(text, MAX_SAMPLE_BYTES + prefix.len()))];
        (body.len() >= min_len && is_random(body) && !is_placeholder(body)).then(|| {
            let end = find_body_range(text).end;
            Secret {
                span: 0..end + if kind == "aws-key" { measure_aws_secret(&text[end..]) } else { 0 },
                kind,
            }
        })
    })
}

/// Returns the length of an AWS secret key and its separator at the start of `after_id`, or 0.
/// The secret key has no prefix, but is often pasted directly after the access key id.
fn measure_aws_secret(after_id: &str) -> usize {
    let secret = after_id.trim_start_matches([' ', ',', ':', '/', '\t', '\r', '\n']);
    let is_secret = measure_prefix(get_head(secret, 41), is_base64_char) == 40
        && secret[..40].contains(char::is_uppercase);
    if is_secret { after_id.len() - secret.len() + 40 } else { 0 }
}

/// Matches a JSON Web Token or a Telegram bot's `ID:KEY`.
fn match_signed_token(text: &str) -> Option<Secret> {
    if text.starts_with("eyJ") {
        let header = measure_prefix(get_head(text, 4 * MAX_SAMPLE_BYTES), is_token_char);
        let payload = text[header..]
            .strip_prefix('.')
            .filter(|rest| header >= 10 && rest.starts_with(is_token_char))?;
        let token = &text[..header
            + 1
            + measure_prefix(payload, |character| is_token_char(character) || character == '.')];
        // A signed token has three parts and an encrypted one five. A fourth is a file extension.
        let token = token.trim_end_matches('.');
        let end = token.rfind('.').filter(|_| token.matches('.').count() == 3).unwrap_or(token.len());
        return Some(Secret { span: 0..end, kind: "jwt" });
    }
    let id = measure_prefix(get_head(text, 12), |character| character.is_ascii_digit());
    let key = text[id..].strip_prefix(":AA").filter(|_| id >= 8)?;
    let len = measure_prefix(key, is_token_char);
    (len >= 30).then_some(Secret { span: 0..text.len() - key.len() + len, kind: "telegram-token" })
}

fn match_webhook(text: &str) -> Option<Secret> {
    let path = WEBHOOK_PREFIXES.iter().find_map(|address| text.strip_prefix(address))?;
    let start = text.len() - path.len();
    let path = &path[..measure_prefix(get_head(path, 4 * MAX_SAMPLE_BYTES), |character| {
        is_token_char(character) || "/@:".contains(character)
    })];
    (path.len() >= MIN_TOKEN_BYTES && is_random(path))
        .then_some(Secret { span: start..start + path.len(), kind: "webhook" })
}

/// Matches the password in `://user:password@host`, which may contain `@` or `/`, or a token as the user.
fn match_url_password(text: &str) -> Option<Secret> {
    let rest = get_head(text.strip_prefix("//")?, 4 * MAX_SAMPLE_BYTES);
    let rest =
        &rest[..measure_prefix(rest, |character| !character.is_whitespace() && !"\"`<>".contains(character))];
    let first_at = rest.find('@')?;
    let host_end = first_at + measure_prefix(&rest[first_at..], |character| !"/?,".contains(character));
    let credentials = &rest[..rest[..host_end].rfind('@')?];
    let (user, password) = credentials.split_once(':').unwrap_or(("", credentials));
    let after_port = password.trim_start_matches(|character: char| character.is_ascii_digit());
    let is_port = after_port.len() < password.len() && after_port.starts_with(['/', '?', ',']);
    let is_secret = if password == credentials {
        password.len() >= 20
            && password.chars().all(is_token_char)
            && is_random(password)
            && match_vendor_token(password).is_none()
    } else {
        !is_port
            && !user.contains(['/', '['])
            && !is_placeholder(password)
            && !matches!(password, "password" | "pass" | "PASSWORD" | "PASS")
            && !(is_reference(password) && (has_label(password) || password.ends_with(')')))
    };
    let end = 2 + credentials.len();
    is_secret.then_some(Secret { span: end - password.len()..end, kind: "password" })
}

/// Matches a PEM block through its `END` line or, if it is truncated, through the end of its base64 body.
fn match_private_key(text: &str) -> Option<Secret> {
    let label = text.strip_prefix("-----BEGIN ")?;
    let (name, _) =
        get_head(label, 64).split_once("-----").filter(|(name, _)| name.contains("PRIVATE KEY"))?;
    let body = &label[name.len() + 5..];
    let block = &body[..body.find("-----BEGIN ").unwrap_or(body.len())];
    let closed = block.find("-----END ").filter(|&end| !is_prose(&block[..end]));
    let len = match closed {
        Some(end) => {
            let last_line = &block[end + 5..];
            let name =
                measure_prefix(last_line, |character| character.is_ascii_uppercase() || character == ' ');
            end + 5 + name + measure_prefix(get_head(&last_line[name..], 5), |character| character == '-')
        }
        None => measure_unterminated_body(block),
    };
    (len > 0).then_some(Secret { span: 0..text.len() - body.len() + len, kind: "private-key" })
}

/// Whether the text `between` the `BEGIN` and `END` lines is prose rather than key data.
fn is_prose(between: &str) -> bool {
    between.split(|character| !is_base64_char(character)).all(|run| run.len() < MIN_TOKEN_BYTES)
        && between.trim().contains(' ')
}

fn measure_unterminated_body(block: &str) -> usize {
    let (mut offset, mut end) = (0, 0);
    for chunk in block.split_inclusive([' ', '\n', '\\']) {
        let escape = usize::from(block[..offset].ends_with('\\') && chunk.starts_with(['n', 'r']));
        let word = chunk[escape..].trim_end_matches([' ', '\r', '\n', '\\']);
        let len = measure_prefix(word, is_base64_char);
        let is_header = word.contains([':', ',']) && end == 0 && offset < MAX_SAMPLE_BYTES;
        let is_last_line = end > 0
            && len > 0
            && word[..len].chars().skip(1).any(|character| !character.is_ascii_lowercase());
        if len >= MIN_TOKEN_BYTES || is_last_line {
            end = offset + escape + len;
        } else if !(word.is_empty() || is_header) {
            break;
        }
        offset += chunk.len();
    }
    end
}
