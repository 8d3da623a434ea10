//! Sanitizes the fields of memories: redaction, normalization and size limits.

use super::code_snapshot::CodeSnapshot;
use super::error::{Error, Result};
use super::id::Id;
use super::input::{MemoryPatch, NewMemory};
use super::memory::{Memory, Provenance, Rule};

/// The maximum size of a memory's text, in bytes.
pub const MAX_TEXT_BYTES: usize = 256 << 10;
const MAX_FIELD_BYTES: usize = 2048;
const MAX_LABEL_BYTES: usize = 200;
const MAX_ITEMS: usize = 64;

impl NewMemory {
    pub(crate) fn sanitize_fields(self) -> Result<Self> {
        Ok(Self {
            text: sanitize_text(&self.text)?,
            summary: sanitize_optional("summary", self.summary, sanitize_content_line)?,
            tags: sanitize_labels("tag", self.tags)?,
            files: sanitize_list("file", self.files, sanitize_path)?,
            block: sanitize_labels("block", Vec::from_iter(self.block))?.pop(),
            group: self.group.as_deref().map(validate_group_name).transpose()?,
            key: sanitize_optional("key", self.key, sanitize_key)?,
            source: sanitize_optional("source", self.source, sanitize_line)?,
            reason: sanitize_optional("reason", self.reason, sanitize_content_line)?,
            rule: self.rule.map(Rule::sanitize_fields).transpose()?,
            ..self
        })
    }
}

impl MemoryPatch {
    pub(crate) fn sanitize_fields(self) -> Result<Self> {
        Ok(Self {
            text: self.text.as_deref().map(sanitize_text).transpose()?,
            summary: self
                .summary
                .map(|summary| sanitize_field("summary", &summary, sanitize_content_line))
                .transpose()?,
            tags: self.tags.map(|tags| sanitize_labels("tag", tags)).transpose()?,
            files: self.files.map(|files| sanitize_list("file", files, sanitize_path)).transpose()?,
            block: self
                .block
                .map(|block| {
                    sanitize_labels("block", vec![block]).map(|mut blocks| blocks.pop().unwrap_or_default())
                })
                .transpose()?,
            audience: self.audience.map(|names| sanitize_labels("audience", names)).transpose()?,
            ..self
        })
    }
}

impl Rule {
    fn sanitize_fields(self) -> Result<Self> {
        Ok(Self { audience: sanitize_labels("audience", self.audience)?, ..self })
    }
}

impl Provenance {
    pub(crate) fn sanitize_fields(self) -> Self {
        let sanitize = |value: Option<String>| {
            Some(memtext::truncate_text(&sanitize_line(&value?), MAX_FIELD_BYTES).into_owned())
        };
        let Self { author, host, session, turn, commit, branch, source } = self;
        let [author, host, session, turn, commit, branch, source] =
            [author, host, session, turn, commit, branch, source].map(sanitize);
        Self { author, host, session, turn, commit, branch, source }
    }
}

impl CodeSnapshot {
    /// Sanitizes the commit and branch, and keeps only the files in `cited`, which is already sanitized.
    fn sanitize_fields(self, cited: &[String]) -> Self {
        let Self { commit, branch, mut files } = self;
        let Provenance { commit, branch, .. } =
            Provenance { commit, branch, ..Provenance::default() }.sanitize_fields();
        files.retain(|file, _| cited.contains(file));
        Self { commit, branch, files }
    }
}

impl Memory {
    /// Sanitizes an imported or synced memory like a [`NewMemory`].
    pub(crate) fn sanitize_fields(self) -> Result<Self> {
        let Self { text, summary, tags, files, block, key, reason, rule, .. } = self;
        let new_memory =
            NewMemory { text, summary, tags, files, block, key, reason, rule, ..NewMemory::default() };
        let NewMemory { text, summary, tags, files, block, key, reason, rule, .. } =
            new_memory.sanitize_fields()?;
        let mut pending = self.pending_change;
        if let Some(pending_change) = &mut pending {
            pending_change.edit = std::mem::take(&mut pending_change.edit).sanitize_fields()?;
            pending_change.reason =
                sanitize_optional("reason", pending_change.reason.take(), sanitize_content_line)?;
            pending_change.host = sanitize_optional("host", pending_change.host.take(), sanitize_line)?;
        }
        let provenance = self.provenance.sanitize_fields();
        let group = self.group.as_deref().map(validate_group_name).transpose()?;
        let code_snapshot = self.code_snapshot.map(|code_snapshot| code_snapshot.sanitize_fields(&files));
        Ok(Self {
            text,
            summary,
            tags,
            files,
            block,
            key,
            reason,
            rule,
            pending_change: pending,
            provenance,
            group,
            code_snapshot,
            ..self
        })
    }

    /// Scans every field that a model may see for prompt injection.
    pub(crate) fn find_threat(&self) -> Option<memtext::Threat> {
        let optional = self.summary.iter().chain(&self.block).chain(&self.provenance.source);
        let mut fields = std::iter::once(&self.text).chain(optional).chain(&self.tags).chain(&self.files);
        fields.find_map(|field| memtext::detect_threat(field))
    }
}

