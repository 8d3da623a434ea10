//! A caller's read and write permissions. They are fixed at launch, and no later argument extends them.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::group::{self, AccessLevel, Group};
use crate::drift::DriftDetector;
use crate::project::{self, LinkSuggestion, Project, Workspace};
use crate::storage::{MemoryRecord, ReadTables, SecondaryIndex, SpaceId};
use crate::types::{Error, Id, Memory, Result, Space, Status};
use crate::vault::Vault;

/// A caller's identity, workspace and permissions. The default is a model with no project.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// Decides the project. Without one, writes go to [`Space::Unfiled`].
    pub workspace: Option<Workspace>,
    /// The agent's name, for provenance, rules' audiences and projects that admit only some hosts.
    pub host: Option<String>,
    /// Whether the caller is the user, who may review, move and purge, and whose rules need no approval.
    pub is_user: bool,
    /// Where a model's writes go.
    pub write_target: WriteTarget,
    /// If not empty, only memories in these blocks, and rules without a block, are accessible.
    pub blocks: Vec<String>,
}

/// The space that a caller may write to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WriteTarget {
    /// To its project.
    #[default]
    Project,
    /// To the personal space, as chat apps do.
    Personal,
    /// None: the caller is read-only.
    Nothing,
}

impl Launch {
    /// Creates the launch of agent `host` in `directory`. A repository at the user's home is not a project.
    pub fn agent(host: &str, directory: impl AsRef<Path>) -> Self {
        Self {
            workspace: Workspace::find(directory.as_ref(), std::env::home_dir().as_deref()),
            host: Some(host.to_owned()),
            ..Self::default()
        }
    }

    /// Creates the launch of the user, with full permissions.
    pub fn for_user(workspace: Option<Workspace>) -> Self {
        Self { workspace, is_user: true, ..Self::default() }
    }

    /// Returns the space that writes go to by default.
    pub fn get_default_space(&self) -> Space {
        match (self.write_target, &self.workspace) {
            (WriteTarget::Personal, _) => Space::Personal,
            (_, Some(_)) => Space::Project,
            (_, None) => Space::Unfiled,
        }
    }
}

/// The session and turn in which a read or write happens.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnContext {
    /// The host's id for the session.
    pub session: Option<String>,
    /// The host's id for the turn.
    pub id: Option<String>,
    /// Whether the user requested this rule change, in which case it needs no review.
    #[serde(rename = "asked")]
    pub is_user_approved: bool,
}

/// The part of a vault that one caller may access: its project, the personal space and its groups.
///
/// It is cheap to clone. An id outside the scope is reported as not found.
#[derive(Clone, Debug)]
pub struct Scope {
    pub(crate) vault: Vault,
    pub(crate) launch: Arc<Launch>,
    pub(crate) turn: TurnContext,
}

/// A scope resolved to space ids in one transaction. Resolving it each time lets a running server see
/// that a project was created, linked or disabled.
pub(crate) struct ResolvedScope<'a> {
    pub launch: &'a Launch,
    pub project: Option<Project>,
    /// The project's space ids, or unfiled if there is no workspace, then personal, then groups.
    pub space_ids: Vec<SpaceId>,
    pub groups: Vec<Group>,
}

impl Vault {
    /// Creates the scope of the caller that `launch` describes.
    pub fn scope(&self, mut launch: Launch) -> Scope {
        launch.blocks.iter_mut().for_each(|block| *block = crate::types::normalize_label(block));
        // Bindings, audiences, host limits and history all store host names in this form.
        launch.host =
            launch.host.as_deref().map(crate::types::normalize_label).filter(|host| !host.is_empty());
        // Paths are then relative to the project root, as in a repository. A read error is reported by the
        // first operation.
        if let Some(workspace) = launch.workspace.as_mut().filter(|workspace| workspace.can_be_enclosed())
            && let Ok(Some(root)) =
                self.get_store().read(|txn| project::find_enclosing_workspace(txn, workspace))
        {
            *workspace = root;
        }
        Scope { vault: self.clone(), launch: Arc::new(launch), turn: TurnContext::default() }
    }
}

