//! `extract`: suggests memories from a file or from history, and stores the accepted ones.

use std::path::PathBuf;

use anyhow::Context;
use memcore::Id;
use memcore::curation::{ExtractionSource, MemorySuggestion};
use serde_json::json;

use super::write_report::report_written;
use crate::context::CommandContext;

#[derive(clap::Args)]
pub struct ExtractArgs {
    /// A file inside the workspace
    #[arg(required_unless_present = "history")]
    path: Option<PathBuf>,
    /// Extract from a past session instead [default: the latest five]
    #[arg(long, value_name = "SESSION", conflicts_with = "path")]
    history: Option<Option<Id>>,
    /// Store these candidates. Without it nothing is written
    #[arg(long, value_name = "ID", num_args = 1.., value_delimiter = ',')]
    accept: Vec<Id>,
    /// The block for the accepted candidates
    #[arg(long, requires = "accept")]
    block: Option<String>,
}

impl ExtractArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let scope = context.get_maintained_scope();
        let candidates = match &self.path {
            Some(path) => {
                let (name, text, is_private) =
                    memcli::read_workspace_file(scope, &std::path::absolute(path)?)?;
                scope.extract_suggestions(
                    ExtractionSource::File { name: &name, text: &text, private: is_private },
                    usize::MAX,
                )?
            }
            None => {
                scope.extract_suggestions(ExtractionSource::History(self.history.flatten()), usize::MAX)?
            }
        };
        if self.accept.is_empty() {
            return context.print_report(&json!({"candidates": candidates}), || match &candidates[..] {
                [] => "Nothing new to remember was found.".to_owned(),
                _ => {
                    candidates.iter().map(|candidate| candidate.format_line() + "\n").collect::<String>()
                        + "Nothing was written. Add `--accept ID..` to store some."
                }
            });
        }
        let find_candidate = |id: &Id| {
            let candidate = candidates.iter().find(|candidate| candidate.id == *id);
            candidate.with_context(|| {
                format!("{id} is not a candidate; it may be stored already, or its text has changed")
            })
        };
        let selected: Vec<&MemorySuggestion> =
            self.accept.iter().map(find_candidate).collect::<anyhow::Result<_>>()?;
        report_written(
            context,
            &context.get_scope_with_model()?.accept_suggestions(selected, self.block.as_deref())?,
        )
    }
}
