//! The registry entry of a host. These types mirror the TOML files in `hosts/`.

mod browser;
mod headless;
mod path_template;
mod transcript_format;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

pub(crate) use self::browser::{Browser, Engine};
pub use self::headless::HeadlessConfig;
pub(crate) use self::headless::{DisableMethod, ServerDisableConfig};
pub(crate) use self::path_template::PathAlternative;
pub use self::path_template::{Os, PathTemplate};
pub use self::transcript_format::TranscriptFormat;
use crate::shell::Shell;

/// One coding agent or chat app.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Host {
    /// The name used on command lines, such as `claude`.
    #[serde(skip)]
    pub id: String,
    /// The host's display name.
    pub name: String,
    /// Programs whose presence on `PATH` shows that the host is installed.
    #[serde(default)]
    pub programs: Vec<String>,
    /// The host's root directory, written as `{root}` in its other path templates.
    pub root: PathTemplate,
    /// Entries of `root` that other hosts also create, and which therefore do not show that it is installed.
    #[serde(default)]
    pub(crate) shared: Vec<String>,
    /// Prefixes of the host names whose receipts are attributed to this host.
    #[serde(default)]
    pub evidence: Vec<String>,
    /// Path patterns of its transcripts.
    #[serde(default)]
    pub transcripts: Vec<PathTemplate>,
    /// Paths of its transcripts relative to the workspace.
    #[serde(default)]
    pub workspace_transcripts: Vec<String>,
    /// The format of its transcripts, if supported.
    pub transcript_format: Option<TranscriptFormat>,
    /// The directory from which it loads skills.
    pub skills: Option<PathTemplate>,
    /// A message shown to the user after installation.
    pub note: Option<String>,
    /// How it registers MCP servers.
    pub mcp: Option<McpConfig>,
    /// How it runs hooks.
    pub hooks: Option<HookConfig>,
    /// Which rules files it reads.
    pub rules: Option<RulesConfig>,
    /// For a chat site, the host whose install attaches it.
    pub through: Option<String>,
    /// For the extension, the browsers that it can run in.
    #[serde(default)]
    pub(crate) browsers: BTreeMap<String, Browser>,
    /// How to run its program for a headless request.
    #[serde(rename = "errand")]
    pub(crate) headless: Option<HeadlessConfig>,
    #[serde(default)]
    pub(crate) tools: ToolNames,
    #[serde(default)]
    pub(crate) memory: PrivateMemory,
}

impl Host {
    /// Whether it is the browser extension, or a site that the extension serves.
    pub fn is_web(&self) -> bool {
        self.through.is_some() || !self.browsers.is_empty()
    }

    /// Whether the host has a hook event of kind `event_kind`.
    pub fn has_event(&self, event_kind: HookEventKind) -> bool {
        self.hooks.iter().flat_map(|hooks| hooks.events.values()).any(|event| event.is == event_kind)
    }

    /// Whether any of its hook events can inject text into the model's context.
    pub fn can_inject(&self) -> bool {
        self.hooks.iter().flat_map(|hooks| hooks.events.values()).any(|event| event.injects)
    }
}

/// How a host registers MCP servers.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpConfig {
    /// The names that it sends as `clientInfo.name`.
    #[serde(default)]
    pub clients: Vec<String>,
    /// Whether the host is a chat app. It then has no project, so its server writes personal memories.
    #[serde(default)]
    pub chat: bool,
    pub(crate) file: PathTemplate,
    #[serde(default = "get_default_servers_key")]
    pub(crate) key: String,
    /// A template of the entry: a table, or text for a YAML file.
    pub(crate) entry: Value,
    /// Settings written only to a new entry, because the user may change or remove them.
    #[serde(default)]
    pub(crate) initial: Map<String, Value>,
    /// The host's placeholder for the workspace directory.
    pub(crate) workspace: Option<String>,
    #[serde(default)]
    pub(crate) workspace_files: Vec<String>,
    pub(crate) per_workspace: Option<PerWorkspace>,
    pub(crate) allow: Option<AllowlistEntry>,
}

/// A table in the user-level file with settings for each workspace, keyed by path.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PerWorkspace {
    pub key: String,
    /// The key, in those settings, of the list of disabled servers.
    pub disabled: String,
}

fn get_default_servers_key() -> String {
    "mcpServers".into()
}

/// The list element that allows Memvault's tools to run without confirmation.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AllowlistEntry {
    pub file: PathTemplate,
    pub key: Vec<String>,
    pub value: String,
}

