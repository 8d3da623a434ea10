//! `restore`: reactivates a memory, or reverts it to an earlier version.

use super::write_report::report_write;
use crate::context::CommandContext;

#[derive(clap::Args)]
pub struct RestoreArgs {
    id: String,
    /// Revert to this earlier version, as `memvault show` lists it
    #[arg(long)]
    version: Option<String>,
}

impl RestoreArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let id = self.id.parse()?;
        let write_result = match self.version {
            Some(version) => context.get_scope_with_model()?.revert_to_version(id, version.parse()?)?,
            None => context.scope.restore_memory(id)?,
        };
        report_write(context, "Restored", &write_result)
    }
}
