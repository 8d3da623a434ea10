//! Edits YAML as text between marker comments, because the files may contain tags that serializers drop.

use std::collections::HashMap;

use serde_json::Value;
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

use super::ConfigErrorKind;
use super::managed_section::ManagedSection;

const MAX_DEPTH: usize = 128;
/// The maximum size with every alias expanded.
const MAX_EXPANDED_BYTES: usize = 16 << 20;
/// The memory that a value uses in addition to its text.
const VALUE_OVERHEAD_BYTES: usize = 64;

/// Limits depth and size, since the loader recurses without limit and copies the target of each alias.
fn check_limits(text: &str) -> Result<(), ConfigErrorKind> {
    let (mut parser, mut total_bytes) = (Parser::new_from_str(text), 0);
    let (mut stack, mut sizes) = (Vec::new(), HashMap::new());
    while let Ok((event, _)) = parser.next_token() {
        match event {
            Event::StreamEnd => break,
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                stack.push((anchor, total_bytes));
                total_bytes += VALUE_OVERHEAD_BYTES;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                sizes.extend(stack.pop().map(|(anchor, before)| (anchor, total_bytes - before)));
            }
            Event::Scalar(text, _, anchor, _) => {
                sizes.insert(anchor, VALUE_OVERHEAD_BYTES + text.len());
                total_bytes += VALUE_OVERHEAD_BYTES + text.len();
            }
            Event::Alias(anchor) => total_bytes += sizes.get(&anchor).unwrap_or(&VALUE_OVERHEAD_BYTES),
            _ => {}
        }
        if stack.len() > MAX_DEPTH || total_bytes > MAX_EXPANDED_BYTES {
            let message = format!(
                "the YAML document has over {MAX_DEPTH} levels, or over {MAX_EXPANDED_BYTES} bytes with its aliases"
            );
            return Err(std::io::Error::other(message).into());
        }
    }
    Ok(())
}

pub(super) fn parse_value(text: &str) -> Result<Value, ConfigErrorKind> {
    check_limits(text)?;
    let documents = YamlLoader::load_from_str(text).map_err(|error| ConfigErrorKind::Syntax {
        format: "YAML",
        line: error.marker().line(),
        reason: error.info().into(),
    })?;
    Ok(documents.first().map_or_default(to_json))
}

fn to_json(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) | Yaml::Real(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Boolean(flag) => (*flag).into(),
        Yaml::Array(items) => items.iter().map(to_json).collect(),
        Yaml::Hash(members) => {
            members.iter().filter_map(|(key, item)| Some((key.as_str()?, to_json(item)))).collect()
        }
        _ => Value::Null,
    }
}

fn create_section(label: &str) -> ManagedSection {
    ManagedSection {
        begin: format!("# memvault:begin {label}"),
        end: format!("# memvault:end {label}"),
        in_markdown: false,
    }
}

pub(super) fn set_section(text: &str, label: &str, lines: &str) -> Result<String, ConfigErrorKind> {
    parse_value(text)?;
    // Nothing may follow an empty flow-style sequence or mapping, so remove it.
    let kept: String =
        text.split_inclusive('\n').filter(|line| !matches!(line.trim_end(), "[]" | "{}")).collect();
    let edited = create_section(label).set_content(&kept, lines)?;
    // Flow style, other indentation or an existing key would invalidate the added lines.
    let has_managed = match (parse_value(&edited), parse_value(lines)?) {
        (Ok(Value::Array(all)), Value::Array(managed)) => managed.iter().all(|item| all.contains(item)),
        (Ok(all), Value::Object(managed)) => managed.iter().all(|(key, item)| all[key] == *item),
        _ => false,
    };
    if has_managed { Ok(edited) } else { Err(ConfigErrorKind::CannotMerge { lines: lines.into() }) }
}

pub(super) fn remove_section(text: &str, label: &str) -> Result<String, ConfigErrorKind> {
    let before = parse_value(text)?;
    let mut rest = create_section(label).remove_section(text)?;
    // Neither dsh nor Aider starts on a file without a value.
    if parse_value(&rest)?.is_null() && !before.is_null() {
        rest.push_str(if before.is_array() { "[]\n" } else { "{}\n" });
    }
    Ok(rest)
}
