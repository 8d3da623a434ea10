//! The last session of each worktree, stored in a small file so that hooks need not open the history.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::History;
use super::schema::SessionRecord;
use crate::storage::{LAST_SESSIONS_DIRECTORY, decode_json, encode_json, filesystem};
use crate::types::{Id, Result, hash_parts};
use crate::vault::HistoryStore;

/// A reference to the last session in a worktree. It contains no turn text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LastSession {
    /// The id of the session's last turn.
    pub turn: Id,
    /// The host that ran the session.
    pub host: String,
    /// The host's name for the session.
    pub name: String,
    /// The time of its last turn.
    pub time: Timestamp,
}

impl History<'_> {
    /// Returns the last session in this worktree, if the user has shared the project's history.
    pub fn get_last_session(&self) -> Result<Option<LastSession>> {
        let Some(last_session) = self.read_last_session() else { return Ok(None) };
        Ok(self.scope.get_project()?.is_some_and(|project| project.history.shared).then_some(last_session))
    }

    pub(super) fn update_last_session(&self, session: &SessionRecord) -> Result<()> {
        let (Some(path), Some(host), false) =
            (self.get_last_session_path(), &session.host, session.withdrawn)
        else {
            return Ok(());
        };
        if self.scope.launch.is_user
            || self.read_last_session().is_some_and(|last_session| last_session.time > session.ended)
        {
            return Ok(());
        }
        let last_session = LastSession {
            turn: session.get_last_turn_id(),
            host: host.clone(),
            name: session.name.clone(),
            time: session.ended,
        };
        filesystem::replace_file(&path, &encode_json(&last_session))
    }

    fn read_last_session(&self) -> Option<LastSession> {
        decode_json(&std::fs::read(self.get_last_session_path()?).ok()?).ok()
    }

    fn get_last_session_path(&self) -> Option<PathBuf> {
        let worktree = self.scope.launch.workspace.as_ref()?.get_directory().as_os_str().as_encoded_bytes();
        Some(self.get_store().get_last_session_directory().join(format!("{:032x}", hash_parts(&[worktree]))))
    }
}

impl HistoryStore {
    /// Removes the last-session files that refer to `sessions` or are unreadable.
    pub(super) fn remove_last_session_files(&self, sessions: &[Id]) -> Result<()> {
        for path in filesystem::list_directory(&self.get_last_session_directory())? {
            let last_session =
                std::fs::read(&path).ok().and_then(|json| decode_json::<LastSession>(&json).ok());
            if last_session.is_none_or(|last_session| {
                sessions.contains(&super::schema::get_session_id(last_session.turn))
            }) {
                filesystem::remove_file(&path)?;
            }
        }
        Ok(())
    }

    pub(super) fn get_last_session_directory(&self) -> PathBuf {
        self.directory.join(LAST_SESSIONS_DIRECTORY)
    }
}
