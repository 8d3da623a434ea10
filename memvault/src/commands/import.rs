//! `import`: imports memories from a file, a directory or standard input.

use std::path::PathBuf;
use std::process::ExitCode;

use memcore::{Launch, WriteTarget};
use memimport::{ImportMode, MemorySource};

use crate::context::CommandContext;
use crate::import_progress::create_event_printer;

#[derive(clap::Args)]
pub struct ImportArgs {
    /// A file or a directory; . for this project's agent files; - for JSON lines on standard input
    path: PathBuf,
    /// List what would be imported, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Import into the personal space, which every project sees
    #[arg(long)]
    personal: bool,
}

impl ImportArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<ExitCode> {
        let source = if self.path.as_path() == "-" {
            MemorySource::from_json_lines("-", std::io::stdin())
        } else {
            MemorySource::open(&context.scope, &self.path)?
        };
        let (mode, mut scope) = if self.dry_run {
            (ImportMode::DryRun, context.scope.clone())
        } else {
            (ImportMode::Write, context.get_scope_with_model()?.clone())
        };
        if self.personal {
            let launch = Launch { write_target: WriteTarget::Personal, ..scope.get_launch().clone() };
            scope = context.get_vault().scope(launch);
        }
        let report = memimport::import_memories(&scope, source, mode, create_event_printer())?;
        context.print_report(&report, || report.to_string())?;
        if let Some(error) = report.failure {
            return Err(error);
        }
        Ok(if report.problems.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
