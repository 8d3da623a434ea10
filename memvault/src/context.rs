//! State and prompts shared by all commands.

use std::io::{IsTerminal, Read};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use memcli::{DirectoryOptions, UsageError};
use memcore::{Briefing, Launch, Packet, Receipt, Scope, Session, Told, TurnContext, Vault, Workspace};

#[derive(Clone)]
pub struct CommandContext {
    pub directories: DirectoryOptions,
    pub scope: Scope,
    pub json: bool,
    session: Session,
}

impl CommandContext {
    pub fn new(directories: DirectoryOptions, json: bool) -> anyhow::Result<Self> {
        // A host's placeholder is ignored, but a mistyped path must not cause a write to another project.
        if let Some(directory) = directories.find_invalid_workspace_flag() {
            return Err(
                UsageError(format!("the workspace {} is not a directory", directory.display())).into()
            );
        }
        let vault = directories.open_vault()?;
        let turn = memcli::read_turn_id_variable();
        let session = vault.open_session(memcli::CLI_HOST_NAME, None).with_autonomous_turn(turn.as_deref());
        let scope = vault
            .scope(Launch::for_user(directories.find_workspace(&[])))
            .with_turn(TurnContext { id: turn, ..TurnContext::default() });
        Ok(Self { directories, scope, json, session })
    }

    /// Returns a copy of this context for `workspace`.
    pub fn with_workspace(&self, workspace: Option<Workspace>) -> Self {
        Self { scope: self.get_vault().scope(Launch::for_user(workspace)), ..self.clone() }
    }

    /// Builds the packet for a new session of `host`, subject to its access limits, or of any host if `None`.
    pub fn build_packet(&self, host: Option<String>, briefing: &Briefing) -> memcore::Result<Packet> {
        let launch = Launch { is_user: host.is_none(), host, ..self.scope.get_launch().clone() };
        self.get_vault().scope(launch).packet(briefing, &Told::default())
    }

    pub fn get_vault(&self) -> &Vault {
        self.scope.get_vault()
    }

    /// Returns the scope after downloading the model, if it is missing, and running maintenance.
    pub fn get_scope_with_model(&self) -> anyhow::Result<&Scope> {
        memcli::fetch_model_if_missing(self.get_vault(), &self.directories)?;
        Ok(self.get_maintained_scope())
    }

    /// Returns the scope after running maintenance, which rebuilds any missing index.
    pub fn get_maintained_scope(&self) -> &Scope {
        self.run_maintenance();
        &self.scope
    }

    /// Runs a bounded amount of maintenance. Errors are ignored: without it, results are slower but correct,
    /// and a read-only vault must remain usable.
    pub fn run_maintenance(&self) {
        let _ = self
            .get_vault()
            .tidy()
            .and_then(|found_work| if found_work { self.get_vault().update_index() } else { Ok(()) });
        if self.get_vault().take_redaction_notice().unwrap_or(false) {
            self.report_unredacted_versions();
        }
    }

    /// Names the memories that an earlier release stored unredacted, and how to erase them.
    pub fn report_unredacted_versions(&self) {
        let ids: Vec<_> =
            self.get_vault().list_unredacted_ids().iter().flatten().map(ToString::to_string).collect();
        // `status` reports them itself, and may also be the command that upgrades the vault.
        static IS_REPORTED: AtomicBool = AtomicBool::new(false);
        if !ids.is_empty() && !IS_REPORTED.swap(true, Ordering::Relaxed) {
            memcli::print_note(format_args!(
                "an earlier release stored secrets or <private> text in these memories: {}. Agents, exports and \
                 sync now get redacted text; files that were already shared are unchanged. In the memory's \
                 project, `memvault show ID` shows the original as an earlier version, and \
                 `memvault delete ID --purge` erases the memory with all its versions",
                ids.join(", ")
            ));
        }
    }

    /// Records `receipt`. Errors are ignored, so that they do not fail the command.
    pub fn record_receipt(&self, receipt: Receipt) {
        if self.get_vault().get_directory().exists() {
            let _ = self.session.record_receipt(receipt);
        }
    }

    /// Prints `json` if `--json` is set, otherwise the result of `text`.
    pub fn print_report(
        &self,
        json: &impl serde::Serialize,
        text: impl FnOnce() -> String,
    ) -> anyhow::Result<()> {
        if self.json { memcli::print_json(json) } else { crate::format::print_text(&text()) }
    }
}

/// Requires the user to type `expected_word` to confirm an erasure. Fails if stdin is not a terminal.
pub fn confirm_erasure(description: &str, expected_word: &str) -> anyhow::Result<()> {
    if !std::io::stdin().is_terminal() {
        return Err(UsageError(format!("this erases {description} permanently; confirm with --yes")).into());
    }
    eprint!("Erase {description} permanently? Type \"{expected_word}\" to confirm: ");
    let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
    anyhow::ensure!(answer.trim() == expected_word, "nothing was erased");
    Ok(())
}

/// Prints `question` and returns whether the user answers yes. End of input counts as no.
pub fn prompt_confirmation(question: &str) -> anyhow::Result<bool> {
    eprint!("{question} [y/N] ");
    let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default().to_lowercase();
    Ok(["y", "yes"].contains(&answer.trim()))
}

/// Returns `text`, or the contents of standard input if `text` is `-`.
pub fn read_text_argument(text: String) -> anyhow::Result<String> {
    if text != "-" {
        return Ok(text);
    }
    let mut bytes = Vec::new();
    let limit = memcore::MAX_TEXT_BYTES as u64;
    memcli::decode_text_stream(std::io::stdin()).take(limit + 1).read_to_end(&mut bytes)?;
    anyhow::ensure!(
        bytes.len() as u64 <= limit,
        "standard input has more than {limit} bytes, the limit of a memory"
    );
    String::from_utf8(bytes).context("standard input is not UTF-8 text")
}
