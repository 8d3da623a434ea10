//! Finds the copies that a purge must not change: backups, sync files, git history, other history and transcripts.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use memcli::LocationKind;
use memcore::Workspace;
use memhosts::Host;
use memhosts::rules::RulesFile;
use memtext::escape_line;
use walkdir::WalkDir;

use super::{Erasure, ErasureTarget, format_path, run_git};

const SYNC_DIRECTORY: &str = ".memvault";
const DATABASES: [&str; 2] = ["vault.redb", HISTORY_DATABASE];
const HISTORY_DATABASE: &str = "history/vault.redb";
/// Shorter texts would match unrelated files.
const MIN_TEXT_BYTES: usize = 8;
const CHUNK_BYTES: u64 = 4 << 20;

impl Erasure<'_> {
    pub(super) fn describe_remaining_copies(&self, hosts: &[Host]) -> Vec<String> {
        let mut notes = Vec::new();
        let patterns = self.list_patterns();
        let default_directory = self.context.directories.get_backups_directory().ok();
        let listed = default_directory.iter().flat_map(|directory| directory.read_dir()).flatten().flatten();
        let recorded = self.list_locations(LocationKind::Backup).map(Path::to_owned);
        for backup in listed.map(|entry| entry.path()).chain(recorded).collect::<BTreeSet<_>>() {
            if DATABASES.iter().any(|name| may_contain(&backup.join(name), &patterns)) {
                notes
                    .push(format!("the backup {} is unchanged, and may still hold it", format_path(&backup)));
            }
        }

        let in_repositories =
            self.list_workspaces().into_iter().map(|workspace| workspace.join(SYNC_DIRECTORY));
        let recorded = self.list_locations(LocationKind::Sync).map(Path::to_owned);
        for directory in in_repositories.chain(recorded).collect::<BTreeSet<_>>() {
            notes.extend(self.describe_sync_files(&directory, &patterns));
        }
        for workspace in &self.own_workspaces {
            notes.extend(self.describe_git_history(workspace, hosts));
        }
        if may_contain(&self.context.get_vault().get_directory().join(HISTORY_DATABASE), &patterns) {
            notes.extend(self.describe_quoting_history());
        }

        let environment = memcli::load_environment().ok();
        let installed = hosts
            .iter()
            .filter(|host| environment.as_ref().is_some_and(|environment| environment.is_installed(host)));
        let names = installed.map(|host| escape_line(&host.id)).collect::<Vec<_>>().join(", ");
        let names = if names.is_empty() { names } else { format!(" ({names})") };
        notes.push(format!(
            "the hosts' own transcripts{names} and any exports are unchanged, and may quote it"
        ));
        notes
    }

    /// Returns the lowercased text of each version, without final punctuation.
    fn list_texts(&self) -> Vec<String> {
        let ErasureTarget::Memory { versions, .. } = &self.target else { return Vec::new() };
        let texts =
            versions.iter().map(|version| version.text.trim_end_matches(['.', '!']).to_ascii_lowercase());
        texts.filter(|text| text.len() >= MIN_TEXT_BYTES).collect()
    }

    /// Returns the id and the JSON-escaped texts. Databases and sync files both store JSON.
    fn list_patterns(&self) -> Vec<String> {
        let (ErasureTarget::Memory { id, .. } | ErasureTarget::Project(id)) = self.target;
        let encoded = self.list_texts().into_iter().map(|text| serde_json::Value::from(text).to_string());
        encoded.map(|json| json[1..json.len() - 1].to_owned()).chain([id.to_string()]).collect()
    }

    fn describe_sync_files(&self, directory: &Path, patterns: &[String]) -> Option<String> {
        let entries = WalkDir::new(directory.join("changes")).sort_by_file_name().into_iter().flatten();
        let mut files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
        let paths: Vec<PathBuf> = match self.target {
            ErasureTarget::Project(_) => Vec::from_iter(files.next().map(|_| directory.to_owned())),
            ErasureTarget::Memory { .. } => files.filter(|file| may_contain(file, patterns)).collect(),
        };
        let paths = paths.iter().map(|path| format_path(path)).collect::<Vec<_>>().join(", ");
        (!paths.is_empty()).then(|| {
            format!(
                "sync files still hold it, as do other clones and git history if they were committed: {paths}"
            )
        })
    }

    fn describe_git_history(&self, workspace: &Path, hosts: &[Host]) -> Option<String> {
        let pattern = match self.target {
            ErasureTarget::Memory { id, .. } => id.to_string(),
            ErasureTarget::Project(_) => format!("{}|\"memory\"", memtext::BEGIN),
        };
        let options =
            ["log", "--all", "-1", "--format=%h", "--no-textconv", "-G", &pattern, "--", SYNC_DIRECTORY];
        let files = RulesFile::list_project_files(hosts, hosts, workspace).into_iter().map(|file| file.path);
        let commit = run_git(workspace, options.iter().map(PathBuf::from).chain(files));
        let commit = commit.split_whitespace().next()?;
        Some(format!("the git history of {} still holds it; see commit {commit}", format_path(workspace)))
    }

    /// Describes the sessions that still quote the memory: a purge redacts only history that could access it.
    fn describe_quoting_history(&self) -> Vec<String> {
        let texts = self.list_texts();
        let projects = self.context.get_vault().list_projects().unwrap_or_default();
        let mut notes = Vec::new();
        for project in projects.iter().filter(|_| !texts.is_empty()) {
            let name = escape_line(&project.name);
            match self.find_quoting_sessions(project, &texts) {
                Some(sessions) => notes.extend(sessions.iter().map(|session| {
                    format!("the history of project {name} quotes it; run `memvault history delete {session}` there")
                })),
                None => notes.push(format!("the history of project {name} could not be searched, and may quote it")),
            }
        }
        notes
    }

    fn find_quoting_sessions(
        &self,
        project: &memcore::Project,
        texts: &[String],
    ) -> Option<Vec<memcore::Id>> {
        let context = self.context.with_workspace(Some(Workspace::find(&project.dir, None)?));
        let (history, mut ids) = (context.scope.get_history(), Vec::new());
        for session in history.list_sessions(usize::MAX).ok()? {
            let mut turns = history
                .read_turns(session.id, 0)
                .ok()?
                .turns
                .into_iter()
                .map(|turn| turn.text.to_ascii_lowercase());
            if turns.any(|turn| texts.iter().any(|text| turn.contains(text))) {
                ids.push(session.id);
            }
        }
        Some(ids)
    }
}

/// Returns whether `path` contains one of `patterns`, ignoring ASCII case, or exists but is unreadable.
fn may_contain(path: &Path, patterns: &[String]) -> bool {
    let overlap_bytes = patterns.iter().map(String::len).max().unwrap_or(0);
    let search = || -> io::Result<bool> {
        let (mut file, mut chunk) = (File::open(path)?, Vec::new());
        while file.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
            chunk.make_ascii_lowercase();
            let text = String::from_utf8_lossy(&chunk);
            if patterns.iter().any(|pattern| text.contains(pattern)) {
                return Ok(true);
            }
            chunk.drain(..chunk.len().saturating_sub(overlap_bytes));
        }
        Ok(false)
    };
    search().unwrap_or_else(|error| {
        !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
    })
}
