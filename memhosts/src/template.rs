//! Fills the `{placeholders}` in the registry's templates.

use serde_json::{Map, Value};

/// Replaces each string that is exactly `{name}` by `values[name]`.
pub(crate) fn fill_template(template: &Value, values: &Value) -> Value {
    match template {
        Value::String(text) => {
            let name = text.strip_circumfix('{', '}');
            name.and_then(|name| values.get(name)).unwrap_or(template).clone()
        }
        Value::Array(items) => items.iter().map(|item| fill_template(item, values)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, item)| (key, fill_template(item, values))).collect()
        }
        _ => template.clone(),
    }
}

/// Replaces each `{name}` in text by `values[name]` as JSON, which YAML and JavaScript both read.
pub(crate) fn fill_text_template(template: &str, values: &Value) -> String {
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some((values.get(name)?, rest))) {
            Some((value, rest)) => text.extend([&value.to_string(), rest]),
            None => text.extend(["{", piece]),
        }
    }
    text
}

/// Applies `patch` to `target` per RFC 7386: objects merge, `null` removes, any other value replaces.
pub(crate) fn merge_patch(target: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else { return target.clone_from(patch) };
    if !target.is_object() {
        *target = Map::new().into();
    }
    let Value::Object(members) = target else { return };
    for (key, change) in changes {
        if change.is_null() {
            members.shift_remove(key);
        } else {
            merge_patch(members.entry(key).or_insert(Value::Null), change);
        }
    }
}
