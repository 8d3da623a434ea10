//! Write endpoints. Each response has an operation id for undo.

use memcli::UsageError;
use memcore::{Id, Interface, Kind, MemoryPatch, NewMemory, Operation, Receipt, Rule, Scope, WriteResult};
use serde::Deserialize;
use serde_json::json;

use super::summary::serialize_summary;
use super::{ApiRequest, ApiResult, IdRequest};
use crate::destination::Destination;

impl ApiRequest<'_> {
    pub fn execute_write(
        &self,
        target_id: Option<Id>,
        change: impl FnOnce(&Scope) -> memcore::Result<WriteResult>,
    ) -> ApiResult {
        let (WriteResult { memory, outcome, project_id, .. }, undo) =
            self.context.scope.write_with_undo(target_id, change)?;
        self.context.record_receipt(Receipt::from_memories(
            Interface::Cli,
            Operation::Write,
            project_id,
            [&memory],
        ));
        Ok(json!({
            "card": serialize_summary(&memory),
            "outcome": outcome,
            "redacted": memory.text.contains("[redacted:"),
            "undo": undo.map(|undo| self.api.undo_operations.insert_operation(undo)),
        }))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AddRequest {
    text: String,
    kind: Option<Kind>,
    summary: Option<String>,
    tags: Vec<String>,
    files: Vec<String>,
    block: Option<String>,
    rule: Option<Rule>,
    to: Option<String>,
    replaces: Option<Id>,
    reason: Option<String>,
}

pub fn add_memory(request: &ApiRequest<'_>, arguments: AddRequest) -> ApiResult {
    let AddRequest { text, kind, summary, tags, files, block, rule, to, replaces, reason } = arguments;
    let mut new_memory =
        NewMemory { text, kind, summary, tags, files, block, rule, replaces, reason, ..NewMemory::default() };
    match to.as_deref().map(parse_destination).transpose()? {
        Some(Destination::Space(space)) => new_memory.space = Some(space),
        Some(Destination::Local) => new_memory.local = true,
        Some(Destination::Group(name)) => new_memory.group = Some(name),
        None => {}
    }
    request.execute_write(replaces, |scope| scope.remember(new_memory))
}

#[derive(Deserialize)]
pub struct EditRequest {
    id: Id,
    edit: MemoryPatch,
    /// The version that the user edited. Prevents overwriting an agent's concurrent change.
    version: Option<Id>,
}

pub fn edit_memory(
    request: &ApiRequest<'_>,
    EditRequest { id, edit: patch, version }: EditRequest,
) -> ApiResult {
    request.execute_write(Some(id), |scope| match version {
        Some(version) if scope.get_memory(id)?.version != version => {
            Err(memcore::Error::VersionConflict { id })
        }
        _ => scope.edit_memory(id, patch),
    })
}

#[derive(Deserialize)]
pub struct MoveRequest {
    id: Id,
    to: String,
}

pub fn move_memory(request: &ApiRequest<'_>, MoveRequest { id, to }: MoveRequest) -> ApiResult {
    let to = parse_destination(&to)?;
    request.execute_write(Some(id), |scope| to.move_memory(scope, id))
}

pub fn delete_memory(request: &ApiRequest<'_>, IdRequest { id }: IdRequest) -> ApiResult {
    request.execute_write(Some(id), |scope| scope.delete_memory(id))
}

#[derive(Deserialize)]
pub struct RestoreRequest {
    id: Id,
    version: Option<Id>,
}

pub fn restore_memory(request: &ApiRequest<'_>, RestoreRequest { id, version }: RestoreRequest) -> ApiResult {
    request.execute_write(Some(id), |scope| {
        version.map_or_else(|| scope.restore_memory(id), |version| scope.revert_to_version(id, version))
    })
}

#[derive(Deserialize)]
pub struct OperationId {
    pub ticket: u64,
}

pub fn undo_write(request: &ApiRequest<'_>, OperationId { ticket: operation_id }: OperationId) -> ApiResult {
    request.api.undo_operations.take_operation(operation_id)?.apply()?;
    Ok(json!({}))
}

fn parse_destination(text: &str) -> Result<Destination, UsageError> {
    text.parse().map_err(|choices: &str| UsageError(choices.to_owned()))
}
