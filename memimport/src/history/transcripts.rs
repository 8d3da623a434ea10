//! Imports hosts' transcripts, each into the project of its session's working directory.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use memcli::{DirectoryOptions, HookMode, UsageError};
use memcore::history::Period;
use memcore::{Launch, Project, Scope, Vault, Workspace};
use memhosts::transcript::{Transcript, TranscriptCursor};
use memhosts::{Host, HostEnvironment};

use super::writer::{HistoryWriter, ImportTarget};
use crate::progress::{ImportEvent, ImportStage, StageProgress};

/// Checkpoints are saved after this many files, so that an interrupted import can resume.
const FILES_PER_SAVE: usize = 64;

/// Imports the transcript at `path`, which `host` wrote.
pub fn import_transcript(
    vault: &Vault,
    writer: &mut HistoryWriter<'_>,
    path: &Path,
    host: &str,
) -> anyhow::Result<()> {
    let host = select_hosts(vault, Some(host))?.remove(0);
    let mut importer = TranscriptImporter::new(vault, writer)?;
    let transcript = Transcript::from_path(&host, std::path::absolute(path)?);
    importer.read_transcripts(&[transcript
        .ok_or_else(|| UsageError(format!("{} keeps no transcript that can be read", host.name)))?])
}

/// Finds and imports the transcripts of `host`, or of all hosts.
pub fn import_all_transcripts(
    scope: &Scope,
    writer: &mut HistoryWriter<'_>,
    environment: &HostEnvironment,
    host: Option<&str>,
) -> anyhow::Result<()> {
    let hosts = select_hosts(scope.get_vault(), host)?;
    let mut importer = TranscriptImporter::new(scope.get_vault(), writer)?;
    importer.read_transcripts(
        &hosts.iter().flat_map(|host| Transcript::find_all(host, environment)).collect::<Vec<_>>(),
    )?;

    // Transcripts stored inside a workspace can be found only in known workspaces.
    let scopes = importer.targets.values().flatten().map(|(target, _)| &target.scope).chain([scope]);
    let mut directories: BTreeSet<PathBuf> = scopes
        .filter_map(|scope| Some(scope.get_launch().workspace.as_ref()?.get_directory().into()))
        .collect();
    directories.extend(scope.get_vault().list_projects()?.into_iter().map(|project| project.dir));
    let workspace_transcripts = directories
        .iter()
        .flat_map(|directory| hosts.iter().flat_map(|host| Transcript::find_in_workspace(host, directory)));
    importer.read_transcripts(&workspace_transcripts.collect::<Vec<_>>())
}

fn select_hosts(vault: &Vault, name: Option<&str>) -> anyhow::Result<Vec<Host>> {
    memcli::select_hosts(vault.get_directory(), name.map(String::from).as_slice(), |_| true)
}

/// A destination, and whether it currently accepts turns.
type ResolvedTarget = (Rc<ImportTarget>, bool);

struct TranscriptImporter<'a, 'w> {
    vault: &'a Vault,
    writer: &'a mut HistoryWriter<'w>,
    projects: Vec<Project>,
    pauses: Rc<[Period]>,
    /// Cached by host and working directory.
    targets: HashMap<(String, Option<PathBuf>), Option<ResolvedTarget>>,
}

impl<'a, 'w> TranscriptImporter<'a, 'w> {
    fn new(vault: &'a Vault, writer: &'a mut HistoryWriter<'w>) -> anyhow::Result<Self> {
        let (projects, pauses) = (vault.list_projects()?, HookMode::read_pauses(vault)?.into());
        Ok(Self { vault, writer, projects, pauses, targets: HashMap::new() })
    }

    fn read_transcripts(&mut self, transcripts: &[Transcript]) -> anyhow::Result<()> {
        let get_size = |transcript: &Transcript| transcript.path.metadata().map_or(0, |file| file.len());
        let total_bytes = transcripts.iter().map(get_size).sum();
        let mut progress =
            StageProgress::new(self.writer.on_event, ImportStage::Transcripts, Some(total_bytes));
        for chunk in transcripts.chunks(FILES_PER_SAVE) {
            let mut cursors = Vec::new();
            for transcript in chunk {
                cursors.extend(
                    self.read_transcript(transcript)?.map(|cursor| (transcript.path.as_path(), cursor)),
                );
                progress.advance_by(get_size(transcript));
            }
            self.writer.flush()?;
            if !self.writer.is_dry_run() && !cursors.is_empty() {
                self.vault.set_import_checkpoints(cursors.iter().map(|(path, cursor)| (*path, cursor)))?;
            }
        }
        (self.writer.on_event)(ImportEvent::StageFinished);
        Ok(())
    }

