//! Maintains a digest in a managed section of hosts' rules files.

mod selection;

use std::path::{Path, PathBuf};

pub use self::selection::{CoverageWarning, RulesFileSelection};
use crate::config::{self, ConfigErrorKind, FileChange, FileError, ManagedSection, edit_lines, strip_bom};
use crate::environment::HostEnvironment;
use crate::host::{Host, PathTemplate};

const BEGIN_MARKER: &str = "<!-- memvault:begin -->";
const END_MARKER: &str = "<!-- memvault:end -->";
/// The section's first line states its budget and sole reader, if any, so a check builds the same digest.
const HEADER_DELIMITERS: [&str; 2] =
    ["<!-- Written by `memrules render`, which overwrites edits here: ", " -->"];
/// An upper bound on the size of the markers and header, with line endings.
const SECTION_OVERHEAD_BYTES: usize = 180;
/// A digest is read on every request, so this limit applies even if a host accepts more.
const MAX_DIGEST_BYTES: usize = 8000;

/// The level of a rules file, which determines the memories that it may contain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RulesFileLevel {
    /// A file in the repository: shareable project memories only.
    Project,
    /// A file that a host reads in every project: personal memories only.
    User,
}

/// A rules file, which need not exist yet.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RulesFile {
    /// The file's path.
    pub path: PathBuf,
    /// Whether it is a project or a user-level file.
    pub level: RulesFileLevel,
    /// The id of the only host that reads it; `None` if several do or might.
    pub only_host: Option<String>,
    limit: Option<usize>,
    front_matter: Option<String>,
}

/// The contents of a file's managed section.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RenderedSection {
    /// The digest, with `\n` line endings and no final newline.
    pub digest: String,
    /// The maximum size of the digest, in bytes.
    pub budget: usize,
    /// The host whose own rules it includes, if only one host reads the file.
    pub host: Option<String>,
}

impl RulesFile {
    /// Returns the project files that any of `hosts` can read, existing or not. `all_hosts` is the registry.
    pub fn list_project_files(hosts: &[Host], all_hosts: &[Host], workspace: &Path) -> Vec<Self> {
        let mut names: Vec<_> = hosts.iter().flat_map(iter_project_file_names).collect();
        names.sort_unstable();
        names.dedup();
        names.into_iter().map(|name| Self::from_project_name(name, hosts, all_hosts, workspace)).collect()
    }

    fn from_project_name(name: &str, hosts: &[Host], all_hosts: &[Host], workspace: &Path) -> Self {
        let reads_file = |host: &&Host| iter_project_file_names(host).any(|known| known == name);
        let owner =
            all_hosts.iter().filter_map(|host| host.rules.as_ref()).find(|rules| rules.project == name);
        Self {
            path: workspace.join(name),
            level: RulesFileLevel::Project,
            only_host: get_sole_host_id(all_hosts.iter().filter(reads_file)),
            limit: hosts.iter().filter(reads_file).filter_map(|host| host.rules.as_ref()?.limit).min(),
            front_matter: owner.and_then(|rules| rules.front_matter.clone()),
        }
    }

    /// Returns the distinct user-level files of `hosts`.
    pub fn list_user_files(hosts: &[Host], environment: &HostEnvironment) -> Vec<Self> {
        let resolve_user_path = |host: &Host| environment.resolve_path(host, get_user_file(host)?);
        let mut files: Vec<Self> = Vec::new();
        for (host, rules) in hosts.iter().filter_map(|host| Some((host, host.rules.as_ref()?))) {
            let Some(path) =
                resolve_user_path(host).filter(|path| files.iter().all(|file| file.path != *path))
            else {
                continue;
            };
            // Rendering creates files, so the set of readers must not depend on which files exist.
            let may_read = |host: &&Host| {
                get_user_file(host).is_some_and(|file| environment.can_resolve_to(host, file, &path))
            };
            files.push(Self {
                level: RulesFileLevel::User,
                only_host: get_sole_host_id(hosts.iter().filter(may_read)),
                limit: rules.user_limit.or(rules.limit),
                front_matter: rules.user_front_matter.clone(),
                path,
            });
        }
        files
    }

    /// Returns the contents of the managed section, if there is one.
    pub fn read_section(&self) -> Result<Option<RenderedSection>, FileError> {
        let text = strip_bom(&self.read_text()?.unwrap_or_default()).replace("\r\n", "\n");
        let Some(range) = create_section().find_range(&text).map_err(|kind| kind.with_path(&self.path))?
        else {
            return Ok(None);
        };
        let mut lines: Vec<_> = text[range].lines().skip(1).collect();
        lines.pop();
        let header =
            lines.first().and_then(|line| line.strip_circumfix(HEADER_DELIMITERS[0], HEADER_DELIMITERS[1]));
        let digest = lines[usize::from(header.is_some())..].join("\n");
        let (budget, host) = header.and_then(|header| header.split_once(" bytes")).unwrap_or_default();
        let host = host.strip_prefix(" for ").map(String::from);
        Ok(Some(RenderedSection { digest, budget: budget.parse().unwrap_or(MAX_DIGEST_BYTES), host }))
    }

