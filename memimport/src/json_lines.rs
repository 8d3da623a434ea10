//! Memvault's JSON lines format: each line is `{"text", ..}` or a complete exported memory.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use anyhow::{Context, anyhow, bail};
use jiff::Timestamp;
use memcore::{ImportItem, MemoryExport, NewMemory, Rule, Space};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Large enough for a maximum-size memory with many versions.
const MAX_LINE_BYTES: u64 = memhosts::json::MAX_RECORD_BYTES as u64;
const MAX_SKIPPED_BYTES: u64 = 1 << 30;

/// Yields each line's number with its import item or parse error.
pub fn read_items(
    input: impl BufRead,
    now: Timestamp,
) -> impl Iterator<Item = io::Result<(usize, anyhow::Result<ImportItem>)>> {
    read_objects(input, move |fields| parse_item(fields, now))
}

/// Yields each line's number with the result of `parse` on its object.
pub fn read_objects<T>(
    input: impl BufRead,
    parse: impl Fn(JsonFields) -> anyhow::Result<T>,
) -> impl Iterator<Item = io::Result<(usize, anyhow::Result<T>)>> {
    read_values(input)
        .map(move |line| line.map(|(number, value)| (number, value.and_then(parse_fields).and_then(&parse))))
}

/// Yields each line's number with its JSON value. Skips blank lines and comments.
pub fn read_values(
    mut input: impl BufRead,
) -> impl Iterator<Item = io::Result<(usize, anyhow::Result<Value>)>> {
    let (mut line_number, mut pending) = (0, VecDeque::new());
    let mut read_next = move || loop {
        line_number += 1;
        if pending.is_empty() {
            let mut bytes = Vec::new();
            match input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? as u64 {
                0 => return Ok(None),
                MAX_LINE_BYTES if !bytes.ends_with(b"\n") => {
                    let message = format!("has over {MAX_LINE_BYTES} bytes");
                    // An endless input, such as a device, has no next line.
                    if input.by_ref().take(MAX_SKIPPED_BYTES).skip_until(b'\n')? as u64 == MAX_SKIPPED_BYTES {
                        return Err(io::Error::other(format!(
                            "line {line_number} {message}, and no end was found"
                        )));
                    }
                    return Ok(Some((line_number, Err(anyhow!("it {message}")))));
                }
                // A carriage return alone also ends a line.
                _ => pending.extend(bytes.trim_ascii_end().split(|byte| *byte == b'\r').map(<[u8]>::to_vec)),
            }
        }
        let line = pending.pop_front().unwrap_or_default();
        match str::from_utf8(&line).map(trim_line) {
            Ok(None) => {}
            Ok(Some(line)) => return Ok(Some((line_number, parse_line(line)))),
            Err(_) => {
                return Ok(Some((line_number, Err(anyhow!(memcli::INVALID_UTF8)))));
            }
        }
    };
    std::iter::from_fn(move || read_next().transpose())
}

/// Returns the trimmed `line`, or `None` if it is blank, a comment or a Markdown code fence.
fn trim_line(line: &str) -> Option<&str> {
    // Files concatenated with `cat` have byte order marks in the middle.
    let line = line.trim_start_matches('\u{feff}').trim();
    Some(line)
        .filter(|line| !(line.is_empty() || ["#", "//", "```"].iter().any(|prefix| line.starts_with(prefix))))
}

/// Parses `line` as JSON. Errors give only the column, because the caller adds the line number.
fn parse_line(line: &str) -> anyhow::Result<Value> {
    memhosts::json::parse_value(line).map_err(|error| match error.to_string().split_once(" at line ") {
        Some((cause, _)) => anyhow!("column {}: {cause}", error.column()),
        None => error.into(),
    })
}

fn parse_fields(value: Value) -> anyhow::Result<JsonFields> {
    let Value::Object(object) = value else {
        bail!("expected an object such as {{\"text\": \"..\"}} on each line")
    };
    Ok(JsonFields(object.into_iter().map(|(name, value)| (name.trim().to_lowercase(), value)).collect()))
}

fn parse_item(fields: JsonFields, now: Timestamp) -> anyhow::Result<ImportItem> {
    if fields.0.contains_key("version") && fields.0.contains_key("changed") {
        return Ok(serde_json::from_value::<MemoryExport>(Value::Object(fields.0))?.try_into()?);
    }
    let rule =
        fields.parse_field("rule")?.or(fields.parse_field("always")?.unwrap_or(false).then(Rule::default));
    let time = fields.get_non_blank_string("time")?.map(|time| memcli::parse_time(&time, now)).transpose();
    let space = fields.parse_field("space")?.filter(|space| *space != Space::Project);
    let new_memory = NewMemory {
        text: fields.parse_field("text")?.context("it has no \"text\"")?,
        key: fields.get_non_blank_string("key")?,
        kind: fields
            .get_non_blank_string("kind")?
            .map(|kind| kind.parse())
            .transpose()
            .context("in \"kind\"")?,
        summary: fields.parse_field("summary")?,
        tags: fields.get_string_list("tags")?,
        files: fields.get_string_list("files")?,
        block: fields.parse_field("block")?,
        source: fields.parse_field("source")?,
        time: time.context("in \"time\"")?,
        local: fields.parse_field("local")?.unwrap_or(false),
        space,
        group: fields.get_non_blank_string("group")?.filter(|_| space == Some(Space::Group)),
        rule,
        ..NewMemory::default()
    };
    if let Some(status) =
        fields.get_non_blank_string("status")?.filter(|status| !status.eq_ignore_ascii_case("active"))
    {
        bail!("its status is \"{status}\", and only a line from `memvault export` can carry one");
    }
    Ok(new_memory.try_into()?)
}

pub struct JsonFields(Map<String, Value>);

impl JsonFields {
    pub fn parse_field<T: DeserializeOwned>(&self, name: &str) -> anyhow::Result<Option<T>> {
        let value = self.0.get(name).filter(|value| !value.is_null());
        value.map(|value| T::deserialize(value).with_context(|| format!("in \"{name}\""))).transpose()
    }

    /// Returns the field `name` if it is a non-blank string or a number.
    pub fn get_non_blank_string(&self, name: &str) -> anyhow::Result<Option<String>> {
        match self.0.get(name) {
            Some(Value::Number(number)) => Ok(Some(number.to_string())),
            _ => Ok(self.parse_field::<String>(name)?.filter(|text| !text.trim().is_empty())),
        }
    }

    /// Returns the field `name`, given as a list of strings or a comma-separated string.
    fn get_string_list(&self, name: &str) -> anyhow::Result<Vec<String>> {
        match self.0.get(name) {
            Some(Value::String(items)) => Ok(items.split(',').map(str::to_owned).collect()),
            _ => Ok(self.parse_field(name)?.unwrap_or_default()),
        }
    }
}
