//! On Windows, a browser finds a native messaging manifest through a registry key.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use crate::config::{ConfigErrorKind, FileError, SERVER_NAME};
use crate::environment::HostEnvironment;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RegistryKey {
    pub name: String,
    pub manifest: PathBuf,
}

impl RegistryKey {
    pub fn new(browser_key: &str, manifest: PathBuf) -> Self {
        Self { name: format!(r"HKCU\Software\{browser_key}\NativeMessagingHosts\{SERVER_NAME}"), manifest }
    }

    pub fn exists(&self, environment: &HostEnvironment) -> bool {
        self.run_reg_command(environment, &["query", &self.name]).is_ok()
    }

    pub fn write_key(&self, environment: &HostEnvironment) -> Result<(), FileError> {
        self.run_reg_command(
            environment,
            &["add", &self.name, "/ve", "/d", &self.manifest.to_string_lossy(), "/f"],
        )
    }

    pub fn delete_key(&self, environment: &HostEnvironment) -> Result<(), FileError> {
        self.run_reg_command(environment, &["delete", &self.name, "/f"])
    }

    fn run_reg_command(&self, environment: &HostEnvironment, args: &[&str]) -> Result<(), FileError> {
        let run = || {
            let program =
                environment.find_program("reg").ok_or(io::Error::other("reg.exe is not on PATH"))?;
            let output = Command::new(program).args(args).output()?;
            let create_error = || io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned());
            output.status.success().then_some(()).ok_or_else(create_error)
        };
        run().map_err(|error| ConfigErrorKind::Io(error).with_path(self.name.as_ref()))
    }
}
