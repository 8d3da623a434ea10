//! Reads text files in common encodings.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use memcore::Scope;

const MAX_WORKSPACE_FILE_BYTES: u64 = 2 << 20;
const MAX_TEXT_FILE_BYTES: u64 = 16 << 20;
const MAX_LINES: usize = 250_000;
/// The error message for a file or a line in another encoding.
pub const INVALID_UTF8: &str = "it is not UTF-8 text; save the file as UTF-8";

/// Decodes `input` to UTF-8. Strips a byte order mark and converts UTF-16, which PowerShell writes.
pub fn decode_text_stream(input: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// Reads the text file at `path`, up to 16 MiB and 250,000 lines.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    String::from_utf8(read_text_bytes(path)?).ok().context(INVALID_UTF8)
}

/// Like [`read_text`], for a caller that handles invalid UTF-8 itself.
pub fn read_text_bytes(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    decode_text_stream(File::open(path)?).take(MAX_TEXT_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_TEXT_FILE_BYTES, "it has over {MAX_TEXT_FILE_BYTES} bytes; split it");
    let count_byte = |terminator: u8| bytes.iter().filter(|byte| **byte == terminator).count();
    ensure!(count_byte(b'\n').max(count_byte(b'\r')) <= MAX_LINES, "it has over {MAX_LINES} lines; split it");
    Ok(bytes)
}

/// Returns a file's workspace-relative path, its text, and whether it [is private](is_private_file).
///
/// `path` is absolute or relative to the workspace root. Symbolic links are resolved first. A file outside
/// the workspace gives the same error as a missing one, so that a model cannot probe for files.
pub fn read_workspace_file(scope: &Scope, path: &Path) -> anyhow::Result<(String, String, bool)> {
    let root = scope.get_launch().workspace.as_ref().ok_or(memcore::Error::NoProject)?.get_directory();
    let vault = scope.get_vault().get_directory().canonicalize().ok();
    let canonical_path = root.join(path).canonicalize().ok();
    let canonical_path = canonical_path.filter(|canonical_path| {
        canonical_path.is_file() && vault.is_none_or(|vault| !canonical_path.starts_with(vault))
    });
    let name = canonical_path.as_ref().and_then(|canonical_path| canonical_path.strip_prefix(root).ok());
    let name = name.filter(|name| !name.iter().any(|component| component == ".git"));
    let name = name.with_context(|| format!("{} is not a file inside the workspace", path.display()))?;
    let read_bounded = |canonical_path: &Path| {
        ensure!(
            canonical_path.metadata()?.len() <= MAX_WORKSPACE_FILE_BYTES,
            "it has over {MAX_WORKSPACE_FILE_BYTES} bytes"
        );
        read_text(canonical_path)
    };
    let text =
        read_bounded(&root.join(name)).with_context(|| format!("could not read {}", name.display()))?;
    Ok((name.to_string_lossy().replace('\\', "/"), text, is_private_file(&root.join(name))))
}

/// Returns whether `path` is not shared with the team: it matches `*.local.md`, or git ignores it.
///
/// In a repository where `git check-ignore` fails, every file counts as private.
pub fn is_private_file(path: &Path) -> bool {
    let mut git = Command::new("git");
    git.args(["check-ignore", "--quiet"]).arg(path).current_dir(path.parent().unwrap_or(path));
    git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let in_repository = path.ancestors().any(|directory| directory.join(".git").exists());
    let mut is_not_ignored = || git.status().is_ok_and(|status| status.code() == Some(1));
    path.to_string_lossy().to_lowercase().ends_with(".local.md") || (in_repository && !is_not_ignored())
}