    /// Imports `transcript`. Returns its new cursor, or `None` if it is unchanged or must be read again.
    fn read_transcript(&mut self, transcript: &Transcript) -> anyhow::Result<Option<TranscriptCursor>> {
        let cursor: TranscriptCursor =
            self.vault.get_import_checkpoint(&transcript.path)?.unwrap_or_default();
        if transcript.is_fully_read(&cursor) {
            self.writer.report.unchanged += 1;
            return Ok(None);
        }
        let record_error = |writer: &mut HistoryWriter<'_>, error: memhosts::FileError| {
            writer.record_error(&error.into());
            Ok(None)
        };
        let mut turns = match transcript.read_turns(&cursor) {
            Ok(turns) => turns,
            Err(error) => return record_error(self.writer, error),
        };
        let mut is_complete = true;
        for turn in &mut turns {
            let turn = match turn {
                Ok(turn) => turn,
                Err(error) => return record_error(self.writer, error),
            };
            let Some((target, is_accepted)) = self.get_cached_target(&transcript.host, turn.cwd.clone())?
            else {
                self.writer.report.closed += memcli::build_history_turns(turn).count();
                is_complete = false;
                continue;
            };
            is_complete &= is_accepted;
            memcli::build_history_turns(turn).try_for_each(|entry| self.writer.add_turn(&target, entry))?;
        }
        self.writer.report.unreadable += turns.get_invalid_row_count();
        Ok(is_complete.then(|| turns.get_cursor()))
    }

    /// Returns the target with the permissions of `host`, so that a project's restrictions apply.
    ///
    /// `None` if a restricted project's directory was removed: unfiled turns would escape its restrictions.
    fn get_cached_target(
        &mut self,
        host: &str,
        cwd: Option<PathBuf>,
    ) -> anyhow::Result<Option<ResolvedTarget>> {
        let key = (host.to_owned(), cwd);
        if let Some(resolved) = self.targets.get(&key) {
            return Ok(resolved.clone());
        }
        let resolved = self.resolve_target(host, key.1.as_deref())?;
        self.targets.insert(key, resolved.clone());
        Ok(resolved)
    }

    fn resolve_target(&self, host: &str, cwd: Option<&Path>) -> anyhow::Result<Option<ResolvedTarget>> {
        let vault = self.vault;
        let traced = cwd.map_or(Ok(None), |cwd| vault.trace_removed_directory(cwd))?;
        let workspace = match &traced {
            Some(project) if project.dir.exists() => {
                DirectoryOptions::for_vault(vault).find_workspace_at(&project.dir)
            }
            Some(project) if project.history.was_ever_off() => return Ok(None),
            Some(_) => None,
            None => cwd.and_then(|cwd| find_enclosing_workspace(vault, cwd)),
        };
        // A removed directory outside every repository can have been a worktree of any of them.
        let is_in_repository =
            workspace.as_ref().is_some_and(|candidate| candidate.get_directory().join(".git").exists());
        let is_untraced = traced.is_none() && !is_in_repository && !cwd.is_some_and(Path::exists);
        let may_be_denied =
            is_untraced && self.projects.iter().any(|project| project.history.excludes_host(Some(host)));
        let scope = vault.scope(Launch { workspace, host: Some(host.into()), ..Launch::default() });
        let is_accepted =
            scope.get_project().is_ok_and(|project| project.is_none_or(|project| !project.history.is_off()));
        let target = ImportTarget {
            scope,
            space: None,
            source_name: host.into(),
            pauses: self.pauses.clone(),
            is_untraced,
        };
        Ok(Some((Rc::new(target), is_accepted && !may_be_denied)))
    }
}

/// Returns the workspace of `cwd`. A removed directory belongs to its enclosing repository or known project.
fn find_enclosing_workspace(vault: &Vault, cwd: &Path) -> Option<Workspace> {
    let nearest = cwd.ancestors().find(|directory| directory.exists())?;
    let candidate = DirectoryOptions::for_vault(vault).find_workspace_at(nearest)?;
    let is_known =
        || matches!(vault.scope(Launch::for_user(Some(candidate.clone()))).get_project(), Ok(Some(_)));
    (nearest == cwd || candidate.get_directory().join(".git").exists() || is_known()).then_some(candidate)
}
