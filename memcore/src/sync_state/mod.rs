//! The change graphs that a vault stores for each synced space.
//!
//! A [`change`] is one sync file. The changes to one memory form a [`ChangeGraph`], which [`resolve`] merges.
//! This is a layer below `sync`, because a project split and a purge update it in their own transactions.

mod change;
mod change_graph;
mod relocate;
pub(crate) mod resolve;
pub(crate) mod state_store;

pub(crate) use self::change::{Change, FORMAT, FileName, SyncedFields, SyncedState, check_format};
pub(crate) use self::change_graph::{
    ChangeGraph, ImportUndo, PendingApproval, TrackedMemory, compute_fingerprint,
};
pub(crate) use self::relocate::{filter_synced_spaces, inherit_sync_state, replace_local_id};
pub(crate) use self::resolve::{Changes, MergedState, iter_heads};
pub(crate) use self::state_store::{
    AUTHOR_KEY, REPOSITORY_ENABLED_KEY, SyncStateStore, purge_memory_state, remove_space_state,
};
