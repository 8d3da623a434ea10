//! The files that register the extension and `memhooks` with a browser.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::{DirEntry, WalkDir};

use super::ExtensionSources;
use super::windows::RegistryKey;
use crate::command_line::{ProgramCommands, path_to_string};
use crate::config::{GENERATED_MARKER, SERVER_NAME};
use crate::environment::HostEnvironment;
use crate::host::{Browser, Engine, Host, Os};
use crate::shell::Shell;

/// Derived from the `key` in the extension's manifest.
const CHROMIUM_ID: &str = "efgdklbkfimchmgagkicdgklakpockjp";
const FIREFOX_ID: &str = "extension@memvault";
/// The subcommand of `memhooks` that handles the extension's requests.
const SUBCOMMAND: &str = "browser-host";

/// The installation paths for a set of browsers.
pub(crate) struct ExtensionPaths<'a> {
    host: &'a Host,
    environment: &'a HostEnvironment,
    root: PathBuf,
    pub browsers: Vec<&'a Browser>,
}

impl<'a> ExtensionPaths<'a> {
    /// Returns the paths for every known browser, or `None` if `host` is not the extension.
    pub fn for_all_browsers(host: &'a Host, environment: &'a HostEnvironment) -> Option<Self> {
        let root = environment.resolve_root(host).filter(|_| !host.browsers.is_empty())?;
        Some(Self { host, environment, root, browsers: host.browsers.values().collect() })
    }

    /// Returns the paths for the installed browsers.
    pub fn for_installed_browsers(host: &'a Host, environment: &'a HostEnvironment) -> Option<Self> {
        let mut paths = Self::for_all_browsers(host, environment)?;
        paths.browsers.retain(|browser| {
            environment.resolve_path(host, &browser.data).is_some_and(|data| data.is_dir())
                || browser.programs.iter().any(|name| environment.find_program(name).is_some())
        });
        Some(paths)
    }

    fn is_windows(&self) -> bool {
        self.environment.get_os() == Os::Windows
    }

    /// Returns the path of the script that starts `memhooks`, since a manifest cannot pass arguments.
    pub fn get_launcher_path(&self) -> PathBuf {
        self.root.join(if self.is_windows() { "host.cmd" } else { "host" })
    }

    pub fn get_extension_directory(&self, engine: Engine) -> PathBuf {
        self.root.join(engine.get_name())
    }

    fn get_manifest_path(&self, browser: &Browser) -> Option<PathBuf> {
        if self.is_windows() {
            return Some(self.root.join(format!("host-{}.json", browser.engine.get_name())));
        }
        let locate = |location| self.environment.resolve_path(self.host, location);
        let get_default = || Some(locate(&browser.data)?.join("NativeMessagingHosts"));
        Some(
            browser
                .manifests
                .as_ref()
                .and_then(locate)
                .or_else(get_default)?
                .join(format!("{SERVER_NAME}.json")),
        )
    }

    /// Returns the path and engine of each native messaging manifest.
    pub fn list_manifests(&self) -> BTreeMap<PathBuf, Engine> {
        self.browsers
            .iter()
            .filter_map(|browser| Some((self.get_manifest_path(browser)?, browser.engine)))
            .collect()
    }

    pub fn list_registry_keys(&self) -> BTreeSet<RegistryKey> {
        let browsers = self.browsers.iter().filter(|_| self.is_windows());
        browsers
            .filter_map(|browser| Some(RegistryKey::new(&browser.key, self.get_manifest_path(browser)?)))
            .collect()
    }

    fn list_engines(&self) -> BTreeSet<Engine> {
        self.browsers.iter().map(|browser| browser.engine).collect()
    }

    /// Returns the path and text of every file to write, each before the file that references it.
    pub fn build_files(
        &self,
        program: &Path,
        commands: &ProgramCommands,
        sources: ExtensionSources<'_>,
    ) -> Vec<(PathBuf, String)> {
        let mut files = Vec::new();
        for engine in self.list_engines() {
            for (name, text) in sources {
                let path =
                    name.split('/').fold(self.get_extension_directory(engine), |path, part| path.join(part));
                files.push((path, add_generated_header(name, text, engine)));
            }
        }
        files.push((
            self.get_launcher_path(),
            self.build_launcher_script(&commands.build_arguments(program, [SUBCOMMAND])),
        ));
        files.extend(
            self.list_manifests().into_iter().map(|(path, engine)| (path, self.build_host_manifest(engine))),
        );
        files
    }

