//! Selects the project files through which each host reads the digest exactly once.
//!
//! Hosts share files, some read several, and some read only the first that exists, so a new file can shadow
//! an old one. There are few candidates, so every combination is tried.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use super::{RulesFile, iter_project_file_names};
use crate::host::{Host, RulesConfig};

/// The project files to render into.
#[derive(Debug)]
#[non_exhaustive]
pub struct RulesFileSelection {
    /// The files that have a managed section, and the fewest others that cover the requested hosts.
    pub files: Vec<RulesFile>,
    /// The hosts that no selection covers exactly once.
    pub warnings: Vec<CoverageWarning>,
}

/// A host that would read the digest never or more than once.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(missing_docs, reason = "the messages in `Display` describe the variants and their fields")]
pub enum CoverageWarning {
    NotCreated { host: String, file: String, hidden: String, from: String },
    DuplicateDigest { host: String },
}

impl fmt::Display for CoverageWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotCreated { host, file, hidden, from } => write!(
                f,
                "{host} gets no digest: a new {file} would hide {hidden} from {from}; \
                 create {file} yourself, or link it to {hidden}, and render again"
            ),
            Self::DuplicateDigest { host } => {
                write!(f, "{host} reads the digest from more than one file, which other hosts need")
            }
        }
    }
}

impl RulesFileSelection {
    /// Covers the `requested` hosts without shadowing a user's file for a `requested` or `installed` host.
    pub fn select_files(
        requested: &[Host],
        installed: &[Host],
        all_hosts: &[Host],
        workspace: &Path,
    ) -> Self {
        let project = ProjectRulesFiles::scan_workspace(all_hosts, workspace);
        let readers: Vec<_> = iter_rules_configs(requested).chain(iter_rules_configs(installed)).collect();
        let find_shadowed = |name| {
            readers.iter().find_map(|&(host, rules)| Some((host, project.find_shadowed_file(name, rules)?)))
        };

        let mut candidates = BTreeSet::new();
        for (_, rules) in iter_rules_configs(requested) {
            candidates
                .extend(project.list_files_read_by(rules, &[]).filter(|name| workspace.join(name).is_file()));
            candidates.extend(
                Some(&*rules.project).filter(|name| !project.has_file(name) && find_shadowed(name).is_none()),
            );
        }
        let candidates: Vec<_> =
            candidates.into_iter().filter(|name| !project.with_section.contains(name)).collect();
        let combinations = (0..1_usize << candidates.len()).map(|bits| {
            let picked = candidates
                .iter()
                .enumerate()
                .filter(|(index, _)| bits >> index & 1 == 1)
                .map(|(_, name)| *name);
            project.with_section.iter().copied().chain(picked).collect::<Vec<_>>()
        });
        let cost = |selected: &Vec<&str>| {
            let uncovered_count = iter_rules_configs(requested)
                .filter(|(_, rules)| project.count_digest_reads(rules, selected) == 0)
                .count();
            let duplicate_count: usize = readers
                .iter()
                .map(|(_, rules)| project.count_digest_reads(rules, selected).saturating_sub(1))
                .sum();
            (
                uncovered_count,
                duplicate_count,
                selected.len(),
                selected.iter().filter(|name| !project.has_file(name)).count(),
            )
        };
        let mut selected = combinations.min_by_key(cost).unwrap_or_default();

        let warnings = iter_rules_configs(requested).filter_map(|(host, rules)| {
            match project.count_digest_reads(rules, &selected) {
                0 => find_shadowed(&rules.project).map(|(from, hidden)| CoverageWarning::NotCreated {
                    host: host.into(),
                    file: rules.project.clone(),
                    hidden: hidden.into(),
                    from: from.into(),
                }),
                1 => None,
                _ => Some(CoverageWarning::DuplicateDigest { host: host.into() }),
            }
        });
        let warnings = warnings.collect();
        let mut seen = BTreeSet::new();
        selected.retain(|name| seen.insert(project.get_canonical_path(name)));
        let hosts = [requested, installed].concat();
        Self {
            files: selected
                .iter()
                .map(|name| RulesFile::from_project_name(name, &hosts, all_hosts, workspace))
                .collect(),
            warnings,
        }
    }
}

