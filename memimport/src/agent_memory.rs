//! Imports from agent-memory-mcp: its export, its database, and memory-sync's shared export directories.

use std::collections::{BTreeMap, HashSet};
use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::Context;
use jiff::Timestamp;
use memcore::{Kind, NewMemory};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::ParsedImport;
use super::source::Source;

pub const SYNC_CONFIG: &str = ".memory-store.json";
pub const SYNCED_EXPORT: &str = "memories.json";

#[derive(Deserialize)]
struct SourceRecord {
    id: String,
    content: String,
    #[serde(rename = "type")]
    class: String,
    title: Option<String>,
    tags: Option<Vec<String>>,
    context: Option<String>,
    metadata: Option<Metadata>,
    created_at: Option<String>,
    valid_until: Option<String>,
    superseded_by: Option<String>,
    replaces: Option<String>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    entity: Option<String>,
    lifecycle_status: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SyncConfig {
    store_dir: Option<PathBuf>,
    /// Maps each excluded id to the reason.
    excluded_memory_ids: Option<BTreeMap<String, String>>,
}

impl SyncConfig {
    fn read_from_path(path: &Path) -> anyhow::Result<Self> {
        Ok(serde_json::from_str(&memcli::read_text(path)?)?)
    }
}

/// Returns the path of each host's export, sorted.
pub fn list_synced_exports(config: &Source) -> anyhow::Result<Vec<PathBuf>> {
    let store =
        SyncConfig::read_from_path(&config.path)?.store_dir.unwrap_or_else(|| "data/memory-store".into());
    let store = config.path.with_file_name(store);
    let hosts = store.read_dir().with_context(|| format!("could not open {}", store.display()))?;
    let mut exports =
        hosts.map(|host| Ok(host?.path().join(SYNCED_EXPORT))).collect::<anyhow::Result<Vec<_>>>()?;
    exports.retain(|export| export.is_file());
    exports.sort();
    Ok(exports)
}

pub fn read_export(source: &Source, parsed: &mut ParsedImport) -> anyhow::Result<()> {
    let mut input = source.open_reader()?;
    input.skip_until(b'[')?;
    read_records(
        source,
        std::iter::from_fn(|| memhosts::json::try_read_next_item(&mut input).transpose()),
        parsed,
    )
}

pub fn read_database(source: &Source, parsed: &mut ParsedImport) -> anyhow::Result<()> {
    let database = Connection::open_with_flags(&source.path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // Select all columns, because older versions lack some.
    let mut query = database
        .prepare("SELECT * FROM memories ORDER BY created_at")
        .context("it is not agent-memory-mcp's database")?;
    let columns: Vec<String> = query.column_names().map(Into::into).collect();
    let rows = query.query_map([], |row| {
        let mut fields = Map::new();
        for (index, column) in columns.iter().enumerate() {
            let ValueRef::Text(text) = row.get_ref(index)? else { continue };
            let text = String::from_utf8_lossy(text);
            let nested =
                matches!(column.as_str(), "tags" | "metadata").then(|| serde_json::from_str(&text).ok());
            fields.insert(column.clone(), nested.unwrap_or_else(|| Some(text.into())).unwrap_or_default());
        }
        Ok(Ok(Value::Object(fields)))
    })?;
    read_records(source, rows, parsed)
}

/// Parses `values`. An inner error fails one record; an outer error ends the input and keeps earlier ones.
fn read_records<E: std::error::Error + Send + Sync + 'static>(
    source: &Source,
    values: impl Iterator<Item = Result<std::io::Result<Value>, E>>,
    parsed: &mut ParsedImport,
) -> anyhow::Result<()> {
    let config = source
        .path
        .ancestors()
        .skip(1)
        .map(|directory| directory.join(SYNC_CONFIG))
        .find(|path| path.is_file());
    let config = config
        .map(|path| SyncConfig::read_from_path(&path).with_context(|| format!("in {}", path.display())));
    let excluded = config.transpose()?.unwrap_or_default().excluded_memory_ids.unwrap_or_default();

    let mut accepted = Vec::new();
    for (value, number) in values.zip(1..) {
        let location = format!("{}, record {number}", source.name);
        let value = match value {
            Ok(value) => value,
            Err(error) => {
                parsed.record_error(
                    location,
                    anyhow::Error::from(error).context("the rest of the file cannot be read"),
                );
                break;
            }
        };
        match value.and_then(|value| Ok(serde_json::from_value::<SourceRecord>(value)?)) {
            Err(error) => parsed.record_error(location, error),
            Ok(record) => match (excluded.get(&record.id), record.classify_kind()) {
                (Some(reason), _) => {
                    parsed.record_skipped(location, format!("{SYNC_CONFIG} excludes it: {reason}"))
                }
                (_, Err(reason)) => parsed.record_skipped(location, reason),
                (_, Ok(kind)) => accepted.push((location, record, kind)),
            },
        }
    }
    let ids: HashSet<&String> = accepted.iter().map(|(_, record, _)| &record.id).collect();
    let is_accepted = |id: &&String| ids.contains(id);
    let supersessions: Vec<(&String, &String)> = accepted
        .iter()
        .flat_map(|(_, record, _)| {
            let forward = record.superseded_by.iter().filter(is_accepted).map(|new| (&record.id, new));
            forward.chain(record.replaces.iter().filter(is_accepted).map(|old| (old, &record.id)))
        })
        .collect();
    let replaced: HashSet<&String> = supersessions.iter().map(|(old, _)| *old).collect();
    for (location, record, kind) in &accepted {
        let has_successor = replaced.contains(&record.id);
        match record
            .to_new_memory(*kind, parsed.now)
            .and_then(|new_memory| Ok((new_memory, record.is_obsolete(parsed.now)?)))
        {
            Err(error) => parsed.record_error(location.clone(), error),
            Ok((_, true)) if !has_successor => {
                parsed
                    .record_skipped(location.clone(), "it is no longer true, and no record here replaces it");
                parsed.documents.push(build_key(&record.id));
            }
            Ok((new_memory, _)) => parsed.add_keyed(source, location.clone(), new_memory),
        }
    }
    parsed.supersessions.extend(supersessions.iter().map(|(old, new)| (build_key(old), build_key(new))));
    Ok(())
}

fn build_key(id: &str) -> String {
    format!("agent-memory-mcp:{id}")
}

impl SourceRecord {
    /// Returns the record's kind, if it implies one, or the reason to skip the record.
    fn classify_kind(&self) -> Result<Option<Kind>, String> {
        let is_known =
            |status: &str| matches!(status, "draft" | "active" | "canonical" | "outdated" | "superseded");
        if let Some(status) = self.get_status().filter(|status| !is_known(status)) {
            return Err(format!("its status \"{status}\" is not known"));
        }
        let entity = self.metadata.as_ref().and_then(|metadata| get_non_blank(&metadata.entity));
        match (self.class.to_lowercase().as_str(), entity.map(str::to_lowercase).as_deref()) {
            ("working", _) => Err("working memory is a task's scratch notes".into()),
            (class, _) if !matches!(class, "episodic" | "semantic" | "procedural" | "documentation") => {
                Err(format!("its type \"{class}\" is not known"))
            }
            (_, Some("decision")) => Ok(Some(Kind::Decision)),
            (_, Some("incident" | "postmortem" | "caveat")) => Ok(Some(Kind::Gotcha)),
            (_, Some("runbook" | "procedure")) | ("procedural", None) => Ok(Some(Kind::Procedure)),
            (_, Some("migration-note")) => Ok(Some(Kind::Change)),
            (_, Some("dead_end")) => Ok(Some(Kind::Rejected)),
            (_, Some(entity)) => Err(format!("its entity \"{entity}\" is not known")),
            (_, None) => Ok(None),
        }
    }

