//! The part of a purge that is outside the vault: rendered copies are removed, and all other copies are reported.

mod remaining;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use memcli::{Location, LocationKind};
use memcore::{Id, Project, Workspace};
use memhosts::rules::{RenderedSection, RulesFile};
use memtext::escape_line;

use crate::context::CommandContext;

/// The memory or project to erase.
enum ErasureTarget {
    /// A memory, with each of its versions.
    Memory {
        id: Id,
        versions: Vec<memcore::Memory>,
    },
    Project(Id),
}

/// The search for the copies of a memory or project. It is created while the vault still has the original.
pub struct Erasure<'a> {
    context: &'a CommandContext,
    target: ErasureTarget,
    /// The checkouts of the project that is erased, or in which the command runs.
    own_workspaces: BTreeSet<PathBuf>,
    /// For a memory, which may have been moved or shared, these span all projects.
    locations: Vec<Location>,
}

/// The removed and the remaining copies.
#[derive(Default)]
pub struct CopyRemovalReport {
    /// The rules files from which a copy was removed.
    cleaned_files: Vec<String>,
    /// One sentence for each copy that may remain.
    remaining_copies: Vec<String>,
}

impl CopyRemovalReport {
    /// Adds the fields of `self` to the JSON object `report`.
    pub fn extend_report(&self, mut report: serde_json::Value) -> serde_json::Value {
        report["cleaned_files"] = self.cleaned_files.clone().into();
        report["remaining_copies"] = self.remaining_copies.clone().into();
        report
    }

    pub fn print_notes(&self) {
        self.cleaned_files.iter().for_each(|file| memcli::print_note(format_args!("removed it from {file}")));
        self.remaining_copies.iter().for_each(memcli::print_note);
    }
}

impl<'a> Erasure<'a> {
    pub fn for_memory(context: &'a CommandContext, id: Id) -> anyhow::Result<Self> {
        // Copies have the text as it was stored, which becomes a readable version with this upgrade.
        context.get_vault().upgrade_redaction_if_due()?;
        let mut versions = context.scope.list_versions(id)?;
        versions.push(context.scope.get_memory(id)?);
        let mut locations = memcli::read_locations(context.get_vault())?;
        locations.extend(context.get_vault().list_projects()?.iter().map(locate_project));
        let own_workspaces = find_workspaces(context, context.scope.get_project()?.as_ref(), &locations)?;
        Ok(Self { context, target: ErasureTarget::Memory { id, versions }, own_workspaces, locations })
    }

    pub fn for_project(context: &'a CommandContext, project: &Project) -> anyhow::Result<Self> {
        let mut locations = memcli::read_locations(context.get_vault())?;
        let own_workspaces = find_workspaces(context, Some(project), &locations)?;
        locations.retain(|location| match location.kind {
            LocationKind::Workspace => false,
            LocationKind::Sync => belongs_to(location, project),
            LocationKind::Backup => true,
        });
        Ok(Self { context, target: ErasureTarget::Project(project.id), own_workspaces, locations })
    }

    /// Removes rendered copies after the purge. The purge is irreversible, so a failure is only reported.
    pub fn remove_copies(&self) -> CopyRemovalReport {
        let mut copies = CopyRemovalReport::default();
        let hosts = memcli::load_valid_hosts(self.context.get_vault().get_directory());
        let mut files = Vec::new();
        for workspace in self.list_workspaces() {
            let in_project = RulesFile::list_project_files(&hosts, &hosts, workspace);
            files.extend(in_project.into_iter().map(|file| (file, Some(workspace))));
        }
        if let (ErasureTarget::Memory { .. }, Ok(environment)) = (&self.target, memcli::load_environment()) {
            files.extend(
                RulesFile::list_user_files(&hosts, &environment).into_iter().map(|file| (file, None)),
            );
        }
        for (file, workspace) in files.iter().filter(|(file, _)| file.has_markers()) {
            let path = format_path(&file.path);
            match self.clean_file(file, *workspace) {
                Ok(was_changed) => copies.cleaned_files.extend(was_changed.then_some(path)),
                Err(error) => {
                    copies
                        .remaining_copies
                        .push(format!("{path} may still hold it: {}", memcli::format_error(&error)));
                }
            }
        }
        copies.remaining_copies.extend(self.describe_remaining_copies(&hosts));
        copies
    }

