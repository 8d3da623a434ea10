//! `memgrade audit` and `memgrade leaks`. Each `run` returns true if there are no findings.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Context;
use memcli::format_count;
use memgrade::leaks::NgramIndex;
use memgrade::{audit, leaks};
use memtext::escape_line;

use super::GlobalOptions;
use super::table::format_table;

#[derive(clap::Args)]
pub struct AuditArgs {
    /// Total timeout for the server
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..=3600))]
    timeout: u64,
    /// The command that starts the server on standard input and output
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl AuditArgs {
    pub(super) fn run(&self, options: &GlobalOptions) -> anyhow::Result<bool> {
        let mut server = Command::new(&self.command[0]);
        server.args(&self.command[1..]);
        let audit = audit::audit_server(server, Duration::from_secs(self.timeout))?;
        options.print_report(&audit, || {
            let summary = format!("{} has {}", escape_line(&audit.server), format_count(audit.tools, "tool"));
            if audit.findings.is_empty() {
                return vec![format!("{summary}, and no parameter that names a scope.")];
            }
            let rows = audit.findings.iter().map(|finding| {
                [escape_line(&finding.tool), escape_line(&finding.parameter), finding.word.into()]
            });
            let count = format_count(audit.findings.len(), "parameter");
            let conclusion =
                format!("\n{summary}, with {count} through which a model might widen its scope.");
            [format_table(["TOOL", "PARAMETER", "MATCHES"], rows), vec![conclusion]].concat()
        })?;
        Ok(audit.findings.is_empty())
    }
}

#[derive(clap::Args)]
pub struct LeaksArgs {
    /// A directory, a tar or zip archive, or any other file
    path: PathBuf,
}

impl LeaksArgs {
    pub(super) fn run(&self, options: &GlobalOptions) -> anyhow::Result<bool> {
        let vault = options.places.open_vault()?;
        let ngram_index = NgramIndex::from_vault(&vault)?;
        let leaks = leaks::scan_path(&self.path, &ngram_index)
            .with_context(|| format!("could not read {}", self.path.display()))?;
        if ngram_index.is_empty() {
            memcli::print_note(format_args!(
                "the vault {} has no private text to look for",
                vault.get_directory().display()
            ));
        }
        options.print_report(&leaks, || {
            let lines = leaks.findings.iter().map(|finding| {
                let line = finding.line.map_or_default(|line| format!(":{line}"));
                escape_line(&format!("{}{line}: {}", finding.path, finding.leak))
            });
            let count = if leaks.findings.is_empty() {
                "Nothing found".into()
            } else {
                format_count(leaks.findings.len(), "finding")
            };
            lines.chain([format!("{count} in {}.", format_count(leaks.files, "file"))]).collect()
        })?;
        Ok(leaks.findings.is_empty())
    }
}
