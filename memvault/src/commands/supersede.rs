//! `supersede`: replaces a memory with a new one.

use memcore::NewMemory;

use super::field_args::MemoryFieldArgs;
use super::write_report::report_write;
use crate::context::CommandContext;

#[derive(clap::Args)]
pub struct SupersedeArgs {
    id: String,
    /// What is true now, or - to read it from standard input
    text: String,
    /// Why the old memory no longer holds
    #[arg(long)]
    reason: String,
    #[command(flatten)]
    labels: MemoryFieldArgs,
}

impl SupersedeArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let new_memory = NewMemory {
            replaces: Some(self.id.parse()?),
            reason: Some(self.reason),
            ..self.labels.into_new_memory(context, self.text)?
        };
        report_write(context, "Updated", &context.get_scope_with_model()?.remember(new_memory)?)
    }
}
