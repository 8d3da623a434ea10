//! `memhooks browser-host`: the extension's native messaging host. A browser starts it; it exits at EOF.

mod site;

use std::io::{self, Read, Write};
use std::process::ExitCode;

use include_dir::{Dir, include_dir};
use memcli::DirectoryOptions;
use memcore::Vault;
use memhosts::browser::{self, Request};
use serde_json::{Value, json};

use self::site::SiteHandler;

static EXTENSION: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/extension");

/// Returns the relative path and text of each file to install, which excludes type declarations.
pub fn list_extension_sources() -> Vec<(&'static str, &'static str)> {
    list_sources(&EXTENSION)
}

fn list_sources(directory: &Dir<'static>) -> Vec<(&'static str, &'static str)> {
    let files = directory.files().filter_map(|file| file.path().to_str().zip(file.contents_utf8()));
    let is_installed =
        |name: &str| matches!(name.rsplit('.').next(), Some("css" | "html" | "js" | "json" | "svg"));
    let mut sources: Vec<_> =
        files.filter(|(name, _)| is_installed(name)).chain(directory.dirs().flat_map(list_sources)).collect();
    sources.sort_unstable();
    sources
}

pub fn serve_requests(directories: &DirectoryOptions) -> anyhow::Result<ExitCode> {
    let (vault, mut input) = (directories.open_vault()?, io::stdin().lock());
    loop {
        let mut header = [0; 4];
        match input.read_exact(&mut header) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(ExitCode::SUCCESS),
            read => read?,
        }
        let mut message = match browser::parse_message_length(header) {
            Ok(length) => vec![0; length],
            // After an invalid length, the offset of the next message is unknown.
            Err(error) => return write_response(Err(error.into())).map(|()| ExitCode::FAILURE),
        };
        input.read_exact(&mut message)?;
        let response = handle_message(&message, &vault, directories);
        // The browser may kill this process as soon as it has the response, so close the handles first.
        vault.rest();
        write_response(response)?;
    }
}

fn write_response(response: anyhow::Result<Value>) -> anyhow::Result<()> {
    let serialize_error =
        |error| json!({ "error": memcli::format_error(&error), "hint": memcli::get_error_hint(&error) });
    let mut output = io::stdout().lock();
    output.write_all(&browser::encode_frame(&response.unwrap_or_else(serialize_error))?)?;
    Ok(output.flush()?)
}

fn handle_message(message: &[u8], vault: &Vault, directories: &DirectoryOptions) -> anyhow::Result<Value> {
    let open_site = |name: &str, project| SiteHandler::open(name, project, vault, directories);
    match browser::parse_request(message)? {
        Request::Status => get_status(vault),
        Request::Recall { site, spaces, draft, rules } => {
            open_site(&site, spaces.project)?.recall_memories(spaces, &draft, rules)
        }
        Request::Save { site, project, text, url } => open_site(&site, project)?.save_memory(text, &url),
        Request::Capture { site, project, conversation, turn, prompt, answer } => {
            let (session, id, prompt) = (conversation, Some(turn), Some(prompt));
            let turn =
                memhosts::transcript::TranscriptTurn { session, id, prompt, answer, ..Default::default() };
            open_site(&site, project)?.capture_turn(turn)
        }
    }
}

fn get_status(vault: &Vault) -> anyhow::Result<Value> {
    let projects = vault.list_projects()?.into_iter().map(|project| {
        json!({
            "id": project.id,
            "name": project.name,
            "dir": project.dir.to_string_lossy(),
            "off": project.off,
            "hosts": project.hosts,
        })
    });
    Ok(json!({ "vault": vault.get_directory().to_string_lossy(), "projects": projects.collect::<Vec<_>>() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extension_version_matches_package_version() {
        let manifest: Value = serde_json::from_str(include_str!("../../extension/manifest.json")).unwrap();
        assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
    }

    #[test]
    fn every_file_of_the_extension_is_embedded() {
        let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("extension");
        let mut files = testkit::list_files(&directory);
        files.retain(|file| !file.to_string_lossy().ends_with(".d.ts"));
        files.sort();
        assert_eq!(
            files,
            list_extension_sources().iter().map(|(name, _)| directory.join(name)).collect::<Vec<_>>()
        );
    }
}