    /// Deletes the target's lines from `file`. Re-rendering could add other memories to a repository unasked.
    fn clean_file(&self, file: &RulesFile, workspace: Option<&Path>) -> anyhow::Result<bool> {
        let Some(rendered) = file.read_section()? else { return Ok(false) };
        let digest = match &self.target {
            ErasureTarget::Memory { versions, .. } => {
                memcore::Packet::remove_from_digest(&rendered.digest, versions)
            }
            ErasureTarget::Project(_) => String::new(),
        };
        if digest == rendered.digest {
            return Ok(false);
        }
        anyhow::ensure!(
            workspace.is_none_or(|workspace| file.is_rules_file_of(workspace)),
            "it links to {}, which is not a rules file in that project",
            format_path(&file.resolve_target())
        );
        file.render_section(&RenderedSection { digest, ..rendered })?.write_file()?;
        Ok(true)
    }

    fn list_workspaces(&self) -> BTreeSet<&Path> {
        self.own_workspaces
            .iter()
            .map(PathBuf::as_path)
            .chain(self.list_locations(LocationKind::Workspace))
            .collect()
    }

    fn list_locations(&self, kind: LocationKind) -> impl Iterator<Item = &Path> {
        self.locations
            .iter()
            .filter(move |location| location.kind == kind)
            .map(|location| &*location.directory)
    }
}

fn locate_project(project: &Project) -> Location {
    Location { kind: LocationKind::Workspace, directory: project.dir.clone(), project: Some(project.id) }
}

fn belongs_to(location: &Location, project: &Project) -> bool {
    location.project.is_some_and(|id| {
        id == project.id || project.merged_project_ids.contains(&id) || project.inherited.contains(&id)
    })
}

/// Returns the known clones of `project` and their worktrees, except those now in another project.
fn find_workspaces(
    context: &CommandContext,
    project: Option<&Project>,
    locations: &[Location],
) -> anyhow::Result<BTreeSet<PathBuf>> {
    let Some(project) = project else { return Ok(BTreeSet::new()) };
    let recorded = locations
        .iter()
        .filter(|location| location.kind == LocationKind::Workspace && belongs_to(location, project));
    let current = context.scope.get_launch().workspace.iter().map(Workspace::get_directory);
    let clones: BTreeSet<&Path> =
        recorded.map(|location| &*location.directory).chain(current).chain([&*project.dir]).collect();
    let mut workspaces = BTreeSet::new();
    for clone in clones {
        let listing = run_git(clone, ["worktree", "list", "--porcelain", "-z"]);
        let worktrees =
            listing.split('\0').filter_map(|field| field.strip_prefix("worktree ")).map(Path::new);
        for workspace in worktrees.chain([clone]).filter_map(|directory| Workspace::find(directory, None)) {
            let directory = workspace.get_directory().to_owned();
            if context
                .with_workspace(Some(workspace))
                .scope
                .get_project()?
                .is_some_and(|results| results.id == project.id)
            {
                workspaces.insert(directory);
            }
        }
    }
    Ok(workspaces)
}

/// Returns git's standard output, which is empty outside a repository or if git is missing.
fn run_git(directory: &Path, arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> String {
    let output = Command::new("git").args(arguments).current_dir(directory).output();
    output.map_or_default(|output| String::from_utf8_lossy(&output.stdout).into_owned())
}

fn format_path(path: &Path) -> String {
    escape_line(&path.to_string_lossy())
}
