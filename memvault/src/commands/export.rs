//! `export`: prints memories as JSON lines.

use crate::context::CommandContext;

pub fn run(context: &CommandContext) -> anyhow::Result<()> {
    context.scope.export_memories(|exported| memcli::print_json(&exported))
}