impl RulesFile {
    /// Returns the existing project files that `host` reads.
    pub fn list_files_read_by(host: &Host, workspace: &Path) -> Vec<Self> {
        let hosts = std::slice::from_ref(host);
        let project = ProjectRulesFiles::scan_workspace(hosts, workspace);
        let names = host.rules.iter().flat_map(|rules| project.list_files_read_by(rules, &[]));
        names.map(|name| Self::from_project_name(name, hosts, hosts, workspace)).collect()
    }
}

fn iter_rules_configs(hosts: &[Host]) -> impl Iterator<Item = (&str, &RulesConfig)> {
    hosts.iter().filter_map(|host| Some((&*host.id, host.rules.as_ref()?)))
}

/// The existing rules files of a project.
struct ProjectRulesFiles<'a> {
    existing: BTreeMap<&'a str, ExistingRulesFile>,
    with_section: BTreeSet<&'a str>,
}

struct ExistingRulesFile {
    /// The canonical path, which a file and a link to it share.
    target: PathBuf,
    /// The files that it includes with `@NAME` lines.
    imports: Vec<String>,
    /// Whether it contains anything outside the managed section.
    has_user_content: bool,
}

impl<'a> ProjectRulesFiles<'a> {
    fn scan_workspace(hosts: &'a [Host], workspace: &Path) -> Self {
        let mut project = Self { existing: BTreeMap::new(), with_section: BTreeSet::new() };
        for name in hosts.iter().flat_map(iter_project_file_names).collect::<BTreeSet<_>>() {
            let Ok(target) = workspace.join(name).canonicalize() else { continue };
            let file = RulesFile::from_project_name(name, &[], hosts, workspace);
            let text = crate::config::read_text(&target).ok().flatten().unwrap_or_default();
            let imports = text.lines().filter_map(|line| line.trim().strip_prefix('@'));
            let imports = imports.map(|name| name.trim_start_matches("./").into()).collect();
            let has_section = file.has_markers();
            let has_user_content =
                !has_section || !file.remove_section().is_ok_and(|change| change.after.is_none());
            project.existing.insert(name, ExistingRulesFile { target, imports, has_user_content });
            project.with_section.extend(has_section.then_some(name));
        }
        project
    }

    fn has_file(&self, name: &str) -> bool {
        self.existing.contains_key(name)
    }

    fn get_canonical_path(&self, name: &str) -> PathBuf {
        self.existing.get(name).map_or_else(|| name.into(), |file| file.target.clone())
    }

    /// The files that a host would read once `added` exist.
    fn list_files_read_by<'r>(
        &'r self,
        rules: &'r RulesConfig,
        added: &'r [&str],
    ) -> impl Iterator<Item = &'r str> {
        let exists = move |name: &&String| self.has_file(name) || added.contains(&name.as_str());
        rules.reads.iter().filter_map(move |chain| chain.iter().find(exists)).map(String::as_str)
    }

    /// How many times a host would read the digest if the `chosen` files held it.
    fn count_digest_reads(&self, rules: &RulesConfig, selected: &[&str]) -> usize {
        let imports = |name| {
            self.existing.get(name).filter(|_| rules.imports).into_iter().flat_map(|file| &file.imports)
        };
        let read = self
            .list_files_read_by(rules, selected)
            .flat_map(|name| imports(name).map(String::as_str).chain([name]));
        let read: BTreeSet<_> = read.map(|name| self.get_canonical_path(name)).collect();
        read.iter().filter(|&file| selected.iter().any(|name| self.get_canonical_path(name) == *file)).count()
    }

    /// Returns the user's file that a host would stop reading if `new_name` were created.
    fn find_shadowed_file<'r>(&self, new_name: &str, rules: &'r RulesConfig) -> Option<&'r str> {
        rules.reads.iter().find_map(|chain| {
            let first_index = chain.iter().position(|name| self.has_file(name))?;
            let is_shadowed = chain[..first_index].iter().any(|name| name == new_name)
                && self.existing[&*chain[first_index]].has_user_content;
            is_shadowed.then_some(&*chain[first_index])
        })
    }
}