impl Scope {
    /// Returns a copy of this scope whose writes record `turn` in their provenance.
    pub fn with_turn(&self, turn: TurnContext) -> Self {
        Self { turn, ..self.clone() }
    }

    /// Returns the underlying vault.
    pub fn get_vault(&self) -> &Vault {
        &self.vault
    }

    /// Returns the caller's identity and permissions.
    pub fn get_launch(&self) -> &Launch {
        &self.launch
    }

    /// Returns the project, or `None` before its first write. Fails if the project denies this agent.
    pub fn get_project(&self) -> Result<Option<Project>> {
        self.vault.get_store().read(|txn| Ok(self.resolve_scope(txn)?.project))
    }

    /// Returns the project's display name, even before its first write. `None` without a workspace.
    pub fn get_project_name(&self) -> Result<Option<String>> {
        self.vault.get_store().read(|txn| Ok(self.resolve_scope(txn)?.get_project_name()))
    }

    /// Returns a project with memories that may be this workspace's, as long as that has none of its own.
    pub fn find_link_suggestion(&self) -> Result<Option<LinkSuggestion>> {
        let Some(workspace) = &self.launch.workspace else { return Ok(None) };
        self.vault.get_store().read(|txn| {
            project::find_link_suggestion(txn, workspace, self.resolve_scope(txn)?.project.as_ref())
        })
    }

    /// Returns memory `id`, of any status. Quarantined text is hidden from models.
    pub fn get_memory(&self, id: Id) -> Result<Memory> {
        self.vault.get_store().read(|txn| {
            let resolved_scope = self.resolve_scope(txn)?;
            let mut memory = resolved_scope.to_visible(txn, resolved_scope.get_readable_record(txn, id)?)?;
            DriftDetector::new(self.launch.workspace.as_ref()).annotate_drift(txn, &mut memory)?;
            Ok(memory)
        })
    }

    /// Returns the earlier versions of memory `id`, oldest first.
    pub fn list_versions(&self, id: Id) -> Result<Vec<Memory>> {
        self.vault.get_store().read(|txn| {
            let resolved_scope = self.resolve_scope(txn)?;
            resolved_scope.get_readable_record(txn, id)?;
            let mut versions =
                if self.launch.is_user { txn.list_versions(id)? } else { txn.read_redacted_versions(id)? };
            versions.retain(|version| self.launch.is_user || !version.is_hidden_from_models());
            resolved_scope.filter_version_links(txn, versions)
        })
    }

    pub(crate) fn resolve_scope(&self, txn: &impl ReadTables) -> Result<ResolvedScope<'_>> {
        let workspace = self.launch.workspace.as_ref();
        ResolvedScope::new(
            txn,
            &self.launch,
            workspace.map_or(Ok(None), |workspace| project::find_project(txn, workspace))?,
        )
    }

    pub(crate) fn require_user(&self, action: &'static str) -> Result<()> {
        if self.launch.is_user { Ok(()) } else { Err(Error::PermissionDenied { action }) }
    }
}

impl<'a> ResolvedScope<'a> {
    pub(crate) fn new(txn: &impl ReadTables, launch: &'a Launch, project: Option<Project>) -> Result<Self> {
        if let Some(denied) = project
            .as_ref()
            .filter(|project| !launch.is_user && !project.is_host_allowed(launch.host.as_deref()))
        {
            return Err(Error::ProjectAccessDenied { name: denied.name.clone() });
        }
        let mut space_ids: Vec<SpaceId> =
            project.iter().flat_map(Project::iter_member_ids).map(SpaceId::from_project).collect();
        space_ids.extend(launch.workspace.is_none().then_some(SpaceId::UNFILED));
        space_ids.push(SpaceId::PERSONAL);
        let groups = group::list_applicable_groups(txn, launch, project.as_ref())?;
        let bound = groups.iter().filter(|group| !group.bindings.is_empty());
        space_ids.extend(bound.map(|group| SpaceId::from_group(&group.name)));
        Ok(Self { launch, project, space_ids, groups })
    }

