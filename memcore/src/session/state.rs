//! Small named values that one hook stores for a later hook of the same context.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Session, receipt_log};
use crate::storage::{encode_json, filesystem};
use crate::types::Result;

impl Session {
    /// Stores `value` under `name`. It is deleted after a day, or by a purge.
    pub fn save_state(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let (path, json) = (self.get_state_path(name), encode_json(value));
        receipt_log::write_with_parent_directory(&path, || fs::write(&path, &json))
    }

    /// The value that is stored under `name`, if there is a readable one.
    pub fn load_state<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.get_state_path(name)).ok()?).ok()
    }

    /// Removes the value that is stored under `name`, and returns it. Only one caller ever gets it.
    pub fn take_state<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.load_state(name).filter(|_| fs::remove_file(self.get_state_path(name)).is_ok())
    }

    /// Removes the value that is stored under `name`, if there is one.
    pub fn remove_state(&self, name: &str) -> Result<()> {
        filesystem::remove_file(&self.get_state_path(name))
    }

    fn get_state_path(&self, name: &str) -> PathBuf {
        let [id, agent] = [&self.id, &self.agent].map(|part| part.as_deref().unwrap_or_default());
        self.vault.get_receipt_log_store().get_handoff_path(&[&self.host, id, agent, name], "state")
    }
}
