//! The browsers in the registry entry of the extension.

use serde::Deserialize;

use super::PathTemplate;

/// A browser that can run the extension.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Browser {
    pub name: String,
    #[serde(default)]
    pub engine: Engine,
    #[serde(default)]
    pub programs: Vec<String>,
    /// The directory that contains its profiles.
    pub data: PathTemplate,
    /// The directory of native messaging manifests, if not `NativeMessagingHosts` under `data`.
    pub manifests: Option<PathTemplate>,
    /// Its registry key under `HKCU\Software`, which replaces that directory on Windows.
    pub key: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Engine {
    #[default]
    Chromium,
    Firefox,
}

impl Engine {
    pub const ALL: [Self; 2] = [Self::Chromium, Self::Firefox];

    pub fn get_name(self) -> &'static str {
        match self {
            Self::Chromium => "chromium",
            Self::Firefox => "firefox",
        }
    }
}
