//! `show`: prints one memory with its provenance and versions.

use std::fmt::Write;

use console::style;
use memcore::{Interface, Operation, Receipt};

use crate::context::CommandContext;
use crate::format;

#[derive(clap::Args)]
pub struct ShowArgs {
    id: String,
}

impl ShowArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let id = self.id.parse()?;
        let export = memcore::MemoryExport {
            memory: context.scope.get_memory(id)?,
            versions: context.scope.list_versions(id)?,
        };
        context.record_receipt(Receipt::from_memories(
            Interface::Cli,
            Operation::Recall,
            context.scope.get_project()?.map(|project| project.id),
            [&export.memory],
        ));
        context.print_report(&export, || {
            let memory = &export.memory;
            let extra_fields = [
                ("key", memory.key.clone()),
                ("quarantined", memory.threat.map(|threat| threat.to_string())),
            ];
            let details = memcli::list_memory_fields(memory)
                .into_iter()
                .chain(extra_fields.into_iter().filter_map(|(name, value)| Some((name, value?))));
            let mut text = format!(
                "{}\n{}",
                format::format_memory(memory, context.get_vault().get_current_time()),
                format::format_fields(details)
            );
            for version in export.versions.iter().rev() {
                let heading = format!(
                    "version {}, {}, {}",
                    version.version,
                    memcli::format_local_time(version.changed),
                    version.status
                );
                let changed_text = if version.text == memory.text {
                    String::new()
                } else {
                    format::indent_text(&version.text)
                };
                let _ = write!(text, "\n{}\n{changed_text}", style(heading).dim());
            }
            text
        })
    }
}
