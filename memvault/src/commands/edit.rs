//! `edit`: changes a memory in place, as a new version.

use memcli::UsageError;

use super::field_args::MemoryFieldArgs;
use super::write_report::report_write;
use crate::context::{CommandContext, read_text_argument};

#[derive(clap::Args)]
pub struct EditArgs {
    id: String,
    /// The new text, or - to read it from standard input
    #[arg(value_name = "TEXT")]
    new_text: Option<String>,
    /// The new text, as a flag
    #[arg(long, conflicts_with = "new_text", allow_hyphen_values = true)]
    text: Option<String>,
    #[command(flatten)]
    labels: MemoryFieldArgs,
    /// Make a rule an ordinary memory
    #[arg(long, conflicts_with = "always")]
    no_always: bool,
}

impl EditArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        self.labels.warn_about_unknown_audience(context);
        let MemoryFieldArgs { kind, summary, tags, files, block, always, priority, audience } = self.labels;
        let text = self.new_text.or(self.text).map(read_text_argument).transpose()?;
        let always = (always || self.no_always).then_some(always);
        let patch =
            memcore::MemoryPatch { text, kind, summary, tags, files, block, always, priority, audience };
        if patch == memcore::MemoryPatch::default() {
            return Err(UsageError(
                "nothing to change; give the new text, or a flag such as --kind or --tag".into(),
            )
            .into());
        }
        report_write(
            context,
            "Updated",
            &context.get_scope_with_model()?.edit_memory(self.id.parse()?, patch)?,
        )
    }
}
