//! The state and modification time of a host's hook configuration.

use std::path::Path;

use jiff::Timestamp;

use crate::environment::HostEnvironment;
use crate::host::Host;
use crate::status::{HostIssue, HostIssueKind, HostStatus};

#[derive(Debug)]
pub(super) struct HookConfigState {
    pub is_attached: bool,
    pub has_hooks: bool,
    /// The modification time of the hooks file. Earlier turns ran with another configuration.
    pub modified_at: Option<Timestamp>,
    /// Issues that prevent the hooks or the server from working.
    issues: Vec<HostIssue>,
}

impl HookConfigState {
    pub(super) fn read_state(
        host: &Host,
        all_hosts: &[Host],
        environment: &HostEnvironment,
        vault: &Path,
    ) -> Self {
        // A site is attached if the extension is. Issues are reported only for the extension.
        if let Some(extension) = all_hosts.iter().find(|other| host.through.as_ref() == Some(&other.id)) {
            return Self { issues: Vec::new(), ..Self::read_state(extension, &[], environment, vault) };
        }
        let mut status = HostStatus::check_host(host, environment, vault, None);
        let is_attached = status.is_attached();
        let is_advisory = |issue: &HostIssueKind| {
            matches!(issue, HostIssueKind::DuplicateServer { .. } | HostIssueKind::CompetingServer { .. })
        };
        status.findings.retain(|host_issue| is_attached && !is_advisory(&host_issue.issue));
        let file = host.hooks.as_ref().and_then(|hooks| environment.resolve_path(host, &hooks.file));
        Self {
            is_attached,
            has_hooks: status.hooks,
            modified_at: file.as_deref().and_then(get_modification_time),
            issues: status.findings,
        }
    }

    /// Returns the issues that no later hook run disproves. A host can be started to run untrusted hooks.
    pub(super) fn iter_active_issues(
        &self,
        last_hook: Option<Timestamp>,
    ) -> impl Iterator<Item = &HostIssue> {
        let has_run = last_hook > self.modified_at;
        self.issues
            .iter()
            .filter(move |issue| !(has_run && matches!(issue.issue, HostIssueKind::Untrusted { .. })))
    }
}

fn get_modification_time(file: &Path) -> Option<Timestamp> {
    file.metadata().ok()?.modified().ok()?.try_into().ok()
}
