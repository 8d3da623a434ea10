//! The paths in a registry entry, which depend on the operating system and the environment.

use serde::Deserialize;

/// An operating system.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Os {
    /// Linux, and other systems that follow the XDG layout.
    Linux,
    /// macOS.
    Macos,
    /// Windows.
    Windows,
}

/// A path template, or several alternatives of which the first applicable one is used.
///
/// A path starts with `~`, `$VARIABLE` (applicable only if set), `{root}` (the host's root directory) or
/// `{apps}` (the system's directory for desktop app settings). `*` matches part of one component.
#[derive(Debug, Clone, Deserialize)]
#[serde(transparent)]
pub struct PathTemplate(PathAlternatives);

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a path or a list of paths")]
enum PathAlternatives {
    One(PathAlternative),
    Several(Vec<PathAlternative>),
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged)]
pub(crate) enum PathAlternative {
    Always(String),
    Conditional {
        path: String,
        os: Option<Os>,
        #[serde(default)]
        existing: bool,
    },
}

impl PathTemplate {
    pub(crate) fn get_alternatives(&self) -> &[PathAlternative] {
        match &self.0 {
            PathAlternatives::One(candidate) => std::slice::from_ref(candidate),
            PathAlternatives::Several(candidates) => candidates,
        }
    }
}
