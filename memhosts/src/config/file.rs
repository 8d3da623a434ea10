//! Reads and replaces files that belong to other programs.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use similar::{Algorithm, DiffOp, TextDiff};

use super::{ConfigErrorKind, FileError};

/// The number of symbolic links that Linux follows.
const MAX_LINK_DEPTH: usize = 40;
/// Large, because Claude Code has stored whole prompts in its config.
const MAX_FILE_BYTES: u64 = 128 << 20;

/// One file's text before and after an edit. `None` means that the file does not exist.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    /// The file's path.
    pub path: PathBuf,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

impl FileChange {
    /// Whether the file would be unchanged.
    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }

    /// Returns `created`, `updated` or `removed`.
    pub fn get_change_kind(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "created",
            (_, None) => "removed",
            _ => "updated",
        }
    }

    /// Returns a unified diff without context lines, which may contain other servers' secrets. Secrets in
    /// changed lines are redacted.
    pub fn format_diff(&self) -> String {
        let path = self.path.to_string_lossy();
        let get_label = |text: &Option<String>| if text.is_some() { &*path } else { "/dev/null" };
        let diff =
            TextDiff::from_lines(self.before.as_deref().unwrap_or(""), self.after.as_deref().unwrap_or(""))
                .unified_diff()
                .context_radius(0)
                .header(get_label(&self.before), get_label(&self.after))
                .to_string();
        memtext::redact_secrets(&diff).into_owned()
    }

    /// Applies the change atomically, following symbolic links. Fails if the file changed since it was read.
    pub fn write_file(&self) -> Result<(), FileError> {
        if read_text(&self.path)? != self.before {
            return Err(ConfigErrorKind::ConcurrentModification.with_path(&self.path));
        }
        let target = follow_links(&self.path);
        match &self.after {
            Some(text) => replace_atomically(&target, text),
            None => fs::remove_file(&target),
        }
        .map_err(|error| ConfigErrorKind::Io(error).with_path(&self.path))
    }
}

/// Returns the text of the file at `path`, or `None` if it does not exist.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>, FileError> {
    let text = path.metadata().and_then(|file| match file.len() {
        // A cloned repository can contain a link to a device, which never reaches EOF.
        _ if !file.is_file() => Err(io::Error::other("the path is not a regular file")),
        0..=MAX_FILE_BYTES => fs::read_to_string(path),
        _ => Err(io::Error::other(format!("the file has over {MAX_FILE_BYTES} bytes"))),
    });
    match text {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(ConfigErrorKind::Io(error).with_path(path)),
    }
}

pub(crate) fn strip_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// Runs `edit` on `text` with `\n` endings, then restores the byte-order mark and unchanged lines' endings.
pub(crate) fn edit_lines(
    text: &str,
    edit: impl FnOnce(&str) -> Result<String, ConfigErrorKind>,
) -> Result<String, ConfigErrorKind> {
    let body = strip_bom(text);
    let normalized = body.replace("\r\n", "\n");
    let edited = edit(&normalized)?;
    let mut result = text[..text.len() - body.len()].to_owned();
    let [original, old, new] =
        [body, &normalized, &edited].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let line_ending = if original.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        match operation {
            DiffOp::Equal { .. } => result.extend(original[operation.old_range()].iter().copied()),
            _ => result.extend(new[operation.new_range()].iter().map(|line| line.replace('\n', line_ending))),
        }
    }
    Ok(result)
}

/// Unlike `canonicalize`, this also follows a link whose target does not exist yet.
pub(crate) fn follow_links(path: &Path) -> PathBuf {
    let next = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINK_DEPTH).last().unwrap_or_default()
}

fn replace_atomically(path: &Path, text: &str) -> io::Result<()> {
    let directory = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(directory)?;
    // `File::create_new` gives a new file the default mode, not that of a temporary file.
    let mut new =
        tempfile::Builder::new().prefix(".memvault").make_in(directory, |path| fs::File::create_new(path))?;
    if let Ok(old) = fs::metadata(path) {
        new.as_file().set_permissions(old.permissions())?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may change the owner; any other user already owns the file.
            _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
        }
    }
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist(path)?;
    Ok(())
}