fn sanitize_text(raw: &str) -> Result<String> {
    check_size_limit("text", raw.len(), MAX_TEXT_BYTES, "bytes")?;
    let text = memtext::strip_generated_text(raw).replace("\r\n", "\n");
    let text = memtext::redact_content(text.trim_matches(is_padding)).into_owned();
    // Redaction can lengthen it, and what is stored must import again.
    check_size_limit("text", text.len(), MAX_TEXT_BYTES, "bytes")?;
    if text.is_empty() { Err(Error::Empty { field: "text" }) } else { Ok(text) }
}

fn is_padding(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}

fn sanitize_line(raw: &str) -> String {
    let redacted = memtext::redact_secrets(&memtext::strip_generated_text(raw)).into_owned();
    let joined = redacted.split(is_padding).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    // Redact again, because joining lines can put a secret next to its label.
    memtext::redact_secrets(&joined).into_owned()
}

/// Like [`sanitize_line`], for a field that never holds an identifier.
fn sanitize_content_line(raw: &str) -> String {
    memtext::redact_content(&sanitize_line(raw)).into_owned()
}

/// Sanitizes an optional single-line input that is not a field of a memory. `name` is used in errors.
pub(crate) fn sanitize_optional_line(name: &'static str, raw: Option<String>) -> Result<Option<String>> {
    sanitize_optional(name, raw, sanitize_line)
}

/// Returns the normalized form in which a tag, block or audience is compared.
pub(crate) fn normalize_label(raw: &str) -> String {
    memtext::truncate_text(&normalize_full_label(raw), MAX_LABEL_BYTES).into_owned()
}

pub(crate) fn normalize_full_label(raw: &str) -> String {
    // Redacted before and after, because some secrets are recognised only in one of the two cases.
    memtext::redact_secrets(&sanitize_content_line(raw).to_lowercase()).into_owned()
}

/// Sanitizes labels for storage. A long one is rejected, because truncation could make two equal.
fn sanitize_labels(name: &'static str, raw: Vec<String>) -> Result<Vec<String>> {
    let labels = sanitize_list(name, raw, normalize_full_label)?;
    labels.iter().try_for_each(|label| check_size_limit(name, label.len(), MAX_LABEL_BYTES, "bytes"))?;
    Ok(labels)
}

fn sanitize_path(raw: &str) -> String {
    sanitize_line(raw).replace('\\', "/")
}

/// Redacts a key. A hash is appended if that changes it, so that keys with different secrets stay distinct.
pub(super) fn sanitize_key(raw: &str) -> String {
    match memtext::redact_secrets(raw.trim()) {
        redacted if redacted == raw.trim() => redacted.into_owned(),
        redacted => format!("{redacted} #{}", Id::derive_from_parts(&[raw.as_bytes()])),
    }
}

fn sanitize_field(name: &'static str, raw: &str, sanitize: fn(&str) -> String) -> Result<String> {
    check_size_limit(name, raw.len(), MAX_FIELD_BYTES, "bytes")?;
    let value = sanitize(raw);
    check_size_limit(name, value.len(), MAX_FIELD_BYTES, "bytes").map(|()| value)
}

fn sanitize_optional(
    name: &'static str,
    raw: Option<String>,
    sanitize: fn(&str) -> String,
) -> Result<Option<String>> {
    Ok(raw.map(|raw| sanitize_field(name, &raw, sanitize)).transpose()?.filter(|value| !value.is_empty()))
}

fn sanitize_list(name: &'static str, raw: Vec<String>, sanitize: fn(&str) -> String) -> Result<Vec<String>> {
    check_size_limit(name, raw.len(), MAX_ITEMS, "entries")?;
    let mut items = Vec::new();
    // A caller may have split one string at commas, and with it a `<private>` span.
    for item in memtext::remove_private_spans(&raw.join("\0")).split('\0') {
        add_missing(&mut items, sanitize_optional(name, Some(item.to_owned()), sanitize)?);
    }
    Ok(items)
}

pub(crate) fn add_missing<T: PartialEq>(items: &mut Vec<T>, additions: impl IntoIterator<Item = T>) {
    for item in additions {
        if !items.contains(&item) {
            items.push(item);
        }
    }
}

/// Adds the missing `additions` to `items`, up to [`MAX_ITEMS`] so that an export stays importable.
pub(crate) fn merge_labels(items: &mut Vec<String>, additions: &[String]) {
    add_missing(items, additions.iter().cloned());
    items.truncate(MAX_ITEMS);
}

fn check_size_limit(field: &'static str, size: usize, limit: usize, unit: &'static str) -> Result<()> {
    if size > limit { Err(Error::TooLarge { field, size, limit, unit }) } else { Ok(()) }
}

const MAX_GROUP_NAME_BYTES: usize = 64;

/// Normalizes and validates `name`, which is also a directory name when the group is synced.
pub(crate) fn validate_group_name(name: &str) -> Result<String> {
    let name = normalize_label(name);
    let is_valid = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_valid && (1..=MAX_GROUP_NAME_BYTES).contains(&name.len()) {
        return Ok(name);
    }
    Err(Error::InvalidGroupName { text: memtext::escape_line(&memtext::truncate_text(&name, 40)) })
}
