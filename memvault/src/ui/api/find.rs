//! Read endpoints: search, memory details, rules and the context preview for a prompt.

use std::collections::{BTreeSet, HashSet};

use memcore::{Briefing, Filter, Gate, Hit, Id, Kind, Memory, Query, Scope, SearchMode, Space, Status};
use serde::Deserialize;
use serde_json::{Value, json};

use super::summary::{find_linked_memory, serialize_summary};
use super::{ApiRequest, ApiResult, IdRequest};

const MAX_RESULTS: usize = 1000;
/// The length of the text prefix that is scanned for query terms.
const MAX_HIGHLIGHT_BYTES: usize = 8 << 10;
const MAX_VERSIONS: usize = 30;
const MAX_LINKED: usize = 12;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchRequest {
    query: String,
    mode: SearchMode,
    limit: Option<usize>,
    no_gate: bool,
    kind: Option<Kind>,
    tag: Option<String>,
    block: Option<String>,
    file: Option<String>,
    status: Status,
    space: Option<Space>,
    since: Option<String>,
}

pub fn search_memories(ApiRequest { context, .. }: &ApiRequest<'_>, arguments: SearchRequest) -> ApiResult {
    let SearchRequest { query, mode, limit, no_gate, kind, tag, block, file, status, space, since } =
        arguments;
    let since =
        since.map(|text| memcli::parse_time(&text, context.get_vault().get_current_time())).transpose()?;
    let (kinds, tags) = (Vec::from_iter(kind), Vec::from_iter(tag));
    let filter = Filter { kinds, tags, block, file, status, space, since, ..Filter::default() };
    let (text, limit) = (complete_query(&context.scope, &query)?, limit.unwrap_or(50).min(MAX_RESULTS));
    let gate = if no_gate { Gate::Off } else { Gate::Lenient };
    let search_results =
        context.scope.search(Query { text: text.clone(), mode, gate, limit: limit + 1, filter })?;
    let serialize_hit = build_hit_serializer(&text);
    let results: Value =
        search_results.hits.iter().take(limit).map(|hit| serialize_hit(hit, hit.weak)).collect();
    Ok(json!({"results": results, "more": search_results.hits.len() > limit, "searched": text}))
}

/// Returns `query` with its last word completed, if that is a partial word.
fn complete_query(scope: &Scope, query: &str) -> memcore::Result<String> {
    let prefix = query.trim_end_matches(char::is_alphabetic);
    let is_word_start = prefix.is_empty() || prefix.ends_with(char::is_whitespace);
    let word = if is_word_start { scope.complete_word(&query[prefix.len()..])? } else { None };
    Ok(word.map_or_else(|| query.to_owned(), |word| format!("{prefix}{word}")))
}

/// Returns a function that serializes a hit's summary with the reasons why it matches `query`.
fn build_hit_serializer(query: &str) -> impl Fn(&Hit, bool) -> Value {
    let terms = collect_terms(query);
    move |Hit { memory, features, .. }, weak| {
        let mut summary = serialize_summary(memory);
        if !terms.is_empty() {
            let text = &memory.text[..memory.text.floor_char_boundary(MAX_HIGHLIGHT_BYTES)];
            let labels = memory.summary.iter().chain(&memory.tags).chain(&memory.files).map(String::as_str);
            summary["why"] = json!({
                "words": find_matching_words(&terms, labels.chain([text])),
                "cosine": features.and_then(|features| features.get_cosine()),
                "weak": weak,
                "rival": features.is_none() && !memory.conflicts.is_empty(),
            });
        }
        summary
    }
}

pub fn collect_terms(text: &str) -> HashSet<String> {
    let mut terms = HashSet::new();
    memtext::visit_terms(text, |term, _| _ = terms.insert(term.to_owned()));
    terms
}

/// Returns the words in `texts`, in their original spelling, that contain one of `terms`.
pub fn find_matching_words<'a>(
    terms: &HashSet<String>,
    texts: impl Iterator<Item = &'a str>,
) -> BTreeSet<&'a str> {
    let mut matches = BTreeSet::new();
    for word in texts.flat_map(|text| text.split(|character: char| !character.is_alphanumeric())) {
        memtext::visit_terms(word, |term, _| {
            if terms.contains(term) {
                // In scripts without spaces, return only the matching term instead of the whole run.
                let start = word.find(term).filter(|_| term.starts_with(memtext::is_unspaced));
                matches.insert(start.map_or(word, |start| &word[start..start + term.len()]));
            }
        });
    }
    matches
}

