//! `list`: lists memories, newest first.

use std::num::NonZeroUsize;

use memcore::{Filter, Query};

use super::filter_args::{FilterArgs, NO_FILTER_MATCH};
use super::search_report::report_results;
use crate::context::CommandContext;

#[derive(clap::Args)]
pub struct ListArgs {
    /// Only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    #[command(flatten)]
    filters: FilterArgs,
}

impl ListArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let limit = self.limit.map_or(usize::MAX, NonZeroUsize::get);
        let filter = self.filters.into_filter(context)?;
        let empty_message = if filter == Filter::default() { "No memories" } else { NO_FILTER_MATCH };
        report_results(
            context,
            &context.get_maintained_scope().search(Query { limit, filter, .."".into() })?,
            empty_message,
        )
    }
}
