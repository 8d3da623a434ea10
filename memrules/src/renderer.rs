//! Renders the vault's digest into hosts' rules files.

use anyhow::ensure;
use memcli::{DirectoryOptions, LocationKind, format_count};
use memcore::{Error, Interface, Launch, Operation, Receipt, Vault, Workspace};
use memhosts::rules::{CoverageWarning, RenderedSection, RulesFile, RulesFileLevel, RulesFileSelection};
use memhosts::{Host, HostEnvironment};

use crate::report::RenderReport;

pub struct RulesRenderer {
    vault: Vault,
    workspace: Option<Workspace>,
    environment: HostEnvironment,
    all_hosts: Vec<Host>,
}

impl RulesRenderer {
    pub fn new(directories: &DirectoryOptions) -> anyhow::Result<Self> {
        let vault = directories.open_vault()?;
        Ok(Self {
            all_hosts: memcli::select_hosts(vault.get_directory(), &[], |_| true)?,
            vault,
            workspace: directories.find_workspace(&[]),
            environment: memcli::load_environment()?,
        })
    }

    pub fn render_files(&self, names: &[String], is_check: bool) -> anyhow::Result<RenderReport> {
        let mut report = RenderReport::default();
        let installed = self.select_hosts(&[], |host| self.environment.is_installed(host))?;
        let requested = self.select_hosts(names, |host| !is_check && self.environment.is_installed(host))?;
        let without_rules = requested.iter().filter(|host| host.rules.is_none() && !names.is_empty());
        report.notes.extend(without_rules.map(|host| format!("{} reads no rules file", host.id)));

        let mut files = Vec::new();
        if let Some(workspace) = &self.workspace {
            let selection = RulesFileSelection::select_files(
                &requested,
                &installed,
                &self.all_hosts,
                workspace.get_directory(),
            );
            files = selection.files;
            for warning in selection.warnings {
                let is_uncovered = matches!(warning, CoverageWarning::NotCreated { .. });
                if is_uncovered { &mut report.problems } else { &mut report.notes }.push(warning.to_string());
            }
        }
        let user_files = RulesFile::list_user_files(&requested, &self.environment);
        let should_render = |file: &RulesFile| {
            user_files.iter().any(|user_files| user_files.path == file.path)
                || (names.is_empty() && file.has_markers())
        };
        // A host that is not installed is not a reader, but a file already rendered for it is still updated.
        let mut readers = self.all_hosts.clone();
        readers.retain(|host| requested.iter().chain(&installed).any(|reader| reader.id == host.id));
        for file in [&readers, &self.all_hosts]
            .into_iter()
            .flat_map(|hosts| RulesFile::list_user_files(hosts, &self.environment))
        {
            if should_render(&file) && files.iter().all(|seen| seen.path != file.path) {
                files.push(file);
            }
        }

        let initial_note_count = report.notes.len();
        for file in &files {
            if let Err(error) = self.render_file(file, is_check, &mut report) {
                report.problems.push(memcli::format_error(&error));
            }
        }
        if report.files.is_empty() && report.problems.is_empty() && report.notes.len() == initial_note_count {
            let reason = if files.is_empty() {
                "name a host: `memrules render zed`"
            } else {
                "no memory belongs in these files"
            };
            report.notes.push(format!("nothing to render; {reason}"));
        }
        Ok(report)
    }

    fn render_file(&self, file: &RulesFile, is_check: bool, report: &mut RenderReport) -> anyhow::Result<()> {
        let display_path = file.path.display();
        let workspace = self.workspace.as_ref().filter(|_| file.level == RulesFileLevel::Project);
        let rendered = file.read_section()?;
        if rendered.is_some() {
            self.validate_digest_source(file, workspace)?;
        }
        // A check may run where other hosts, with other limits, are installed.
        let (budget, host) = match rendered {
            Some(rendered) if is_check && !file.exceeds_limit()? => (rendered.budget, rendered.host),
            _ => (file.compute_budget()?, file.only_host.clone()),
        };
        let digest = self.vault.build_rules_file_digest(workspace, host.as_deref(), budget)?;
        if !digest.omitted_rules.is_empty() {
            report.notes.push(format!(
                "{display_path} has no room for {}",
                format_count(digest.omitted_rules.len(), "rule")
            ));
        }
        if digest.text.is_empty()
            && let Some(reason) = self.get_denial_reason(workspace, host.as_deref())?
        {
            report.notes.push(format!("{display_path} gets no digest: {reason}"));
        }
        let change = file.render_section(&RenderedSection { digest: digest.text.clone(), budget, host })?;
        if !digest.text.is_empty() || !change.is_empty() {
            self.validate_link_target(file)?;
        }
        let state = match (change.is_empty(), is_check) {
            (true, _) if digest.text.is_empty() => return Ok(()),
            (true, _) => "up to date",
            (false, true) => {
                report.problems.push(format!("{display_path} is stale; run `memrules render`"));
                "stale"
            }
            (false, false) => {
                if let Some(workspace) = workspace {
                    memcli::record_location(
                        &self.vault,
                        LocationKind::Workspace,
                        workspace.get_directory(),
                        digest.project,
                    )?;
                }
                change.write_file()?;
                let session = self
                    .vault
                    .open_session(file.only_host.as_deref().unwrap_or(memcli::RULES_FILES_HOST_NAME), None);
                session.record_receipt(Receipt::from_packet(Interface::Rules, Operation::Digest, &digest))?;
                change.get_change_kind()
            }
        };
        report.files.push((file.path.clone(), state));
        Ok(())
    }

