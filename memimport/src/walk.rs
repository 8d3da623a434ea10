//! Traverses the user-specified path and parses each importable file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use memcore::Scope;
use memhosts::{Host, Registry};
use walkdir::WalkDir;

use super::source::{Format, Source};
use super::{ParsedImport, agent_memory, ccl, markdown, server_memory};

/// Claude Code's depth limit for `@path` includes.
const MAX_INCLUDE_DEPTH: usize = 4;
const SKIPPED_DIRECTORIES: [&str; 3] = [".git", ".memvault", "node_modules"];

struct SourceWalker<'a> {
    parsed: ParsedImport,
    hosts: Vec<Host>,
    workspace: Option<&'a Path>,
    /// Links and includes may not leave this directory: a cloned repository could reference any user file.
    root: PathBuf,
    visited: HashSet<PathBuf>,
}

pub fn parse_sources(scope: &Scope, path: &Path) -> anyhow::Result<ParsedImport> {
    let path = path.canonicalize()?;
    let workspace = scope.get_launch().workspace.as_ref().map(|workspace| workspace.get_directory());
    let directory = path.parent().filter(|_| path.is_file()).unwrap_or(&path);
    let root = workspace.filter(|base| path.starts_with(base)).unwrap_or(directory).to_owned();
    let (hosts, host_errors) = Registry::load_valid_hosts(scope.get_vault().get_directory());
    let mut walker = SourceWalker {
        parsed: ParsedImport::new(scope.get_vault().get_current_time()),
        hosts,
        workspace,
        root,
        visited: HashSet::new(),
    };
    walker.parsed.warnings.extend(host_errors.into_iter().map(Into::into));
    walker.visit_path(&path, 0);
    Ok(walker.parsed)
}

impl SourceWalker<'_> {
    fn visit_path(&mut self, path: &Path, include_depth: usize) {
        let location = self
            .workspace
            .and_then(|base| path.strip_prefix(base).ok())
            .unwrap_or(path)
            .display()
            .to_string();
        match path.canonicalize() {
            Err(error) => self.parsed.record_error(location, error),
            Ok(canonical) if !canonical.starts_with(&self.root) => {
                self.parsed.record_skipped(
                    location,
                    "it leads outside what is being imported; import it by its own path",
                );
            }
            Ok(canonical) if !self.visited.insert(canonical.clone()) => {}
            Ok(canonical) if canonical.is_dir() => self.visit_directory(&canonical),
            Ok(canonical) if !canonical.is_file() => {
                self.parsed.record_skipped(location, "it is not a regular file")
            }
            Ok(canonical) => {
                if let Err(error) = self.visit_file(path, canonical, include_depth) {
                    self.parsed.record_error(location, error);
                }
            }
        }
    }

    /// Visits the files in `directory`. In a project root, only agent instruction files are read.
    fn visit_directory(&mut self, directory: &Path) {
        if Some(directory) == self.workspace || directory.join(".git").exists() {
            return memhosts::import_discovery::list_workspace_sources(&self.hosts, directory)
                .iter()
                .for_each(|path| self.visit_path(path, 0));
        }
        let entries = WalkDir::new(directory).sort_by_file_name().into_iter();
        for entry in
            entries.filter_entry(|entry| !SKIPPED_DIRECTORIES.iter().any(|name| entry.file_name() == *name))
        {
            match entry {
                Ok(entry) if entry.file_type().is_dir() || is_redundant_file(entry.path()) => {}
                Ok(entry) => self.visit_path(entry.path(), 0),
                Err(error) => self.parsed.record_error(directory.display().to_string(), error),
            }
        }
    }

    fn visit_file(&mut self, path: &Path, canonical: PathBuf, include_depth: usize) -> anyhow::Result<()> {
        let format = Format::detect_from_path(path)?;
        let (source, parsed) = (Source::new(canonical, self.workspace), &mut self.parsed);
        match format {
            Some(Format::Markdown) => {
                for included in markdown::read_markdown(&source, parsed)?
                    .iter()
                    .filter(|_| include_depth < MAX_INCLUDE_DEPTH)
                {
                    self.visit_path(included, include_depth + 1);
                }
            }
            None | Some(Format::Unsupported) => {
                parsed.record_skipped(source.name, "its format is not one that is read from a directory")
            }
            Some(Format::SessionLog) => ccl::read_log(&source, parsed)?,
            Some(Format::Block) => ccl::read_block(&source, parsed)?,
            Some(Format::ServerMemory) => server_memory::read_graph(&source, parsed)?,
            Some(Format::AgentMemoryExport) => agent_memory::read_export(&source, parsed)?,
            Some(Format::AgentMemoryDatabase) => agent_memory::read_database(&source, parsed)?,
            Some(Format::MemorySync) => {
                agent_memory::list_synced_exports(&source)?.iter().for_each(|path| self.visit_path(path, 0))
            }
        }
        Ok(())
    }
}

/// Detects a session log index, which may be stale, and a synced database that duplicates its export.
fn is_redundant_file(path: &Path) -> bool {
    path.ends_with("sessions/index.json")
        || (path.ends_with("memories.db") && path.with_file_name(agent_memory::SYNCED_EXPORT).is_file())
}
