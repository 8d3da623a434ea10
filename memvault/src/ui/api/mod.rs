//! The web UI's API. Each endpoint takes and returns JSON, and reads a bounded part of the vault.

mod change;
mod enrich;
mod find;
mod graph;
mod history;
mod hosts;
mod overview;
mod pending;
mod review;
mod summary;
mod sync;

use memcli::UsageError;
use memcore::{Id, UndoOperation};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::pending::PendingOperations;
use crate::context::CommandContext;
use crate::enrichment::EnrichmentJob;

type ApiResult = anyhow::Result<Value>;

pub struct Api {
    /// The context at launch.
    pub context: CommandContext,
    undo_operations: PendingOperations<UndoOperation>,
    enrichment_jobs: PendingOperations<EnrichmentJob>,
}

/// One request, with the context of the project that the tab selected.
struct ApiRequest<'a> {
    context: CommandContext,
    api: &'a Api,
}

#[derive(Deserialize)]
struct IdRequest {
    id: Id,
}

#[derive(Deserialize)]
struct EmptyRequest {}

impl Api {
    pub fn new(context: CommandContext) -> Self {
        Self {
            context,
            undo_operations: PendingOperations::default(),
            enrichment_jobs: PendingOperations::default(),
        }
    }

    /// Calls the endpoint `name`. `project` is an id or `none`, and defaults to the project at launch.
    pub fn handle_request(&self, name: &str, project: Option<&str>, arguments: Value) -> ApiResult {
        let context = match project {
            None => self.context.clone(),
            Some("none") => self.context.with_workspace(None),
            Some(id) => self.context.with_workspace(Some(overview::resolve_workspace(&self.context, id)?)),
        };
        let request = ApiRequest { context, api: self };
        match name {
            "overview" => request.dispatch_to(arguments, overview::get_overview),
            "search" => request.dispatch_to(arguments, find::search_memories),
            "memory" => request.dispatch_to(arguments, find::get_memory),
            "rules" => request.dispatch_to(arguments, find::list_rules),
            "context" => request.dispatch_to(arguments, find::preview_context),
            "graph" => request.dispatch_to(arguments, graph::build_graph),
            "add" => request.dispatch_to(arguments, change::add_memory),
            "edit" => request.dispatch_to(arguments, change::edit_memory),
            "move" => request.dispatch_to(arguments, change::move_memory),
            "delete" => request.dispatch_to(arguments, change::delete_memory),
            "restore" => request.dispatch_to(arguments, change::restore_memory),
            "undo" => request.dispatch_to(arguments, change::undo_write),
            "review" => request.dispatch_to(arguments, review::list_review_items),
            "decide" => request.dispatch_to(arguments, review::resolve_review_item),
            "hosts" => request.dispatch_to(arguments, hosts::list_hosts),
            "readers" => request.dispatch_to(arguments, hosts::list_recipients),
            "sessions" => request.dispatch_to(arguments, history::list_sessions),
            "turns" => request.dispatch_to(arguments, history::search_turns),
            "passage" => request.dispatch_to(arguments, history::read_turn_range),
            "sync" => request.dispatch_to(arguments, sync::get_status),
            "pending" => request.dispatch_to(arguments, enrich::list_tasks),
            "plan" => request.dispatch_to(arguments, enrich::plan_job),
            "enrich" => request.dispatch_to(arguments, enrich::run_job),
            _ => Err(UsageError(format!("there is no call named \"{name}\"")).into()),
        }
    }
}

impl ApiRequest<'_> {
    fn dispatch_to<A: DeserializeOwned>(
        &self,
        arguments: Value,
        handler: fn(&Self, A) -> ApiResult,
    ) -> ApiResult {
        handler(self, serde_json::from_value(arguments).map_err(|error| UsageError(error.to_string()))?)
    }
}
