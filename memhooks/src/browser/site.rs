//! Handles one site's requests with an agent's permissions, not the user's, because web text is untrusted.

use anyhow::{Context, ensure};
use memcli::{DirectoryOptions, HookMode};
use memcore::{
    Briefing, Filter, Id, Interface, Launch, Memory, NewMemory, Operation, OperationStatus, Query, Receipt,
    Relation, Scope, Session, Space, Told, Vault, WriteTarget,
};
use memhosts::Registry;
use memhosts::browser::{SpaceSelection, sanitize_page_url};
use memhosts::transcript::TranscriptTurn;
use serde_json::{Value, json};

const MAX_RECALL_COUNT: usize = 4;
/// A chat site cannot request the rest of a truncated text, so its limit is higher than an agent's.
const MAX_NOTE_BYTES: usize = 1200;

pub struct SiteHandler {
    scope: Scope,
    session: Session,
}

impl SiteHandler {
    /// Opens a scope for the site `name` in `project`, or in the personal space if that is `None`.
    pub fn open(
        name: &str,
        project: Option<Id>,
        vault: &Vault,
        directories: &DirectoryOptions,
    ) -> anyhow::Result<Self> {
        let host = Registry::load(vault.get_directory())?.get_host(name)?;
        ensure!(host.is_web(), "`{name}` is not a site");
        let mut launch =
            Launch { host: Some(host.id), write_target: WriteTarget::Personal, ..Launch::default() };
        let mut scope = vault.scope(launch.clone());
        if let Some(id) = project {
            let selected = vault
                .list_projects()?
                .into_iter()
                .find(|known| known.id == id || known.merged_project_ids.contains(&id));
            let selected = selected
                .context("the chosen project is no longer in the vault; choose again in the extension")?;
            (launch.workspace, launch.write_target) =
                (directories.find_workspace_at(&selected.dir), WriteTarget::Project);
            scope = vault.scope(launch);
            ensure!(
                scope.get_project()?.is_some_and(|found| found.id == selected.id),
                "project {} is no longer in {}; add a memory where it is now, or choose another in the extension",
                selected.name,
                selected.dir.display()
            );
        }
        // Each request is a user action, so each counts as a turn.
        let session = vault.open_session(name, None).with_turn(Some(&vault.get_current_time().to_string()));
        Ok(Self { scope, session })
    }

    pub fn recall_memories(
        &self,
        spaces: SpaceSelection,
        draft: &str,
        include_rules: bool,
    ) -> anyhow::Result<Value> {
        let space = match (spaces.project, spaces.personal) {
            (Some(_), true) => None,
            (Some(_), false) => Some(Space::Project),
            (None, true) => Some(Space::Personal),
            (None, false) => anyhow::bail!("there is nothing to read; choose a space in the extension"),
        };
        let query_text = memtext::strip_generated_text(draft);
        ensure!(
            !query_text.trim().is_empty(),
            "write your message first; memories are recalled for what it says"
        );
        let filter = Filter { space, ..Filter::default() };
        let mut hits = self
            .scope
            .search(Query { limit: MAX_RECALL_COUNT, filter: filter.clone(), ..query_text.into() })?
            .hits;
        // Every result is disclosed to the site, so return one weak hit at most, and only if none is strong.
        let are_all_weak = hits.iter().all(|hit| hit.weak);
        hits.retain(|hit| are_all_weak || !hit.weak);
        hits.truncate(if are_all_weak { 1 } else { MAX_RECALL_COUNT });
        let pinned: Vec<_> = hits.iter().map(|hit| hit.memory.id).collect();
        let mut packet = self.scope.packet(
            &Briefing { rules: include_rules, pinned, filter, ..Briefing::prompt("") },
            &Told::default(),
        )?;

        let found_count = packet.memories.len();
        packet.memories.retain(|memory| !draft.contains(&memtext::escape_line(&format_note(memory))));
        let text = memtext::format_chat_notes(packet.memories.iter().map(format_note));
        let mut receipt =
            Receipt::from_memories(Interface::Browser, Operation::Recall, packet.project, &packet.memories);
        receipt.bytes = text.len();
        self.record_receipt(receipt);
        let count = packet.memories.len();
        Ok(
            json!({ "text": text, "count": count, "known": found_count - count, "weak": are_all_weak && !hits.is_empty() }),
        )
    }

    pub fn save_memory(&self, text: String, url: &str) -> anyhow::Result<Value> {
        let write_result =
            self.scope.remember(NewMemory { source: sanitize_page_url(url), ..text.into() })?;
        let memory = &write_result.memory;
        self.record_receipt(Receipt::from_memories(
            Interface::Browser,
            Operation::Write,
            write_result.project_id,
            [memory],
        ));
        let replaced = write_result.related.iter().find(|(_, relation)| *relation == Relation::Corrects);
        Ok(json!({
            "id": memory.id,
            "outcome": write_result.outcome,
            "project": write_result.project.as_ref().filter(|_| memory.space == Space::Project),
            "replaced": replaced.map(|(old, _)| old.id),
            "redacted": memory.text.contains("[redacted:"),
        }))
    }

    pub fn capture_turn(&self, turn: TranscriptTurn) -> anyhow::Result<Value> {
        if HookMode::read_from_vault(self.scope.get_vault().get_directory()) == HookMode::Paused {
            return Ok(json!({}));
        }
        let counts = self.scope.get_history().record_turns(memcli::build_history_turns(turn))?;
        if counts.added > 0 {
            let project = self.scope.get_project()?.map(|project| project.id);
            let mut receipt = Receipt::new(Interface::Browser, Operation::Capture, OperationStatus::Done)
                .with_note("history");
            receipt.project = project;
            self.record_receipt(receipt);
        }
        Ok(json!(counts))
    }

    fn record_receipt(&self, receipt: Receipt) {
        // Ignore the error, so that a read-only vault can still be read.
        _ = self.session.record_receipt(receipt);
    }
}

fn format_note(memory: &Memory) -> String {
    let keeps_full_text = memory.rule.is_some() || memory.text.len() <= MAX_NOTE_BYTES;
    let text = if keeps_full_text {
        memory.text.as_str().into()
    } else {
        memtext::truncate_text(memory.get_display_text(), MAX_NOTE_BYTES)
    };
    let has_newer_conflict = memory.conflicts.iter().any(|conflict| conflict.newer);
    format!("{text}{}", if has_newer_conflict { " (A newer note disagrees.)" } else { "" })
}
