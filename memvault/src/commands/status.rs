//! `status`.

use memcli::format_count;
use memcore::MemoryCounts;
use serde_json::json;

use crate::context::CommandContext;
use crate::format;

pub fn run(context: &CommandContext) -> anyhow::Result<()> {
    let (vault, scope) = (context.get_vault(), context.get_maintained_scope());
    context.report_unredacted_versions();
    let (counts, model, project) = (scope.get_counts()?, vault.get_model_status()?, scope.get_project()?);
    let (name, workspace) = (
        scope.get_project_name()?,
        scope.get_launch().workspace.as_ref().map(|workspace| workspace.get_directory()),
    );
    let problem = model.problem.as_ref().map(ToString::to_string);
    let json = json!({
        "vault": vault.get_directory().to_string_lossy(),
        "format": memcore::FORMAT,
        "project": name,
        "workspace": workspace.map(|directory| directory.to_string_lossy()),
        "memories": counts,
        "model": {"name": model.name, "ready": problem.is_none(), "problem": problem, "waiting": model.pending_count},
    });
    context.print_report(&json, || {
        let project_text = match name.zip(workspace) {
            Some((name, directory)) => format!("{name} ({})", directory.display()),
            None => "none here, so new memories are unfiled".to_owned(),
        };
        let search = match (&problem, model.pending_count) {
            (Some(reason), _) => format!("keywords only, because {reason}; run `memvault model fetch`"),
            (None, 0) => format!("keywords and meaning, with {}", model.name),
            (None, pending_count) => {
                format!("keywords and meaning, with {}; {pending_count} to embed", model.name)
            }
        };
        let MemoryCounts { project: project_count, personal, rules, unfiled, review, .. } = counts;
        let fields = [
            ("vault", Some(vault.get_directory().display().to_string())),
            ("project", Some(project_text)),
            (
                "memories",
                Some(format!(
                    "{project_count} in the project, {personal} personal, {}",
                    format_count(rules, "rule")
                )),
            ),
            ("search", Some(search)),
            ("agents", project.as_ref().and_then(super::project::format_restrictions)),
            ("unfiled", (unfiled > 0).then(|| format!("{unfiled}; see `memvault list --space unfiled`"))),
            ("review", (review > 0).then(|| format!("{review} waiting; run `memvault review`"))),
        ];
        let fields = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
        format::format_fields(fields) + "\n`memhooks status` checks that your agents are attached."
    })?;
    super::project::suggest_link(context)
}
