//! Resolves an SSH host alias as `ssh_config(5)` specifies, without starting `ssh`.
//!
//! The `ssh2-config` crate has no `Match` blocks, and takes the home directory from the process.

use std::fs;
use std::path::{Path, PathBuf};

const SYSTEM_DIRECTORY: &str = "/etc/ssh";
/// Bounds the work for files that include each other.
const MAX_FILE_COUNT: usize = 256;

struct Resolver<'a> {
    alias: &'a str,
    home_directory: &'a Path,
    host_name: Option<String>,
    port: Option<u16>,
    visited_files: Vec<PathBuf>,
}

/// The `HostName` and `Port` that apply to `alias`.
pub(in crate::project) fn resolve_ssh_host(alias: &str, home_directory: &Path) -> (String, Option<u16>) {
    let mut resolver =
        Resolver { alias, home_directory, host_name: None, port: None, visited_files: Vec::new() };
    let user_directory = home_directory.join(".ssh");
    resolver.read_file(user_directory.join("config"), &user_directory);
    resolver.read_file(Path::new(SYSTEM_DIRECTORY).join("ssh_config"), Path::new(SYSTEM_DIRECTORY));
    (resolver.host_name.unwrap_or_else(|| alias.to_owned()), resolver.port)
}

impl Resolver<'_> {
    /// The first value of each keyword wins. Relative `Include` paths start at `base_directory`.
    fn read_file(&mut self, path: PathBuf, base_directory: &Path) {
        if self.visited_files.len() >= MAX_FILE_COUNT || self.visited_files.contains(&path) || !path.is_file()
        {
            return;
        }
        let bytes = fs::read(&path).unwrap_or_default();
        self.visited_files.push(path);
        let mut is_active = true;
        for line in String::from_utf8_lossy(&bytes).lines() {
            let Some((keyword, rest)) = line.trim().split_once([' ', '\t', '=']) else { continue };
            let split_arguments =
                || shlex::split(rest.trim_start_matches([' ', '\t', '='])).unwrap_or_default();
            match keyword.to_ascii_lowercase().as_str() {
                "host" => {
                    is_active = matches_patterns(split_arguments().iter().map(String::as_str), self.alias)
                }
                "match" => is_active = self.matches_criteria(&split_arguments()),
                "hostname" if is_active && self.host_name.is_none() => {
                    self.host_name = split_arguments().first().map(|name| name.replace("%h", self.alias));
                }
                "port" if is_active && self.port.is_none() => {
                    self.port = split_arguments().first().and_then(|port| port.parse().ok());
                }
                "include" if is_active => {
                    for pattern in split_arguments() {
                        let pattern = match pattern.strip_prefix("~/") {
                            Some(relative) => self.home_directory.join(relative),
                            None => base_directory.join(pattern),
                        };
                        expand_glob(&pattern)
                            .into_iter()
                            .for_each(|path| self.read_file(path, base_directory));
                    }
                }
                _ => {}
            }
        }
    }

    /// A criterion that depends on more than the host, such as `exec`, does not match.
    fn matches_criteria(&self, arguments: &[String]) -> bool {
        let mut arguments = arguments.iter();
        while let Some(criterion) = arguments.next() {
            let host = match criterion.trim_start_matches('!').to_ascii_lowercase().as_str() {
                "all" | "final" if !criterion.starts_with('!') => continue,
                "host" => self.host_name.as_deref().unwrap_or(self.alias),
                "originalhost" => self.alias,
                _ => return false,
            };
            let is_match = arguments.next().is_some_and(|list| matches_patterns(list.split(','), host));
            if is_match == criterion.starts_with('!') {
                return false;
            }
        }
        true
    }
}

/// Whether one of `patterns` matches `host`, and no negated one does.
fn matches_patterns<'a>(patterns: impl Iterator<Item = &'a str>, host: &str) -> bool {
    let matching: Vec<&str> = patterns
        .filter(|pattern| matches_glob(&pattern.trim_start_matches('!').to_lowercase(), &host.to_lowercase()))
        .collect();
    !matching.is_empty() && !matching.iter().any(|pattern| pattern.starts_with('!'))
}

fn matches_glob(pattern: &str, text: &str) -> bool {
    gix_glob::wildmatch(pattern.into(), text.into(), gix_glob::wildmatch::Mode::empty())
}

/// The paths that `pattern` matches, sorted.
fn expand_glob(pattern: &Path) -> Vec<PathBuf> {
    let (Some(parent), Some(name)) = (pattern.parent(), pattern.file_name()) else {
        return vec![pattern.to_owned()];
    };
    let (name, mut paths) = (name.to_string_lossy(), Vec::new());
    for directory in expand_glob(parent) {
        if name.contains(['*', '?', '[']) {
            let children = crate::storage::list_directory(&directory).unwrap_or_default().into_iter();
            paths.extend(children.filter(|child| {
                let child_name = child.file_name().unwrap_or_default().to_string_lossy();
                matches_glob(&name, &child_name) && (name.starts_with('.') || !child_name.starts_with('.'))
            }));
        } else {
            paths.push(directory.join(&*name));
        }
    }
    paths.sort();
    paths
}