    /// Returns whether a group binding grants write access to `space_id`.
    pub(crate) fn is_bound_to_write(&self, space_id: SpaceId) -> bool {
        let groups = self.groups.iter().filter(|group| SpaceId::from_group(&group.name) == space_id);
        groups.flat_map(|group| &group.bindings).any(|binding| binding.access == AccessLevel::Write)
    }

    /// Returns the project's display name, even before its first write.
    pub(crate) fn get_project_name(&self) -> Option<String> {
        let known = self.project.as_ref().map(|project| project.name.clone());
        known.or_else(|| self.launch.workspace.as_ref().map(Workspace::get_name))
    }

    pub(crate) fn get_project_id(&self) -> Option<Id> {
        self.project.as_ref().map(|project| project.id)
    }

    /// Returns whether `record` is in scope. The user can also access all unfiled and group memories.
    pub(crate) fn contains_record(&self, record: &MemoryRecord) -> bool {
        let Launch { blocks, is_user, .. } = self.launch;
        let memory = &record.memory;
        let in_blocks = blocks.is_empty()
            || memory.block.as_ref().map_or(memory.rule.is_some(), |block| blocks.contains(block));
        in_blocks
            && (self.space_ids.contains(&record.space_id)
                || (*is_user && record.space_id.get_space() != Space::Project))
    }

    pub(crate) fn can_read_record(&self, record: &MemoryRecord) -> bool {
        self.contains_record(record) && (self.launch.is_user || !record.memory.is_hidden_from_models())
    }

    pub(crate) fn get_readable_record(&self, txn: &impl ReadTables, id: Id) -> Result<MemoryRecord> {
        let record = txn
            .get_record(id)?
            .filter(|record| self.contains_record(record))
            .ok_or(Error::NotFound { id })?;
        if !self.can_read_record(&record) {
            return Err(Error::NotActive { id, status: Status::Quarantined, successor: None });
        }
        Ok(record)
    }

    /// Returns memory `id` if it is active and the caller may read it.
    pub(crate) fn find_active_memory(&self, txn: &impl ReadTables, id: Id) -> Result<Option<Memory>> {
        let record =
            txn.get_record(id)?.filter(|record| record.memory.is_active() && self.can_read_record(record));
        record.map(|record| self.to_visible(txn, record)).transpose()
    }

    /// Returns the active rules in delivery order: by priority, then oldest first. Conflicting rules are
    /// adjacent, newest first.
    pub(crate) fn list_rules(&self, txn: &impl ReadTables) -> Result<Vec<Memory>> {
        let mut rules = Vec::new();
        for space_id in &self.space_ids {
            for id in txn.list_index_ids(SecondaryIndex::Rules, *space_id)? {
                let record = txn.get_required_record(id)?;
                rules
                    .extend(self.can_read_record(&record).then(|| self.to_visible(txn, record)).transpose()?);
            }
        }
        rules.sort_by_key(|rule| (Reverse(rule.rule.as_ref().map(|rule| rule.priority)), rule.time, rule.id));
        crate::conflict::group_conflicting_rules(rules)
    }

    pub(crate) fn count_index_entries(&self, txn: &impl ReadTables, index: SecondaryIndex) -> Result<usize> {
        self.space_ids.iter().map(|space_id| Ok(txn.list_index_ids(index, *space_id)?.len())).sum()
    }

    /// Returns the number of memories and binding requests that are pending review.
    pub(crate) fn count_pending_reviews(&self, txn: &impl ReadTables) -> Result<usize> {
        let requests: usize = self.groups.iter().map(|group| group.requests.len()).sum();
        let memories = self.space_ids.iter().map(|space_id| Ok(txn.list_review_entries(*space_id)?.len()));
        Ok(memories.sum::<Result<usize>>()? + requests)
    }
}
