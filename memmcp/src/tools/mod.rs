//! Declarative tool definitions. Results are plain text, which some hosts drop if other content is present.

mod bindings;
mod core;
mod curate;
mod history;
mod reply;
mod sessions;
mod setup;

use std::cell::{RefCell, RefMut};

use memcli::DirectoryOptions;
use memcore::{Interface, Memory, Operation, Receipt, Scope};
use serde_json::{Map, Value, json};

use crate::arguments::Arguments;
use crate::connection_state::ConnectionState;

/// A group of tools that are offered together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Toolset {
    /// Search, read and write memories
    Core,
    /// Search and read past sessions
    History,
    /// Blocks and session logs
    Sessions,
    /// Extract, check and enrich memories, and ask to join groups
    Curate,
    /// Let an agent repair its own host's installation
    Setup,
}

/// The description of a tool that a model's API requires.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolDefinition {
    /// The name by which the model calls the tool.
    pub name: &'static str,
    /// What the tool does, written for the model.
    pub description: &'static str,
    /// The JSON Schema of the arguments, a flat object.
    pub input_schema: Map<String, Value>,
    /// Whether the tool can write.
    pub is_write: bool,
}

pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    parameters: &'static [Parameter],
    required: &'static [&'static str],
    is_write: bool,
    pub handler: fn(&ToolContext<'_>) -> anyhow::Result<ToolResult>,
}

/// A parameter's name, type and description. The description is empty if the name is sufficient.
type Parameter = (&'static str, ParameterType, &'static str);

/// A parameter's type. Schemas are flat, because hosts rewrite nested ones.
enum ParameterType {
    Text,
    TextList,
    Integer,
    Boolean,
    OneOf(&'static [&'static str]),
    Kind,
}

pub struct ToolContext<'a> {
    pub scope: &'a Scope,
    /// The scope before any selection of blocks.
    pub base_scope: &'a Scope,
    pub state: RefCell<&'a mut ConnectionState>,
    pub arguments: Arguments<'a>,
    pub directories: &'a DirectoryOptions,
    pub is_subagent: bool,
}

pub struct ToolResult {
    pub text: String,
    pub receipt: Receipt,
}

pub fn select_tools(toolsets: &[Toolset], read_only: bool) -> Vec<&'static Tool> {
    let all_toolsets = [
        (Toolset::Core, core::TOOLS),
        (Toolset::History, history::TOOLS),
        (Toolset::Sessions, sessions::TOOLS),
        (Toolset::Curate, curate::TOOLS),
        (Toolset::Curate, bindings::TOOLS),
        (Toolset::Curate, history::CURATION_TOOLS),
        (Toolset::Setup, setup::TOOLS),
    ];
    let selected = all_toolsets.into_iter().filter(|(toolset, _)| toolsets.contains(toolset));
    selected.flat_map(|(_, tools)| tools).filter(|tool| !(read_only && tool.is_write)).collect()
}

impl<'a> ToolContext<'a> {
    fn borrow_state(&self) -> RefMut<'_, &'a mut ConnectionState> {
        self.state.borrow_mut()
    }

    /// Formats the project that the call reads, for use in its reply.
    fn format_location(&self) -> anyhow::Result<String> {
        Ok(reply::format_project(self.scope.get_project_name()?.as_deref()))
    }

    /// Builds a result whose receipt lists `memories` as returned or written.
    fn build_result<'m>(
        &self,
        operation: Operation,
        text: String,
        memories: impl IntoIterator<Item = &'m Memory>,
    ) -> anyhow::Result<ToolResult> {
        let project = self.scope.get_project()?.map(|project| project.id);
        Ok(ToolResult { text, receipt: Receipt::from_memories(Interface::Mcp, operation, project, memories) })
    }
}

impl Tool {
    pub fn get_operation(&self) -> Operation {
        if self.is_write { Operation::Write } else { Operation::Recall }
    }

    pub fn to_definition(&self) -> ToolDefinition {
        let properties = self.parameters.iter().map(|(name, parameter_type, description)| {
            let mut schema = parameter_type.to_json_schema();
            if !description.is_empty() {
                schema["description"] = json!(description);
            }
            ((*name).to_owned(), schema)
        });
        let mut schema =
            Map::from_iter([("type".into(), json!("object")), ("properties".into(), properties.collect())]);
        if !self.required.is_empty() {
            schema.insert("required".into(), json!(self.required));
        }
        ToolDefinition {
            name: self.name,
            description: self.description,
            input_schema: schema,
            is_write: self.is_write,
        }
    }
}

impl ParameterType {
    fn to_json_schema(&self) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::TextList => json!({"type": "array", "items": {"type": "string"}}),
            Self::Integer => json!({"type": "integer"}),
            Self::Boolean => json!({"type": "boolean"}),
            Self::OneOf(values) => json!({"type": "string", "enum": values}),
            Self::Kind => json!({"type": "string", "enum": memcore::Kind::ALL}),
        }
    }
}
