//! Detects changes to the code that a memory cites. Drift annotates a memory and never hides it.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use crate::index::{Facet, Row, Searcher};
use crate::project::Workspace;
use crate::storage::ReadTables;
use crate::types::{CodeSnapshot, Drift, Memory, Provenance, Result, Space, hash_file_state};

/// A larger file is compared by its length and modification time, so that a hook meets its deadline.
const MAX_READ_BYTES: u64 = 64 << 20;
/// Version 0.1 recorded the length of a larger file as its checksum.
const MAX_BYTES_READ_BY_FIRST_RELEASE: u64 = 1 << 20;
const READ_BUFFER_BYTES: usize = 64 << 10;

/// The current state of a cited file.
#[derive(Clone, Copy)]
enum FileState {
    Present { checksum: u32, length: u64 },
    Missing,
    Unreadable,
}

impl FileState {
    fn matches(self, recorded_checksum: u32) -> bool {
        let Self::Present { checksum, length } = self else { return false };
        recorded_checksum == checksum
            || (length > MAX_BYTES_READ_BY_FIRST_RELEASE && recorded_checksum == length as u32)
    }
}

impl CodeSnapshot {
    /// Records `head` and the checksums of `files`. Returns `None` if there is nothing to record.
    pub(crate) fn capture(workspace: &Workspace, head: &Provenance, files: &[String]) -> Option<Self> {
        let read_checksum = |file: &String| match read_file_state(workspace.get_directory(), file) {
            FileState::Present { checksum, .. } => Some((file.clone(), checksum)),
            _ => None,
        };
        let (commit, branch) = (head.commit.clone(), head.branch.clone());
        Some(Self { commit, branch, files: files.iter().filter_map(read_checksum).collect() })
            .filter(|snapshot| *snapshot != Self::default())
    }
}

/// Compares memories with one working tree, and caches the result for each file and branch.
pub(crate) struct DriftDetector<'a> {
    workspace: Option<&'a Workspace>,
    file_states: HashMap<String, FileState>,
    unmerged: HashMap<String, bool>,
}

impl<'a> DriftDetector<'a> {
    pub(crate) fn new(workspace: Option<&'a Workspace>) -> Self {
        Self { workspace, file_states: HashMap::new(), unmerged: HashMap::new() }
    }

    /// Sets the memory's `drift`, if it has any.
    pub(crate) fn annotate_drift(&mut self, txn: &impl ReadTables, memory: &mut Memory) -> Result<()> {
        let (Some(workspace), Some(snapshot)) = (self.workspace, &memory.code_snapshot) else {
            return Ok(());
        };
        if memory.space != Space::Project || !memory.is_active() {
            return Ok(());
        }
        let mut drift = Drift::default();
        for (file, recorded_checksum) in &snapshot.files {
            match self.get_file_state(workspace, file) {
                FileState::Missing => drift.gone.push(file.clone()),
                FileState::Unreadable => drift.unreadable.push(file.clone()),
                current_state if !current_state.matches(*recorded_checksum) => {
                    drift.changed.push(file.clone())
                }
                FileState::Present { .. } => {}
            }
        }
        if let Some((branch, repository)) = snapshot.branch.as_ref().zip(workspace.get_repository())
            && *self.unmerged.entry(branch.clone()).or_insert_with(|| repository.is_unmerged(branch))
        {
            drift.replaced = find_text_before_branch(txn, memory, branch)?;
            drift.branch = Some(branch.clone());
        }
        memory.drift = Some(drift).filter(|drift| *drift != Drift::default()).map(Box::new);
        Ok(())
    }

    /// Returns the rows of the memories that cite a changed or missing file. Reads one record for each
    /// distinct pair of file and checksum.
    pub(crate) fn find_stale_rows(
        &mut self,
        txn: &impl ReadTables,
        searcher: &Searcher<'_>,
    ) -> Result<Vec<Row>> {
        let mut stale = Vec::new();
        let Some(workspace) = self.workspace else { return Ok(stale) };
        for (cited, rows) in searcher.group_by_facet(&Facet::Cited(""))? {
            let snapshot = txn.get_required_record(searcher.get_id(rows[0]))?.memory.code_snapshot;
            let mut files = snapshot.iter().flat_map(|snapshot| &snapshot.files);
            if files.any(|(file, recorded_checksum)| {
                hash_file_state(file, *recorded_checksum) == cited
                    && !self.get_file_state(workspace, file).matches(*recorded_checksum)
            }) {
                stale.extend(rows);
            }
        }
        stale.sort_unstable();
        stale.dedup();
        Ok(stale)
    }

    fn get_file_state(&mut self, workspace: &Workspace, file: &str) -> FileState {
        *self
            .file_states
            .entry(file.to_owned())
            .or_insert_with(|| read_file_state(workspace.get_directory(), file))
    }
}

/// Returns the last text in the lineage of `memory` that was not written on `branch`.
fn find_text_before_branch(txn: &impl ReadTables, memory: &Memory, branch: &str) -> Result<Option<String>> {
    let is_from_other_branch = |earlier: &Memory| {
        earlier.code_snapshot.as_ref().and_then(|snapshot| snapshot.branch.as_deref()) != Some(branch)
            && !earlier.is_hidden_from_models()
            && earlier.text != memory.text
    };
    let (mut lineage, mut seen) = (vec![memory.id], HashSet::from([memory.id]));
    let mut index = 0;
    while let Some(&id) = lineage.get(index) {
        index += 1;
        let Some(record) = txn.get_record(id)?.filter(|record| record.memory.space == Space::Project) else {
            continue;
        };
        lineage.extend(record.memory.replaces.iter().filter(|id| seen.insert(**id)));
        if let Some(earlier) =
            txn.list_versions(id)?.into_iter().chain([record.memory]).rfind(is_from_other_branch)
        {
            return Ok(Some(earlier.into_redacted().get_display_text().to_owned()));
        }
    }
    Ok(None)
}

/// A path outside the working tree `root` counts as missing.
fn read_file_state(root: &Path, cited: &str) -> FileState {
    for file in [cited, crate::types::strip_line_suffix(cited)] {
        match root.join(file).canonicalize() {
            Ok(path) if path.starts_with(root) => {
                return compute_checksum(&path).unwrap_or(FileState::Unreadable);
            }
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return FileState::Unreadable,
            _ => {}
        }
    }
    FileState::Missing
}

/// The checksum ignores carriage returns and a byte order mark.
fn compute_checksum(path: &Path) -> io::Result<FileState> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Ok(FileState::Present { checksum: 0, length: 0 });
    }
    let (file, length, mut hasher) = (std::fs::File::open(path)?, metadata.len(), crc32fast::Hasher::new());
    if length > MAX_READ_BYTES {
        let modified = metadata.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        hasher.update(&length.to_le_bytes());
        hasher.update(&modified.as_nanos().to_le_bytes());
    } else {
        let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, file);
        let byte_order_mark = "\u{feff}".as_bytes();
        if reader.fill_buf()?.starts_with(byte_order_mark) {
            reader.consume(byte_order_mark.len());
        }
        while let chunk @ [_, ..] = reader.fill_buf()? {
            let mut start = 0;
            for end in memchr::memchr_iter(b'\r', chunk).chain([chunk.len()]) {
                hasher.update(&chunk[start..end]);
                start = end + 1;
            }
            reader.consume(start - 1);
        }
    }
    Ok(FileState::Present { checksum: hasher.finalize(), length })
}