/// How a host runs hooks.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookConfig {
    /// The most bytes that one injection may have.
    #[serde(default = "get_default_byte_limit")]
    pub cap: usize,
    /// The handled events, keyed by the host's event names.
    pub events: BTreeMap<String, EventSpec>,
    /// Whether a subagent's tool calls are reported as the main agent's.
    #[serde(default)]
    pub unmarked_subagents: bool,
    /// Strings in a transcript's line that show a compaction for which no event fires.
    #[serde(default)]
    pub(crate) compaction_markers: Vec<String>,
    /// With one of these flags the host may have deny rules, which `output.allow` would override.
    #[serde(default)]
    pub(crate) deny_flags: Vec<String>,
    /// The JSON file that lists hooks or, with `script`, the generated script file.
    pub(crate) file: PathTemplate,
    pub(crate) script: Option<Script>,
    pub(crate) loader: Option<ScriptLoaderConfig>,
    #[serde(default)]
    pub(crate) entry: Map<String, Value>,
    /// Whether entries sit inside `{"matcher", "hooks": [..]}` groups.
    #[serde(default)]
    pub(crate) grouped: bool,
    /// Top-level members that the file must have.
    #[serde(default)]
    pub(crate) base: Map<String, Value>,
    #[serde(default)]
    pub(crate) windows_shell: Shell,
    /// The file that has `off_switch`, if that is not `file`.
    pub(crate) settings: Option<PathTemplate>,
    /// Settings, by JSON pointer, that turn all hooks off. The first that is set decides.
    #[serde(default)]
    pub(crate) off_switch: Map<String, Value>,
    /// Files in the workspace that can have those settings too. The last that has one decides.
    #[serde(default)]
    pub(crate) workspace_files: Vec<String>,
    pub(crate) trust: Option<HookTrustConfig>,
    #[serde(default)]
    #[serde(rename = "borrowed_by")]
    pub(crate) compatible_hosts: Vec<CompatibleHost>,
    /// The variable that holds the session's initial directory, if the payload's follows the model's shell.
    pub(crate) workspace_env: Option<String>,
    /// JSON pointers to payload fields that have none of the default names.
    #[serde(default)]
    pub(crate) fields: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) output: OutputTemplates,
}

/// Returns a size that no tested host truncates.
fn get_default_byte_limit() -> usize {
    9500
}

/// One of the scripts in `assets/`, for a host that runs no command hooks.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Script {
    Opencode,
    Dsh,
    Aider,
}

/// A YAML setting that makes the host load the generated script.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScriptLoaderConfig {
    pub file: PathTemplate,
    pub yaml: String,
}

/// The file in which the host records trusted hooks, and instructions for granting trust.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HookTrustConfig {
    pub file: PathTemplate,
    pub how: String,
}

/// Another host that runs this host's hooks, and the payload fields and variables that identify it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CompatibleHost {
    pub host: String,
    #[serde(default)]
    pub has: Vec<String>,
    #[serde(default)]
    pub lacks: Vec<String>,
    pub env: Option<String>,
    pub unless_env: Option<String>,
}

/// One of a host's hook events.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventSpec {
    /// The host-independent kind of the event.
    pub is: HookEventKind,
    /// Whether text printed at this event reaches the model.
    #[serde(default)]
    pub injects: bool,
    /// Whether the host omits that text from its transcript, so that its delivery cannot be verified.
    #[serde(default)]
    pub(crate) unrecorded: bool,
    pub(crate) injects_since: Option<MinimumVersion>,
    pub(crate) matcher: Option<String>,
    /// Payload values, by JSON pointer, without which the event is ignored.
    #[serde(default)]
    pub(crate) when: Map<String, Value>,
}

/// The first host version with a capability, and the payload field that holds the running version.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MinimumVersion {
    pub field: String,
    pub version: String,
}

/// A host-independent kind of hook event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookEventKind {
    /// A session starts, resumes, or continues after compaction.
    Start,
    /// The context is being compacted.
    Compact,
    /// A prompt was submitted.
    Prompt,
    /// The host has added the output of all prompt hooks to the prompt.
    FinalPrompt,
    /// A subagent starts.
    Subagent,
    /// A tool is about to run.
    BeforeTool,
    /// A tool has run.
    AfterTool,
    /// The model has finished its turn.
    Stop,
}

/// Templates for hook output. `None` means that the host does not support that response.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OutputTemplates {
    pub inject: Option<Value>,
    pub rewrite_input: Option<Value>,
    pub rewrite_prompt: Option<Value>,
    pub allow: Option<Value>,
    pub deny: Option<Value>,
    pub r#continue: Option<Value>,
    pub notice: Option<Value>,
}

/// How a host names its tools.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToolNames {
    pub mcp_prefix: String,
    /// The separator between server and tool name; `None` if tool names omit the server.
    pub mcp_separator: Option<String>,
    pub write: Vec<String>,
    pub shell: Vec<String>,
    /// Tools that delegate a task to a subagent whose own hooks never receive that task.
    pub delegate: Vec<String>,
    /// The type of subagent that a delegation without one starts.
    pub default_agent_type: Option<String>,
    /// Set for a host that can also delegate to remote services.
    pub local_agents: Option<LocalAgents>,
}

/// How to tell which subagents run in the host itself.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LocalAgents {
    pub built_in: Vec<String>,
    /// Patterns for the files that define the others. A relative one is in the workspace.
    pub definitions: Vec<PathTemplate>,
    /// A string that the definition of every remote agent contains.
    pub remote_marker: String,
}

/// The directories and tools of a host's built-in memory.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PrivateMemory {
    #[serde(rename = "folders")]
    pub directories: Vec<PathTemplate>,
    pub tools: Vec<String>,
}

/// The rules files that a host reads.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RulesConfig {
    /// Project files. Of each inner list the host reads only the first that exists.
    pub reads: Vec<Vec<String>>,
    /// The project file to create when none can be used.
    pub project: String,
    /// Whether a line `@NAME` in one of them includes that file.
    #[serde(default)]
    pub imports: bool,
    /// The front matter that a new `project` file needs.
    pub front_matter: Option<String>,
    /// The most bytes that it reads of a project file.
    pub limit: Option<usize>,
    /// The file that it reads in every project.
    pub user: Option<PathTemplate>,
    /// The front matter that a new `user` file needs.
    pub user_front_matter: Option<String>,
    /// The most bytes that it reads of the `user` file, if that differs from `limit`.
    pub user_limit: Option<usize>,
}
