//! The hook mode. It is stored in its own file so that a hook can read it without opening the database.

use std::path::Path;
use std::{fmt, fs, io};

use anyhow::Context;
use jiff::Timestamp;
use memcore::Vault;
use memcore::history::Period;

const MODE_FILE: &str = "hook-mode";
/// The periods in mode `paused`, as JSON. Transcripts still contain those turns, and history must skip them.
const PAUSES_FILE: &str = "hook-pauses";

/// Which actions hooks may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "flags", derive(clap::ValueEnum))]
pub enum HookMode {
    /// Inject and record; also deny writes to other memories, and continue a turn that saved no stated preference
    Enforce,
    /// Inject and record, but never deny or continue
    Observe,
    /// Do nothing
    Paused,
}

impl HookMode {
    fn as_str(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Observe => "observe",
            Self::Paused => "paused",
        }
    }

    /// Reads the mode. An invalid file yields `Observe`, because the user may not have chosen `Enforce`.
    pub fn read_from_vault(vault: &Path) -> Self {
        match fs::read_to_string(vault.join(MODE_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Enforce,
            mode_text => mode_text
                .ok()
                .and_then(|mode_text| {
                    [Self::Enforce, Self::Observe, Self::Paused]
                        .into_iter()
                        .find(|mode| mode.as_str().eq_ignore_ascii_case(mode_text.trim()))
                })
                .unwrap_or(Self::Observe),
        }
    }

    /// Stores the mode for all later hooks. On failure, the mode is unchanged.
    pub fn write_to_vault(self, vault: &Vault) -> anyhow::Result<()> {
        let write_files = || {
            let was_paused = Self::read_from_vault(vault.get_directory()) == Self::Paused;
            // The periods are written first: an open one counts only while the mode is `paused`.
            if was_paused != (self == Self::Paused) {
                let (mut pauses, now) = (Self::read_pauses(vault)?, vault.get_current_time());
                pauses.iter_mut().for_each(|(_, end)| *end = end.or(Some(now)));
                pauses.extend((!was_paused).then_some((now, None)));
                vault.write_settings_file(PAUSES_FILE, &serde_json::to_vec(&pauses)?)?;
            } else if was_paused {
                return Ok(());
            }
            anyhow::Ok(vault.write_settings_file(MODE_FILE, format!("{self}\n").as_bytes())?)
        };
        write_files()
            .with_context(|| format!("could not save the mode in {}", vault.get_directory().display()))
    }

    /// Returns the periods in mode `paused`. The last has no end if the mode is still `paused`.
    pub fn read_pauses(vault: &Vault) -> anyhow::Result<Vec<Period>> {
        let path = vault.get_directory().join(PAUSES_FILE);
        let mut pauses: Vec<Period> = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            json => json
                .and_then(|json| Ok(serde_json::from_slice(&json)?))
                .with_context(|| format!("could not read the paused periods in {}", path.display()))?,
        };
        let open_pause = pauses.pop_if(|(_, end)| end.is_none());
        if Self::read_from_vault(vault.get_directory()) == Self::Paused {
            // Without a recorded start, the pause began when the mode was written.
            let modified =
                Timestamp::try_from(vault.get_directory().join(MODE_FILE).metadata()?.modified()?)?;
            pauses.push(open_pause.unwrap_or((modified, None)));
        }
        Ok(pauses)
    }
}

impl fmt::Display for HookMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
