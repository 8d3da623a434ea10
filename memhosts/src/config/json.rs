//! Edits JSON with comments through its syntax tree.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::{ConfigErrorKind, SERVER_NAME};
use crate::template::merge_patch;

/// Allows comments and trailing commas, as editors do. Other extensions would accept files the host rejects.
const JSONC_OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

fn parse_tree(text: &str) -> Result<CstRootNode, ConfigErrorKind> {
    CstRootNode::parse(text, &JSONC_OPTIONS).map_err(|error| ConfigErrorKind::Syntax {
        format: "JSON",
        line: error.line_display(),
        reason: error.kind().to_string(),
    })
}

pub(super) fn parse_value(text: &str) -> Result<Value, ConfigErrorKind> {
    Ok(parse_tree(text)?.to_serde_value().unwrap_or_default())
}

/// Runs `change` on the top-level object, which is created if the file has none.
pub(super) fn edit_root(
    text: &str,
    change: impl FnOnce(&CstObject) -> Result<(), ConfigErrorKind>,
) -> Result<String, ConfigErrorKind> {
    let root = parse_tree(text)?;
    let root_object = root.object_value_or_create();
    change(&root_object.ok_or(ConfigErrorKind::UnexpectedType {
        location: "the top level".into(),
        expected: "an object",
    })?)?;
    Ok(root.to_string())
}

/// Runs `remove` on the top-level object, if there is one.
pub(super) fn remove_from_root(
    text: &str,
    remove: impl FnOnce(&CstObject) -> Option<()>,
) -> Result<String, ConfigErrorKind> {
    let root = parse_tree(text)?;
    root.object_value().and_then(|root_object| remove(&root_object));
    Ok(root.to_string())
}

pub(super) fn set_server(root: &CstObject, table: &str, patch: &Value) -> Result<(), ConfigErrorKind> {
    patch_member(&get_or_create_object(root, table)?, SERVER_NAME, patch);
    Ok(())
}

pub(super) fn remove_server(root: &CstObject, table: &str) -> Option<()> {
    root.object_value(table)?.get(SERVER_NAME)?.remove();
    remove_if_empty(root, table);
    Some(())
}

pub(super) fn add_element(parent: &CstObject, key: &[String], value: &str) -> Result<(), ConfigErrorKind> {
    match key {
        [] => Ok(()),
        [name] => {
            let list = get_or_create_array(parent, name)?;
            if find_string(&list, value).is_none() {
                list.append(CstInputValue::String(value.into()));
            }
            Ok(())
        }
        [name, rest @ ..] => add_element(&get_or_create_object(parent, name)?, rest, value),
    }
}

pub(super) fn remove_element(parent: &CstObject, key: &[String], value: &str) -> Option<()> {
    let (name, rest) = key.split_first()?;
    match rest {
        [] => find_string(&parent.array_value(name)?, value)?.remove(),
        _ => remove_element(&parent.object_value(name)?, rest, value)?,
    }
    remove_if_empty(parent, name);
    Some(())
}

fn find_string(list: &CstArray, value: &str) -> Option<CstNode> {
    list.elements().into_iter().find(|element| element.to_serde_value().is_some_and(|found| found == value))
}

/// Merges `patch` into `parent[name]`, rewriting only the values that differ.
pub(super) fn patch_member(parent: &CstObject, name: &str, patch: &Value) {
    let mut merged = Value::Null;
    merge_patch(&mut merged, patch);
    match (parent.get(name), parent.object_value(name).zip(patch.as_object())) {
        (_, Some((inner, changes))) => {
            changes.iter().for_each(|(key, change)| patch_member(&inner, key, change))
        }
        (Some(member), _) if patch.is_null() => member.remove(),
        (Some(member), _) if member.to_serde_value().as_ref() != Some(&merged) => {
            member.set_value(to_input_value(&merged))
        }
        (None, _) if !patch.is_null() => _ = parent.append(name, to_input_value(&merged)),
        _ => {}
    }
}

pub(super) fn get_or_create_object(parent: &CstObject, name: &str) -> Result<CstObject, ConfigErrorKind> {
    parent
        .object_value_or_create(name)
        .ok_or_else(|| ConfigErrorKind::from_unexpected_type(name, "an object"))
}

pub(super) fn get_or_create_array(parent: &CstObject, name: &str) -> Result<CstArray, ConfigErrorKind> {
    parent.array_value_or_create(name).ok_or_else(|| ConfigErrorKind::from_unexpected_type(name, "a list"))
}

/// Removes `parent[name]` if it is an array or object without elements or comments.
pub(super) fn remove_if_empty(parent: &CstObject, name: &str) {
    let is_trivia = |node: &CstNode| node.is_token() || node.is_whitespace() || node.is_newline();
    if let Some(member) = parent.get(name)
        && member.value().is_some_and(|value| value.children().iter().all(is_trivia))
    {
        member.remove();
    }
}

pub(super) fn to_input_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input_value).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, item)| (key.clone(), to_input_value(item))).collect(),
        ),
    }
}
