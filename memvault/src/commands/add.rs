//! `add`: stores a new memory.

use memcore::{NewMemory, Space};

use super::field_args::MemoryFieldArgs;
use super::write_report::report_write;
use crate::context::CommandContext;

#[derive(clap::Args)]
pub struct AddArgs {
    /// One fact that stands alone, or - to read it from standard input
    text: String,
    #[command(flatten)]
    labels: MemoryFieldArgs,
    /// Your own name for it: the same key with new text updates the memory
    #[arg(long)]
    key: Option<String>,
    /// Where you learned it
    #[arg(long)]
    source: Option<String>,
    /// Keep it in this project, but never share it with the team
    #[arg(long, conflicts_with = "personal")]
    local: bool,
    /// Have it recalled in every project
    #[arg(long)]
    personal: bool,
    /// Put it in this group, for every project that is bound to it
    #[arg(long, conflicts_with_all = ["local", "personal"])]
    group: Option<String>,
}

impl AddArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let Self { text, labels, key, source, local, personal, group } = self;
        let new_memory = NewMemory {
            key,
            source,
            local,
            group,
            space: personal.then_some(Space::Personal),
            ..labels.into_new_memory(context, text)?
        };
        report_write(context, "Updated", &context.get_scope_with_model()?.remember(new_memory)?)
    }
}