    /// Whether the managed section ends past the host's read limit, as when the text above it has grown.
    pub fn exceeds_limit(&self) -> Result<bool, FileError> {
        let Some(limit) = self.limit else { return Ok(false) };
        let text = self.read_text()?.unwrap_or_default();
        let range =
            create_section().find_range(strip_bom(&text)).map_err(|kind| kind.with_path(&self.path))?;
        Ok(range.is_some_and(|range| range.end > limit))
    }

    /// Returns the maximum digest size that fits next to the user's text within the hosts' limit.
    pub fn compute_budget(&self) -> Result<usize, FileError> {
        let unmanaged = self.remove_section()?.after.unwrap_or_else(|| self.format_front_matter());
        let available = self
            .limit
            .map_or(MAX_DIGEST_BYTES, |limit| limit.saturating_sub(unmanaged.len() + SECTION_OVERHEAD_BYTES));
        // Carriage returns will lengthen each line of the digest.
        Ok(MAX_DIGEST_BYTES.min(if unmanaged.contains('\r') {
            available - available / 16
        } else {
            available
        }))
    }

    /// Returns the change that writes `digest` to the managed section. An empty digest removes the section.
    pub fn render_section(
        &self,
        RenderedSection { digest, budget, host }: &RenderedSection,
    ) -> Result<FileChange, FileError> {
        if digest.is_empty() {
            return self.remove_section();
        }
        let reader = host.as_ref().map_or_default(|host| format!(" for {host}"));
        let lines =
            format!("{}{budget} bytes{reader}{}\n{digest}", HEADER_DELIMITERS[0], HEADER_DELIMITERS[1]);
        let before = self.read_text()?;
        let after = edit_lines(before.as_ref().unwrap_or(&self.format_front_matter()), |text| {
            let updated = create_section().set_content(text, &lines)?;
            // The missing final newline tells `remove_section` that the user created the empty file.
            Ok(if before.is_some() && text.is_empty() { updated.trim_end().into() } else { updated })
        });
        let after = after.map_err(|kind| kind.with_path(&self.path))?;
        Ok(FileChange { path: self.path.clone(), before, after: Some(after) })
    }

    /// Returns the change that removes the managed section, and the file too if rendering created it.
    pub fn remove_section(&self) -> Result<FileChange, FileError> {
        let before = self.read_text()?;
        let text = before.as_deref().unwrap_or_default();
        let rest = edit_lines(text, |text| create_section().remove_section(text))
            .map_err(|kind| kind.with_path(&self.path))?;
        let was_generated = rest != text && rest == self.format_front_matter() && text.ends_with('\n');
        Ok(FileChange {
            path: self.path.clone(),
            after: (before.is_some() && !was_generated).then_some(rest),
            before,
        })
    }

    /// `.clinerules` may be a directory, which has no managed section.
    fn read_text(&self) -> Result<Option<String>, FileError> {
        if self.path.is_dir() { Ok(None) } else { config::read_text(&self.path) }
    }

    fn format_front_matter(&self) -> String {
        self.front_matter.as_ref().map_or_default(|keys| format!("---\n{keys}\n---\n"))
    }

    /// Returns the file's path after following symbolic links.
    pub fn resolve_target(&self) -> PathBuf {
        let target = config::follow_links(&self.path);
        let canonical = target
            .ancestors()
            .find_map(|start| Some(start.canonicalize().ok()?.join(target.strip_prefix(start).ok()?)));
        canonical.unwrap_or(target)
    }

    /// Whether the link target is a rules file inside `workspace`. A cloned repository can contain links.
    pub fn is_rules_file_of(&self, workspace: &Path) -> bool {
        let target = self.resolve_target();
        target.starts_with(workspace)
            && (target.file_name() == self.path.file_name() || memtext::is_markdown(&target))
    }

    /// Whether the file contains any section marker, balanced or not.
    pub fn has_markers(&self) -> bool {
        matches!(
            self.read_section(),
            Ok(Some(_)) | Err(FileError { kind: ConfigErrorKind::UnbalancedMarkers, .. })
        )
    }
}

fn create_section() -> ManagedSection {
    ManagedSection { begin: BEGIN_MARKER.into(), end: END_MARKER.into(), in_markdown: true }
}

fn get_user_file(host: &Host) -> Option<&PathTemplate> {
    host.rules.as_ref()?.user.as_ref()
}

fn iter_project_file_names(host: &Host) -> impl Iterator<Item = &str> {
    host.rules.iter().flat_map(|rules| rules.reads.iter().flatten()).map(String::as_str)
}

fn get_sole_host_id<'a>(mut hosts: impl Iterator<Item = &'a Host>) -> Option<String> {
    hosts.next().filter(|_| hosts.next().is_none()).map(|host| host.id.clone())
}