    /// Returns the files of the currently installed version of the extension.
    pub fn list_installed_files(&self) -> Vec<PathBuf> {
        let walk_directory = |engine| {
            WalkDir::new(self.get_extension_directory(engine)).follow_root_links(false).into_iter().flatten()
        };
        let is_managed =
            |path: &PathBuf| std::fs::read_to_string(path).is_ok_and(|text| text.contains(GENERATED_MARKER));
        Engine::ALL.into_iter().flat_map(walk_directory).map(DirEntry::into_path).filter(is_managed).collect()
    }

    fn build_launcher_script(&self, arguments: &[String]) -> String {
        if self.is_windows() {
            let command = Shell::Cmd.join_arguments(arguments).replace('%', "%%");
            // cmd reads a script in the console's code page, and chcp must not consume the browser's message.
            format!("@echo off\nrem {GENERATED_MARKER}.\nchcp 65001 <nul >nul\n{command}\n")
        } else {
            format!("#!/bin/sh\n# {GENERATED_MARKER}.\nexec {}\n", Shell::Posix.join_arguments(arguments))
        }
    }

    fn build_host_manifest(&self, engine: Engine) -> String {
        let (allowlist_key, caller) = match engine {
            Engine::Chromium => ("allowed_origins", format!("chrome-extension://{CHROMIUM_ID}/")),
            Engine::Firefox => ("allowed_extensions", FIREFOX_ID.into()),
        };
        let description = format!("Lets the Memvault extension reach the vault. {GENERATED_MARKER}.");
        let path = path_to_string(&self.get_launcher_path());
        let manifest = json!({ "name": SERVER_NAME, "description": description, "path": path, "type": "stdio", allowlist_key: [caller] });
        format!("{manifest:#}\n")
    }

    /// Returns manual instructions for the user, since no browser lets a program load an extension.
    pub fn format_load_instructions(&self) -> String {
        let steps = self.list_engines().into_iter().map(|engine| {
            let browsers = self.browsers.iter().filter(|browser| browser.engine == engine);
            let names = browsers.map(|browser| browser.name.as_str()).collect::<Vec<_>>().join(", ");
            let (instructions, path) = match engine {
                Engine::Chromium => (
                    "open chrome://extensions, turn on Developer mode, press \"Load unpacked\" and choose",
                    self.get_extension_directory(engine),
                ),
                Engine::Firefox => (
                    "at each start, open about:debugging#/runtime/this-firefox, press \"Load Temporary Add-on\" and choose",
                    self.get_extension_directory(engine).join("manifest.json"),
                ),
            };
            format!("In {names}: {instructions}\n    {}\n  ", path.display())
        });
        steps.collect::<String>()
            + "If it is loaded already, reload it there. Its toolbar button sets what it reads and where it saves."
    }
}

/// Returns the program and arguments of the command in a launcher `script`.
pub(crate) fn parse_launcher_arguments(script: &str) -> Option<Vec<String>> {
    match script.split_once("\nexec ") {
        Some((_, command)) => shlex::split(command),
        None => shlex::split(&script.lines().last()?.replace("%%", "%").replace('\\', r"\\")),
    }
}

/// Returns `text` adapted to `engine`, with the header comment by which an uninstall identifies the file.
fn add_generated_header(name: &str, text: &str, engine: Engine) -> String {
    match name.rsplit('.').next() {
        Some("json") => format!("// {GENERATED_MARKER}.\n{:#}\n", filter_manifest_keys(text, engine)),
        Some("html" | "svg") => format!("<!-- {GENERATED_MARKER}. -->\n{text}"),
        _ => format!("/* {GENERATED_MARKER}. */ {text}"),
    }
}

/// Removes from `manifest` the keys meant for the other engine, which `engine` would warn about.
fn filter_manifest_keys(manifest: &str, engine: Engine) -> Value {
    let unsupported: &[&str] = match engine {
        Engine::Chromium => &["/background/scripts", "/browser_specific_settings", "/icons"],
        Engine::Firefox => &["/background/service_worker", "/key", "/minimum_chrome_version"],
    };
    let mut manifest: Value = serde_json::from_str(manifest).unwrap_or_default();
    for (parent, key) in unsupported.iter().filter_map(|pointer| pointer.rsplit_once('/')) {
        manifest.pointer_mut(parent).and_then(Value::as_object_mut).map(|members| members.shift_remove(key));
    }
    manifest
}
