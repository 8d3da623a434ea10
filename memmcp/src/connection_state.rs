//! Per-connection state that the agent sets. It can only narrow the launch's permissions.

use std::collections::HashMap;

use memcore::curation::MemorySuggestion;
use memcore::{Id, Launch, Scope, WriteTarget};

#[derive(Default)]
pub struct ConnectionState {
    /// The selected blocks, a subset of those that the launch allows. Empty selects all of them.
    pub blocks: Vec<String>,
    pub mode: SessionLogMode,
    /// Suggestions from `memory_extract`, by the id that `memory_accept` takes.
    pub candidates: HashMap<Id, MemorySuggestion>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum SessionLogMode {
    #[default]
    Create,
    Load,
    Edit,
}

impl ConnectionState {
    /// Returns `scope` restricted by `mode` only, for tools that ignore the block selection.
    pub fn build_base_scope(&self, scope: &Scope) -> Scope {
        // A model never has the user's permissions, even if an embedding program passes the user's scope.
        let mut launch = Launch { is_user: false, ..scope.get_launch().clone() };
        if self.mode == SessionLogMode::Load {
            launch.write_target = WriteTarget::Nothing;
        }
        scope.get_vault().scope(launch)
    }

    /// Returns `scope` restricted by `mode` and `blocks`.
    pub fn build_narrowed_scope(&self, scope: &Scope) -> Scope {
        let mut launch = self.build_base_scope(scope).get_launch().clone();
        if !self.blocks.is_empty() {
            launch.blocks.clone_from(&self.blocks);
        }
        scope.get_vault().scope(launch)
    }
}