    /// Fails if the vault lacks the source of a managed section, as in a new clone or in CI, because
    /// rendering would erase the section.
    fn validate_digest_source(&self, file: &RulesFile, workspace: Option<&Workspace>) -> anyhow::Result<()> {
        let (display_path, vault) = (file.path.display(), self.vault.get_directory().display());
        match workspace {
            Some(workspace) => ensure!(
                self.vault.scope(Launch::for_user(Some(workspace.clone()))).get_project()?.is_some(),
                "{display_path} has a digest, but the vault has no memories of this project; run `memvault sync init`, \
                 `memvault sync import` and `memvault review`, or remove the digest with `memrules remove`"
            ),
            None => ensure!(
                self.vault.exists()?,
                "{display_path} has a digest, but there is no vault in {vault}; pass `--vault DIR`, or remove the digest \
                 with `memrules remove`"
            ),
        }
        Ok(())
    }

    /// Returns why the project is denied to a file's single `reader`, or to a shared file if that is `None`.
    fn get_denial_reason(
        &self,
        workspace: Option<&Workspace>,
        reader: Option<&str>,
    ) -> anyhow::Result<Option<String>> {
        let project_for = |launch| self.vault.scope(launch).get_project();
        let launch =
            Launch { workspace: workspace.cloned(), host: reader.map(Into::into), ..Launch::default() };
        let Err(Error::ProjectAccessDenied { name }) = project_for(launch) else { return Ok(None) };
        let limited = project_for(Launch::for_user(workspace.cloned()))?.filter(|project| !project.off);
        let reason = match (limited.map(|project| project.hosts.join(", ")), reader) {
            (None, _) => format!("project {name} is off; `memvault project on` opens it"),
            (Some(hosts), Some(reader)) => format!(
                "project {name} is open only to {hosts}, not to {reader}; see `memvault project hosts`"
            ),
            (Some(hosts), None) => format!(
                "several hosts read it, and project {name} is open only to {hosts}; see `memvault project hosts`"
            ),
        };
        Ok(Some(memtext::escape_line(&reason)))
    }

    /// Fails if a symbolic link would put personal memories into this repository, or if a link from a clone
    /// would redirect the write to another of the user's files or to a script.
    fn validate_link_target(&self, file: &RulesFile) -> anyhow::Result<()> {
        let (target, display_path) = (file.resolve_target(), file.path.display());
        let is_inside =
            self.workspace.as_ref().is_some_and(|workspace| target.starts_with(workspace.get_directory()));
        match file.level {
            RulesFileLevel::User => {
                ensure!(
                    !is_inside,
                    "{display_path} resolves to a path in this project, which gets no personal memories"
                )
            }
            RulesFileLevel::Project => ensure!(
                self.workspace
                    .as_ref()
                    .is_some_and(|workspace| file.is_rules_file_of(workspace.get_directory())),
                "{display_path} resolves to {}, which is not a rules file in this project, and is skipped",
                memtext::escape_line(&target.to_string_lossy())
            ),
        }
        Ok(())
    }

    pub fn remove_sections(&self, names: &[String]) -> anyhow::Result<RenderReport> {
        let hosts = self.select_hosts(names, |_| true)?;
        let in_project = self.workspace.iter().flat_map(|workspace| {
            RulesFile::list_project_files(&hosts, &self.all_hosts, workspace.get_directory())
        });
        let mut report = RenderReport::default();
        for file in in_project.chain(RulesFile::list_user_files(&hosts, &self.environment)) {
            let link_error =
                self.validate_link_target(&file).err().filter(|_| file.level == RulesFileLevel::Project);
            match (file.remove_section(), link_error) {
                (Ok(change), _) if change.is_empty() => {}
                (_, Some(reason)) => report.notes.push(memcli::format_error(&reason)),
                (change, None) => {
                    match change.and_then(|change| change.write_file().map(|()| change.get_change_kind())) {
                        Ok(state) => report.files.push((file.path, state)),
                        Err(error) => report.problems.push(error.to_string()),
                    }
                }
            }
        }
        Ok(report)
    }

    fn select_hosts(
        &self,
        names: &[String],
        is_default: impl Fn(&Host) -> bool,
    ) -> anyhow::Result<Vec<Host>> {
        memcli::select_hosts(self.vault.get_directory(), names, is_default)
    }
}
