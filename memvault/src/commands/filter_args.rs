//! The filter flags of `search` and `list`.

use memcli::UsageError;
use memcore::{Filter, Kind, Space, Status};

use crate::context::CommandContext;

pub const NO_FILTER_MATCH: &str = "Nothing matches with these filters";

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Only this kind; repeat for any of several
    #[arg(long = "kind", value_name = "KIND")]
    kinds: Vec<Kind>,
    /// Only with this tag; repeat for all of several
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only in this block
    #[arg(long)]
    block: Option<String>,
    /// Only about this file or directory, relative to the workspace root, or to the working directory with ./
    #[arg(long)]
    file: Option<String>,
    /// active, superseded, quarantined or deleted
    #[arg(long, default_value_t)]
    status: Status,
    /// Only project, personal, group or unfiled
    #[arg(long)]
    space: Option<Space>,
    /// Stated since this date, time or age (2026-03-04, 7d)
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Stated through this date, or before this time or age
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

impl FilterArgs {
    pub fn into_filter(self, context: &CommandContext) -> anyhow::Result<Filter> {
        let time = |flag: &str, text: Option<String>| {
            let time = text
                .map(|text| memcli::parse_time_range(&text, context.get_vault().get_current_time()))
                .transpose();
            time.map_err(|error| UsageError(format!("in --{flag}: {error}")))
        };
        let Self { kinds, tags, block, file, status, space, since, until } = self;
        let since = time("since", since)?.map(|range| range.start);
        let until = time("until", until)?.map(|range| range.end);
        if since.zip(until).is_some_and(|(since, until)| since > until) {
            return Err(UsageError("--since is later than --until".into()).into());
        }
        Ok(Filter { kinds, tags, block, file, status, space, since, until, ..Filter::default() })
    }
}
