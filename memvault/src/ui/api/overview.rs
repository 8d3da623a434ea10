//! Data shared by all views: the list of projects and the current project's counts.

use memcli::UsageError;
use memcore::{Kind, Workspace};
use serde_json::{Value, json};

use super::{ApiRequest, ApiResult, EmptyRequest};
use crate::context::CommandContext;

pub fn get_overview(ApiRequest { context, .. }: &ApiRequest<'_>, _: EmptyRequest) -> ApiResult {
    let (vault, scope) = (context.get_vault(), &context.scope);
    let project = |project: memcore::Project| json!({"id": project.id, "name": project.name, "dir": project.dir.to_string_lossy()});
    let mut counts = json!(scope.get_counts()?);
    let groups = vault.list_groups()?;
    // Use the review queue's total, which includes memories whose files have changed.
    let request_count: usize = groups.iter().map(|group| group.requests.len()).sum();
    counts["review"] = json!(scope.list_review_items(0)?.total_count + request_count);
    let model = vault.get_model_status()?;
    Ok(json!({
        "project": scope.get_project()?.map(|project| project.id),
        "name": scope.get_project_name()?,
        "projects": vault.list_projects()?.into_iter().map(project).collect::<Value>(),
        "groups": groups.into_iter().map(|group| group.name).collect::<Value>(),
        "hosts": memhosts::Registry::load(vault.get_directory())?.iter_ids().collect::<Value>(),
        "kinds": Kind::ALL,
        "counts": counts,
        "no_model": model.problem.map(|problem| problem.to_string()),
    }))
}

/// Returns the workspace of project `id`. As in the CLI, a project is accessed through its directory.
pub fn resolve_workspace(context: &CommandContext, id: &str) -> anyhow::Result<Workspace> {
    let project = context.get_vault().get_project_by_name(id)?;
    let launch_workspace = context.scope.get_launch().workspace.clone();
    for workspace in launch_workspace.into_iter().chain(context.directories.find_workspace_at(&project.dir)) {
        if context
            .with_workspace(Some(workspace.clone()))
            .scope
            .get_project()?
            .is_some_and(|resolved| resolved.id == project.id)
        {
            return Ok(workspace);
        }
    }
    let (name, directory) = (project.name, project.dir.display());
    Err(UsageError(format!("project {name} is no longer in {directory}; run `memvault ui` where it is now"))
        .into())
}
