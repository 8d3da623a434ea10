//! `block`: creates, lists and deletes blocks.

use anyhow::ensure;
use memcli::format_count;
use serde_json::json;

use crate::context::CommandContext;
use crate::format;

#[derive(clap::Subcommand)]
pub enum BlockCommand {
    /// Create a block, or change its description
    Create {
        /// Its name, such as auth-service
        name: String,
        /// What belongs in it
        description: Option<String>,
    },
    /// List the blocks, with how many memories each has
    List,
    /// Delete a block's memories and logs from this project. Each can be restored
    Delete {
        /// Its name
        name: String,
        /// Needed unless the block is empty
        #[arg(long)]
        yes: bool,
    },
}

impl BlockCommand {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        match self {
            Self::Create { name, description } => {
                let write_result =
                    context.get_scope_with_model()?.create_block(&name, description.as_deref())?;
                let json = json!({"name": write_result.memory.block, "id": write_result.memory.id, "outcome": write_result.outcome});
                context.print_report(&json, || {
                    format::format_row(&write_result.memory, false, context.get_vault().get_current_time())
                })
            }
            Self::List => {
                let blocks = context.get_maintained_scope().list_blocks()?;
                context.print_report(&json!({"blocks": blocks}), || match &blocks[..] {
                    [] => "No blocks.".to_owned(),
                    _ => blocks.iter().map(|block| block.format_line() + "\n").collect(),
                })
            }
            Self::Delete { name, yes } => {
                let memory_count = context.scope.get_block(&name)?.memories;
                ensure!(
                    yes || memory_count == 0,
                    "the block has {}; add --yes to delete them",
                    format_count(memory_count, "memory")
                );
                let ids: Vec<_> = context
                    .scope
                    .delete_block(&name)?
                    .iter()
                    .map(|write_result| write_result.memory.id)
                    .collect();
                context.print_report(&json!({"deleted": ids}), || {
                    format!(
                        "Deleted {}. `memvault list --status deleted` shows them.",
                        format_count(ids.len(), "memory")
                    )
                })
            }
        }
    }
}
