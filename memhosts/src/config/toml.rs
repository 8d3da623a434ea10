//! Edits TOML while preserving its formatting.

use serde::Serialize;
use serde_json::Value;
use toml_edit::ser::ValueSerializer;
use toml_edit::{DocumentMut, Item, Table};

use super::{ConfigErrorKind, SERVER_NAME};
use crate::template::merge_patch;

pub(super) fn parse_value(text: &str) -> Result<Value, ConfigErrorKind> {
    toml_edit::de::from_str(text).map_err(|error| create_syntax_error(text, error.span(), error.message()))
}

fn parse_document(text: &str) -> Result<DocumentMut, ConfigErrorKind> {
    text.parse()
        .map_err(|error: toml_edit::TomlError| create_syntax_error(text, error.span(), error.message()))
}

fn create_syntax_error(text: &str, span: Option<std::ops::Range<usize>>, reason: &str) -> ConfigErrorKind {
    let before = text.bytes().take(span.map_or(0, |span| span.start));
    ConfigErrorKind::Syntax {
        format: "TOML",
        line: before.filter(|&byte| byte == b'\n').count() + 1,
        reason: reason.into(),
    }
}

pub(super) fn set_server(text: &str, table: &str, patch: &Value) -> Result<String, ConfigErrorKind> {
    let current = parse_value(text)?[table][SERVER_NAME].clone();
    let mut expected = current.clone();
    merge_patch(&mut expected, patch);
    if expected == current {
        return Ok(text.into());
    }
    let mut document = parse_document(text)?;
    // A comment at the end of the file belongs above a table that is added after it.
    let trailing = document.trailing().as_str().unwrap_or_default().to_owned();
    let mut new_table = Table::new();
    if current.is_null() && document.get(table).is_none() && !trailing.is_empty() {
        new_table.decor_mut().set_prefix(format!("{trailing}\n"));
        document.set_trailing("");
    }
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry(table).or_insert(implicit.into());
    let new_table = if servers.is_inline_table() {
        Item::Value(new_table.into_inline_table().into())
    } else {
        new_table.into()
    };
    let servers =
        servers.as_table_like_mut().ok_or_else(|| ConfigErrorKind::from_unexpected_type(table, "a table"))?;
    let entry = servers.entry(SERVER_NAME).or_insert(new_table).as_table_like_mut();
    let entry = entry.ok_or_else(|| ConfigErrorKind::from_unexpected_type(SERVER_NAME, "a table"))?;
    for (key, value) in
        expected.as_object().into_iter().flatten().filter(|&(key, value)| current[key] != *value)
    {
        let value = value
            .serialize(ValueSerializer::new())
            .map_err(|_| ConfigErrorKind::from_unexpected_type(key, "a TOML value"))?;
        entry.insert(key, Item::Value(value));
    }
    Ok(document.to_string())
}

pub(super) fn remove_server(text: &str, table: &str) -> Result<String, ConfigErrorKind> {
    let mut document = parse_document(text)?;
    let servers = document.get_mut(table).and_then(Item::as_table_like_mut);
    let Some(removed) = servers.and_then(|servers| servers.remove(SERVER_NAME)) else {
        return Ok(text.into());
    };
    // Removing a table also removes the comments above it, which belong to the user.
    let leading = removed.as_table().and_then(|table| table.decor().prefix()?.as_str()).unwrap_or_default();
    let leading =
        leading.strip_suffix("\n\n").map_or_else(|| leading.into(), |comments| format!("{comments}\n"));
    if leading.contains('#') {
        let trailing = document.trailing().as_str().unwrap_or_default();
        document.set_trailing(format!("{leading}{trailing}"));
    }
    Ok(document.to_string())
}
