//! `move`: moves a memory to another space.

use super::write_report::report_write;
use crate::context::CommandContext;
use crate::destination::Destination;

#[derive(clap::Args)]
pub struct MoveArgs {
    id: String,
    /// project, local (this project, but never shared), personal, group:NAME or unfiled
    #[arg(long, value_name = "SPACE")]
    to: Destination,
}

impl MoveArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        report_write(context, "Put", &self.to.move_memory(&context.scope, self.id.parse()?)?)
    }
}
