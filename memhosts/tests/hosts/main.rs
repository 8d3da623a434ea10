//! Integration tests of the library, run in temporary home directories.
#![cfg(unix)]

mod browser;
mod config_preservation;
mod hook_formats;
mod registry;
mod status;
mod transcripts;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use memhosts::{Host, HostEnvironment, InstallPlan, InstallReport, Os, ProgramCommands, Registry};
use tempfile::TempDir;

/// An empty home directory, a vault path and two programs that print their arguments.
struct Sandbox {
    environment: HostEnvironment,
    commands: ProgramCommands,
    _root: TempDir,
}

impl Sandbox {
    fn new() -> Self {
        let root = tempfile::Builder::new().prefix("Zoë O'Neil (x) ").tempdir().unwrap();
        let [home, vault] = ["home", "vault"].map(|name| root.path().join(name));
        fs::create_dir(&home).unwrap();
        let [memhooks, memmcp] = ["memhooks", "memmcp"].map(|name| {
            let path = root.path().join(name);
            std::os::unix::fs::symlink("/bin/echo", &path).unwrap();
            Some(path)
        });
        Self {
            environment: HostEnvironment::new(Os::Linux, home),
            commands: ProgramCommands { memhooks, memmcp, vault, models: None },
            _root: root,
        }
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.environment.get_home_directory().join(name)
    }

    fn write_file(&self, name: &str, text: &str) {
        fs::create_dir_all(self.get_path(name).parent().unwrap()).unwrap();
        fs::write(self.get_path(name), text).unwrap();
    }

    fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.get_path(name)).unwrap()
    }

    fn read_json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read_file(name)).unwrap()
    }

    fn install_host(&self, id: &str) -> InstallReport {
        InstallPlan::for_install(&get_host(id), &self.environment, &self.commands).apply_changes()
    }

    fn uninstall_host(&self, id: &str) -> InstallReport {
        InstallPlan::for_uninstall(&get_host(id), &self.environment, &self.commands.vault).apply_changes()
    }

    /// Returns the mode and text of each path in the home directory.
    fn take_snapshot(&self) -> BTreeMap<PathBuf, (u32, Option<String>)> {
        fn walk_directory(directory: &Path, entries: &mut BTreeMap<PathBuf, (u32, Option<String>)>) {
            for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                let mode = path.symlink_metadata().unwrap().permissions().mode();
                entries.insert(path.clone(), (mode, fs::read_to_string(&path).ok()));
                if path.is_dir() {
                    walk_directory(&path, entries);
                }
            }
        }
        let mut entries = BTreeMap::new();
        walk_directory(self.environment.get_home_directory(), &mut entries);
        entries
    }
}

fn get_host(id: &str) -> Host {
    Registry::default().get_host(id).unwrap()
}