    fn get_status(&self) -> Option<String> {
        get_non_blank(&self.metadata.as_ref()?.lifecycle_status).map(str::to_lowercase)
    }

    fn is_obsolete(&self, now: Timestamp) -> anyhow::Result<bool> {
        let end = get_non_blank(&self.valid_until)
            .map(|end| parse_record_time(end, now))
            .transpose()
            .context("in \"valid_until\"")?;
        Ok(matches!(self.get_status().as_deref(), Some("outdated" | "superseded"))
            || get_non_blank(&self.superseded_by).is_some()
            || end.is_some_and(|end| end <= now))
    }

    fn to_new_memory(&self, kind: Option<Kind>, now: Timestamp) -> anyhow::Result<NewMemory> {
        let text = match get_non_blank(&self.title).filter(|title| !self.content.contains(title)) {
            Some(title) => format!("{title}: {}", self.content.trim()),
            None => self.content.clone(),
        };
        Ok(NewMemory {
            text: if kind == Some(Kind::Rejected) {
                memtext::add_kind_prefix(Kind::Rejected, &text)
            } else {
                text
            },
            kind,
            key: Some(build_key(&self.id)),
            tags: self.tags.iter().flatten().chain(&self.context).cloned().collect(),
            time: get_non_blank(&self.created_at)
                .map(|text| parse_record_time(text, now))
                .transpose()
                .context("in \"created_at\"")?,
            ..NewMemory::default()
        })
    }
}

fn get_non_blank(field: &Option<String>) -> Option<&str> {
    field.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

/// Parses a time, including Go's format in the database: `2026-03-04 09:30:00 +0100 CET`.
fn parse_record_time(text: &str, now: Timestamp) -> memcore::Result<Timestamp> {
    match text.split(' ').collect::<Vec<_>>()[..] {
        [date, time_of_day, offset, ..] if offset.starts_with(['+', '-']) => {
            memcli::parse_time(&format!("{date}T{time_of_day}{offset}"), now)
        }
        _ => memcli::parse_time(text, now),
    }
}
