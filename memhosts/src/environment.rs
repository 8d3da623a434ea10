//! The operating system, home directory and environment variables from which hosts' paths are resolved.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::host::{Host, Os, PathAlternative, PathTemplate};

/// The operating system, home directory and variables against which path templates are resolved.
#[derive(Debug, Clone)]
pub struct HostEnvironment {
    os: Os,
    home: PathBuf,
    env: HashMap<OsString, OsString>,
}

impl HostEnvironment {
    /// Creates an environment without variables.
    pub fn new(os: Os, home: impl Into<PathBuf>) -> Self {
        Self { os, home: home.into(), env: HashMap::new() }
    }

    /// Returns this process's environment, or `None` if it has no home directory.
    pub fn from_process() -> Option<Self> {
        let os = match std::env::consts::OS {
            "windows" => Os::Windows,
            "macos" => Os::Macos,
            _ => Os::Linux,
        };
        Some(std::env::vars_os().fold(Self::new(os, std::env::home_dir()?), |environment, (name, value)| {
            // Variable names are case-insensitive on Windows, where `PATH` is usually spelled `Path`.
            environment.with_var(if os == Os::Windows { name.to_ascii_uppercase() } else { name }, value)
        }))
    }

    /// Sets one environment variable.
    #[must_use]
    pub fn with_var(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Returns the operating system.
    pub fn get_os(&self) -> Os {
        self.os
    }

    /// Returns the home directory.
    pub fn get_home_directory(&self) -> &Path {
        &self.home
    }

    pub(crate) fn get_variable(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// Resolves `template` for `host`. Returns `None` if no alternative applies.
    pub fn resolve_path(&self, host: &Host, template: &PathTemplate) -> Option<PathBuf> {
        self.resolve_template(template, self.resolve_root(host).as_deref())
    }

    /// Whether `template` resolves to `path`, or would if other files existed.
    pub(crate) fn can_resolve_to(&self, host: &Host, template: &PathTemplate, path: &Path) -> bool {
        let root = self.resolve_root(host);
        template.get_alternatives().iter().any(|candidate| {
            let (PathAlternative::Always(unexpanded) | PathAlternative::Conditional { path: unexpanded, .. }) = candidate;
            self.expand_path(unexpanded, root.as_deref()).is_some_and(|expanded| expanded == path)
        })
    }

    /// Returns the root directory of `host`.
    pub fn resolve_root(&self, host: &Host) -> Option<PathBuf> {
        self.resolve_template(&host.root, None)
    }

    /// Whether the root directory of `host` exists or one of its programs is on `PATH`.
    pub fn is_installed(&self, host: &Host) -> bool {
        let is_only_shared = |root: &Path| {
            let mut entries = root.read_dir().into_iter().flatten().flatten().peekable();
            entries.peek().is_some()
                && entries.all(|entry| host.shared.iter().any(|name| entry.file_name() == **name))
        };
        self.resolve_root(host).is_some_and(|root| root.is_dir() && !is_only_shared(&root))
            || host.programs.iter().any(|name| self.find_program(name).is_some())
    }

    /// Returns the first program called `name` on `PATH`.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let mut directories =
            std::env::split_paths(self.get_variable("PATH")?).filter(|directory| directory.is_absolute());
        directories.find_map(|directory| self.find_program_in(&directory, name))
    }

    pub(crate) fn find_program_in(&self, directory: &Path, name: &str) -> Option<PathBuf> {
        let extensions: &[&str] = if self.os == Os::Windows { &[".exe", ".cmd"] } else { &[""] };
        extensions
            .iter()
            .map(|extension| directory.join(format!("{name}{extension}")))
            .find(|path| path.is_file())
    }

    fn resolve_template(&self, template: &PathTemplate, root: Option<&Path>) -> Option<PathBuf> {
        template.get_alternatives().iter().find_map(|candidate| match candidate {
            PathAlternative::Always(path) => self.expand_path(path, root),
            PathAlternative::Conditional { os: Some(os), .. } if *os != self.os => None,
            PathAlternative::Conditional { path, existing: false, .. } => self.expand_path(path, root),
            PathAlternative::Conditional { path, .. } => {
                expand_glob(&self.expand_path(path, root)?).into_iter().next()
            }
        })
    }

    pub(crate) fn expand_path(&self, path: &str, root: Option<&Path>) -> Option<PathBuf> {
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let mut expanded = match (first, first.strip_prefix('$')) {
            ("~", _) => self.home.clone(),
            ("{root}", _) => root?.to_owned(),
            ("{apps}", _) => self.get_app_config_directory(),
            (_, Some(variable)) => std::path::absolute(self.get_variable(variable)?).ok()?,
            (_, None) => return Some(path.into()),
        };
        expanded.extend(rest.split_terminator('/'));
        Some(expanded)
    }

    /// Returns the vault directory that a program uses if none is specified.
    pub(crate) fn get_default_vault(&self) -> PathBuf {
        let data = match self.os {
            Os::Linux => self
                .get_variable("XDG_DATA_HOME")
                .map_or_else(|| self.home.join(".local/share"), PathBuf::from),
            Os::Macos | Os::Windows => self.get_app_config_directory(),
        };
        data.join("memvault")
    }

    fn get_app_config_directory(&self) -> PathBuf {
        let (variable, fallback) = match self.os {
            Os::Linux => (self.get_variable("XDG_CONFIG_HOME"), ".config"),
            Os::Macos => (None, "Library/Application Support"),
            Os::Windows => (self.get_variable("APPDATA"), "AppData/Roaming"),
        };
        variable.map_or_else(|| self.home.join(fallback), PathBuf::from)
    }
}

/// Whether `path` or one of its ancestors matches `pattern`.
pub(crate) fn is_within(path: &Path, pattern: &Path) -> bool {
    let mut names = path.iter();
    pattern.iter().all(|component| names.next().is_some_and(|name| matches_pattern(name, component)))
}

fn matches_pattern(name: &OsStr, pattern: &OsStr) -> bool {
    match pattern.to_str().and_then(|pattern| pattern.split_once('*')) {
        Some((start, end)) => {
            name.to_string_lossy().strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
        }
        None => name == pattern,
    }
}

/// Returns the existing paths that match `pattern`, sorted.
pub(crate) fn expand_glob(pattern: &Path) -> Vec<PathBuf> {
    let mut paths = vec![PathBuf::new()];
    for component in pattern {
        if component.as_encoded_bytes().contains(&b'*') {
            let entries = paths.iter().filter_map(|path| path.read_dir().ok()).flatten().flatten();
            let matches = entries.filter(|entry| matches_pattern(&entry.file_name(), component));
            paths = matches.map(|entry| entry.path()).collect();
        } else {
            paths.iter_mut().for_each(|path| path.push(component));
        }
    }
    paths.retain(|path| path.exists());
    paths.sort();
    paths
}