pub fn get_memory(ApiRequest { context, .. }: &ApiRequest<'_>, IdRequest { id }: IdRequest) -> ApiResult {
    let (scope, memory) = (&context.scope, context.scope.get_memory(id)?);
    let versions = scope.list_versions(id)?;
    let serialize_linked = |ids: Vec<Id>| {
        let linked =
            ids.into_iter().take(MAX_LINKED).filter_map(|id| find_linked_memory(scope, id).transpose());
        linked.map(|memory| Ok(serialize_summary(&memory?))).collect::<memcore::Result<Value>>()
    };
    // The author is whoever first wrote the current text, not whoever later labeled or moved it.
    let origin =
        versions.iter().rev().take_while(|older| older.text == memory.text).last().unwrap_or(&memory);
    Ok(json!({
        "origin": origin.provenance,
        "threat": memory.threat.map(|threat| threat.to_string()),
        "versions": versions.iter().rev().take(MAX_VERSIONS).collect::<Vec<_>>(),
        "version_count": versions.len() + 1,
        "successors": collect_lineage(scope, &memory, |memory| Vec::from_iter(memory.replaced_by))?,
        "predecessors": collect_lineage(scope, &memory, |memory| memory.replaces.clone())?,
        "conflicts": serialize_linked(memory.conflicts.iter().map(|conflict| conflict.id).collect())?,
        "restates": serialize_linked(memory.restates.clone())?,
        "memory": memory,
    }))
}

/// Returns the memories reachable from `start` through `get_links`, in breadth-first order.
fn collect_lineage(
    scope: &Scope,
    start: &Memory,
    get_links: fn(&Memory) -> Vec<Id>,
) -> memcore::Result<Vec<Value>> {
    let (mut ids, mut summaries) = (get_links(start), Vec::new());
    for index in 0..MAX_LINKED {
        let Some(&id) = ids.get(index).filter(|id| **id != start.id) else { break };
        if let Some(memory) = find_linked_memory(scope, id)? {
            ids.extend(get_links(&memory));
            summaries.push(serialize_summary(&memory));
        }
    }
    Ok(summaries)
}

#[derive(Deserialize)]
pub struct ContextRequest {
    prompt: String,
    host: Option<String>,
    #[serde(default)]
    subagent: bool,
}

pub fn preview_context(
    ApiRequest { context, .. }: &ApiRequest<'_>,
    ContextRequest { prompt, host, subagent }: ContextRequest,
) -> ApiResult {
    let briefing =
        if prompt.trim().is_empty() { Briefing::for_session_start() } else { Briefing::prompt(&prompt) };
    let packet = context.build_packet(host, &Briefing { subagent, ..briefing })?;
    let hits = match prompt.trim() {
        "" => Vec::new(),
        prompt => context.scope.search(Query { limit: 8, ..prompt.into() })?.hits,
    };
    let serialize_hit = build_hit_serializer(&prompt);
    let delivered = packet.memories.iter().map(|memory| {
        let hit = hits.iter().find(|hit| hit.memory.id == memory.id);
        // It passed the hook's gate, so it is not shown as weak even if the search rates it so.
        hit.map_or_else(|| serialize_summary(memory), |hit| serialize_hit(hit, false))
    });
    let withheld =
        hits.iter().filter(|hit| packet.memories.iter().all(|delivered| delivered.id != hit.memory.id));
    Ok(json!({
        "text": packet.text,
        "given": delivered.collect::<Value>(),
        "held_back": withheld.map(|hit| serialize_hit(hit, hit.weak)).collect::<Value>(),
        "rules_left_out": packet.omitted_rules.len(),
    }))
}

pub fn list_rules(ApiRequest { context, .. }: &ApiRequest<'_>, _: super::EmptyRequest) -> ApiResult {
    Ok(
        json!({"results": context.scope.list_rules()?.iter().take(MAX_RESULTS).map(serialize_summary).collect::<Value>()}),
    )
}
