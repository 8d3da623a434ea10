//! The knowledge graph of `@modelcontextprotocol/server-memory`: an entity or a relation on each line.

use memcore::NewMemory;
use serde::Deserialize;

use super::parsed::MAX_SHARED_BYTES;
use super::source::Source;
use super::{ParsedImport, json_lines};

/// Records have no ids, so equal text identifies a record regardless of its file.
const DOCUMENT: &str = "server-memory";

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum GraphRecord {
    Entity {
        name: String,
        entity_type: Option<String>,
        observations: Option<Vec<String>>,
    },
    Relation {
        from: String,
        to: String,
        relation_type: String,
    },
    #[serde(other)]
    Unknown,
}

pub fn read_graph(source: &Source, parsed: &mut ParsedImport) -> anyhow::Result<()> {
    for line in json_lines::read_values(source.open_reader()?) {
        let (number, value) = line?;
        let location = source.format_location(number);
        let record = value.and_then(|value| Ok((GraphRecord::deserialize(&value)?, value)));
        // Relations of one import share a time to skip conflict detection: an entity has many of one type.
        let time = matches!(record, Ok((GraphRecord::Relation { .. }, _))).then_some(parsed.now);
        let (texts, tags) = match record {
            Ok((GraphRecord::Entity { name, entity_type, .. }, _))
                if name.len().max(entity_type.as_ref().map_or(0, String::len)) > MAX_SHARED_BYTES =>
            {
                parsed.record_error(
                    location,
                    anyhow::anyhow!("its name or type has over {MAX_SHARED_BYTES} bytes"),
                );
                continue;
            }
            Ok((GraphRecord::Entity { name, entity_type, observations }, _)) => (
                format_observations(&name, entity_type.as_deref(), observations.unwrap_or_default()),
                Vec::from_iter(entity_type),
            ),
            Ok((GraphRecord::Relation { from, to, relation_type }, _)) => {
                (vec![format!("{from} {} {to}", relation_type.replace('_', " "))], Vec::new())
            }
            Ok((GraphRecord::Unknown, value)) => {
                parsed.record_skipped(location, format!("its type {} is not known", value["type"]));
                continue;
            }
            Err(error) => {
                parsed.record_error(location, error);
                continue;
            }
        };
        for text in texts {
            parsed.add_to_document(
                DOCUMENT,
                source,
                location.clone(),
                NewMemory { tags: tags.clone(), time, ..text.into() },
            );
        }
    }
    Ok(())
}

/// Prefixes each observation with the entity's `name`, since observations usually omit their subject.
fn format_observations(name: &str, entity_type: Option<&str>, mut observations: Vec<String>) -> Vec<String> {
    observations.retain(|observation| !observation.trim().is_empty());
    if observations.is_empty() {
        observations.push(entity_type.unwrap_or("entity").to_owned());
    }
    observations.iter().map(|observation| format!("{name}: {}", observation.trim())).collect()
}
