//! The graph endpoint: a few dozen linked memories, around one memory, matching a query, or the newest.
//!
//! Memories that share a file or a tag are each linked to a node for it, and not to each other.

use std::collections::{BTreeMap, BTreeSet};

use memcore::{Filter, Id, Memory, Query, Scope};
use serde::Deserialize;
use serde_json::{Value, json};

use super::summary::{find_linked_memory, serialize_summary};
use super::{ApiRequest, ApiResult};

const MAX_MEMORIES: usize = 36;
/// The number of initial memories. Their linked memories fill the graph up to `MAX_MEMORIES`.
const MAX_SEED_COUNT: usize = 28;
const NEIGHBOR_COUNT: usize = 6;
/// How many of a memory's tags, and of its files, are followed.
const MAX_FOLLOWED_LABELS: usize = 2;
const MAX_HUBS: usize = 12;
const MIN_RELATED_COSINE: f32 = 0.45;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GraphRequest {
    focus: Option<Id>,
    query: String,
    tag: Option<String>,
    file: Option<String>,
}

pub fn build_graph(
    ApiRequest { context, .. }: &ApiRequest<'_>,
    GraphRequest { focus, query, tag, file }: GraphRequest,
) -> ApiResult {
    let scope = &context.scope;
    let mut memories = match focus {
        Some(id) => find_neighbors(scope, scope.get_memory(id)?)?,
        None => find_matching(
            scope,
            &query,
            Filter { tags: Vec::from_iter(tag), file, ..Filter::default() },
            MAX_SEED_COUNT,
        )?,
    };
    let mut index = 0;
    while index < memories.len() {
        for (id, _) in list_explicit_links(&memories[index]) {
            if memories.len() < MAX_MEMORIES && memories.iter().all(|memory| memory.id != id) {
                memories.extend(find_linked_memory(scope, id)?);
            }
        }
        index += 1;
    }

    let ids: Vec<Id> = memories.iter().map(|memory| memory.id).collect();
    let nearest =
        scope.find_nearest_neighbors(&ids)?.into_iter().filter(|(.., cosine)| *cosine >= MIN_RELATED_COSINE);
    let mut links: Vec<_> = memories
        .iter()
        .flat_map(|memory| list_explicit_links(memory).into_iter().map(|(to, link)| (memory.id, to, link)))
        .filter(|(_, to, link)| ids.contains(to) && *link != SUPERSEDED_BY)
        .chain(nearest.map(|(from, to, _)| (from, to, "related")))
        .collect();
    let mut pairs = BTreeSet::new();
    links.retain(|(from, to, _)| pairs.insert((*from.min(to), *from.max(to))));
    let links = links.into_iter().map(|(from, to, link)| json!({"from": from, "to": to, "link": link}));
    Ok(json!({
        "memories": memories.iter().map(serialize_summary).collect::<Value>(),
        "links": links.collect::<Value>(),
        "hubs": build_hubs(&memories),
    }))
}

fn find_matching(scope: &Scope, text: &str, filter: Filter, limit: usize) -> memcore::Result<Vec<Memory>> {
    let hits = scope.search(Query { limit, filter, ..text.into() })?.hits;
    Ok(hits.into_iter().map(|hit| hit.memory).collect())
}

fn find_neighbors(scope: &Scope, center: Memory) -> memcore::Result<Vec<Memory>> {
    let mut neighbors =
        find_matching(scope, center.get_display_text(), Filter::default(), NEIGHBOR_COUNT + 1)?;
    let tags = center.tags.iter().map(|tag| Filter { tags: vec![tag.clone()], ..Filter::default() });
    let files = center.files.iter().map(|file| Filter { file: Some(file.clone()), ..Filter::default() });
    for filter in tags.take(MAX_FOLLOWED_LABELS).chain(files.take(MAX_FOLLOWED_LABELS)) {
        neighbors.extend(find_matching(scope, "", filter, NEIGHBOR_COUNT)?);
    }
    let mut seen = BTreeSet::new();
    Ok([center]
        .into_iter()
        .chain(neighbors)
        .filter(|memory| seen.insert(memory.id))
        .take(MAX_SEED_COUNT)
        .collect())
}

/// This link is traversed, but drawn as `supersedes` from the other memory.
const SUPERSEDED_BY: &str = "superseded by";

fn list_explicit_links(memory: &Memory) -> Vec<(Id, &'static str)> {
    let conflicts = memory.conflicts.iter().map(|conflict| (conflict.id, "conflicts"));
    conflicts
        .chain(memory.replaces.iter().map(|id| (*id, "supersedes")))
        .chain(memory.replaced_by.map(|id| (id, SUPERSEDED_BY)))
        .chain(memory.restates.iter().map(|id| (*id, "related")))
        .collect()
}

/// Returns the files and tags shared by the most `memories`.
fn build_hubs(memories: &[Memory]) -> Value {
    let mut members = BTreeMap::<_, Vec<Id>>::new();
    for memory in memories {
        let labels = memory.files.iter().map(|file| ("file", file));
        for label in labels.chain(memory.tags.iter().map(|tag| ("tag", tag))) {
            members.entry(label).or_default().push(memory.id);
        }
    }
    let mut hubs: Vec<_> = members.into_iter().filter(|(_, ids)| ids.len() > 1).collect();
    hubs.sort_by_key(|(_, ids)| std::cmp::Reverse(ids.len()));
    let serialize_hub = |((link, name), ids)| json!({"link": link, "name": name, "members": ids});
    hubs.into_iter().take(MAX_HUBS).map(serialize_hub).collect()
}
