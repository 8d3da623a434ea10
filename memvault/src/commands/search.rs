//! `search`: finds memories by keyword and semantic search.

use std::num::NonZeroUsize;

use memcore::{Filter, Gate, Query, SearchMode};

use super::filter_args::{FilterArgs, NO_FILTER_MATCH};
use super::search_report::report_results;
use crate::context::CommandContext;

#[derive(clap::Args)]
pub struct SearchArgs {
    /// A question, keywords, a path or an error message. It is always plain text
    #[arg(allow_hyphen_values = true)]
    query: String,
    /// hybrid, keyword or semantic
    #[arg(long, default_value_t)]
    mode: SearchMode,
    /// Maximum number of results
    #[arg(long, value_name = "N", default_value = "10")]
    limit: NonZeroUsize,
    /// Show the best matches regardless of relevance
    #[arg(long)]
    no_gate: bool,
    #[command(flatten)]
    filters: FilterArgs,
}

impl SearchArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let Self { query: text, mode, limit, no_gate, filters } = self;
        let gate = if no_gate { Gate::Off } else { Gate::Lenient };
        let query = Query { text, mode, gate, limit: limit.get(), filter: filters.into_filter(context)? };
        let empty_message =
            if query.filter == Filter::default() { "Nothing matches" } else { NO_FILTER_MATCH };
        let search_results = if mode == SearchMode::Keyword {
            context.get_maintained_scope()
        } else {
            context.get_scope_with_model()?
        }
        .search(query)?;
        report_results(context, &search_results, empty_message)
    }
}
