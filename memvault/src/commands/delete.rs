//! `delete`: removes a memory from recall, or purges it.

use memcore::Id;
use serde_json::json;

use super::write_report::report_write;
use crate::context::CommandContext;
use crate::erasure::Erasure;
use crate::format;

#[derive(clap::Args)]
pub struct DeleteArgs {
    id: String,
    /// Erase it and its versions from the vault and from rendered rules files. This cannot be undone
    #[arg(long)]
    purge: bool,
}

impl DeleteArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let id: Id = self.id.parse()?;
        if !self.purge {
            return report_write(context, "Deleted", &context.scope.delete_memory(id)?);
        }
        // Maintenance completes an earlier purge that was killed after deleting the record.
        let scope = context.get_maintained_scope();
        let erasure = Erasure::for_memory(context, id)?;
        let restored = scope.purge_memory(id)?;
        let copies = erasure.remove_copies();
        let ids: Vec<Id> = restored.iter().map(|memory| memory.id).collect();
        context.print_report(
            &copies.extend_report(json!({"id": id, "outcome": "purged", "restored": ids})),
            || {
                let rows = restored.iter().map(|memory| {
                    format!(
                        "\nActive again:\n{}",
                        format::format_row(memory, false, context.get_vault().get_current_time())
                    )
                });
                format!("Erased {id} permanently.{}", rows.collect::<String>())
            },
        )?;
        if !context.scope.get_history().list_sessions(1)?.is_empty() {
            memcli::print_note("history that says it in other words stays; see `memvault history search`");
        }
        copies.print_notes();
        Ok(())
    }
}
