//! Prints the results of `search` and `list`, and records their receipt.

use memcore::{Interface, Memory, Operation, Receipt, SearchResults};
use serde::Serialize;

use crate::context::CommandContext;
use crate::format;

/// A receipt names only the first results, so that listing a large vault does not fill the receipts' size limit.
const MAX_RECEIPT_IDS: usize = 100;

#[derive(Serialize)]
struct SearchOutput<'a, T> {
    results: Vec<T>,
    project: &'a Option<String>,
}

#[derive(Serialize)]
struct ScoredMemory<'a> {
    #[serde(flatten)]
    memory: &'a Memory,
    score: f32,
    weak: bool,
}

pub fn report_results(
    context: &CommandContext,
    search_results: &SearchResults,
    empty_message: &str,
) -> anyhow::Result<()> {
    context.record_receipt(Receipt::from_memories(
        Interface::Cli,
        Operation::Recall,
        search_results.project_id,
        search_results.hits.iter().take(MAX_RECEIPT_IDS).map(|hit| &hit.memory),
    ));
    let results = search_results
        .hits
        .iter()
        .map(|hit| ScoredMemory { memory: &hit.memory, score: hit.score, weak: hit.weak })
        .collect();
    if search_results.hits.is_empty() && !context.json {
        let location = search_results
            .project
            .as_ref()
            .map_or("outside any project".into(), |name| format!("in project {name}"));
        eprintln!("{empty_message} {location}.");
        super::project::suggest_link(context)?;
    }
    let now = context.get_vault().get_current_time();
    context.print_report(&SearchOutput { results, project: &search_results.project }, || {
        search_results.hits.iter().map(|hit| format::format_row(&hit.memory, hit.weak, now) + "\n").collect()
    })
}
