//! Compares the digests in a host's rules files with the vault.

use memcore::{Packet, Vault, Workspace};
use memhosts::rules::{RulesFile, RulesFileLevel};
use memhosts::{Host, HostEnvironment};

/// The state of the managed section in a rules file.
pub enum SectionStatus {
    Absent,
    Stale,
    /// The section contains exactly this packet.
    Current(Box<Packet>),
}

/// Returns the user-level rules files that `host` reads, and its project files in `workspace`.
pub fn list_files(
    host: &Host,
    environment: &HostEnvironment,
    workspace: Option<&Workspace>,
) -> Vec<RulesFile> {
    let mut files = RulesFile::list_user_files(std::slice::from_ref(host), environment);
    files.extend(
        workspace.iter().flat_map(|workspace| RulesFile::list_files_read_by(host, workspace.get_directory())),
    );
    files
}

pub fn check_section(
    file: &RulesFile,
    vault: &Vault,
    workspace: Option<&Workspace>,
) -> anyhow::Result<SectionStatus> {
    let Some(rendered) = file.read_section()? else { return Ok(SectionStatus::Absent) };
    let workspace = workspace.filter(|_| file.level == RulesFileLevel::Project);
    let digest = vault.build_rules_file_digest(workspace, rendered.host.as_deref(), rendered.budget)?;
    Ok(if digest.text == rendered.digest && !file.exceeds_limit()? {
        SectionStatus::Current(Box::new(digest))
    } else {
        SectionStatus::Stale
    })
}
