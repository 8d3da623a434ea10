//! Reads subagent information that hosts store outside the hook payload.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use memchr::memmem;
use serde_json::Value;

use super::HookRequest;
use crate::environment::{HostEnvironment, expand_glob};
use crate::host::TranscriptFormat;

/// How much of a transcript's end is searched for the result of a recent tool call.
const TAIL_BYTES: u64 = 1 << 20;

impl HookRequest {
    /// Whether the transcript shows that `tool_call` was denied or failed. Only Claude Code's does.
    pub fn has_tool_call_failed(&self, tool_call: &str) -> bool {
        let tail = self.get_claude_transcript().and_then(|path| read_tail(path).ok()).unwrap_or_default();
        let finder = memmem::Finder::new(tool_call);
        let lines = tail.split(|byte| *byte == b'\n').filter(|line| finder.find(line).is_some());
        lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok()).any(|row| {
            let mut blocks = row["message"]["content"].as_array().into_iter().flatten();
            blocks.any(|block| block["tool_use_id"] == tool_call && block["is_error"] == true)
        })
    }

    /// The id of the tool call that started this subagent. Claude Code writes it after the subagent's start hook.
    pub fn find_delegating_call(&self) -> Option<String> {
        let file_name = format!("subagents/agent-{}.meta.json", self.agent.as_ref()?);
        let path = self.get_claude_transcript()?.with_extension("").join(file_name);
        let metadata: Value = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        metadata["toolUseId"].as_str().map(String::from)
    }

    /// Whether subagents of `agent_type` run in the host. Memories must not be sent to a remote service.
    pub fn is_local_agent(&self, environment: &HostEnvironment, agent_type: &str) -> bool {
        let Some(agents) = &self.host.tools.local_agents else { return true };
        let workspace = self.workspaces.first().map_or(Path::new(""), |path| path);
        let patterns =
            agents.definitions.iter().filter_map(|location| environment.resolve_path(&self.host, location));
        let paths = patterns.flat_map(|pattern| expand_glob(&workspace.join(pattern)));
        let defines_agent = |line: &str| {
            let name = line.trim_start_matches([' ', '-']).strip_prefix("name:");
            name.is_some_and(|name| name.trim().trim_matches(['"', '\'']) == agent_type)
        };
        let mut definitions: Vec<_> = paths.filter_map(|path| fs::read_to_string(path).ok()).collect();
        definitions.retain(|text| text.lines().any(defines_agent));
        (agents.built_in.iter().any(|name| name == agent_type) || !definitions.is_empty())
            && !definitions.iter().any(|text| text.contains(&agents.remote_marker))
    }

    fn get_claude_transcript(&self) -> Option<&Path> {
        self.transcript
            .as_deref()
            .filter(|path| self.host.transcript_format == Some(TranscriptFormat::Claude) && path.is_file())
    }
}

fn read_tail(path: &Path) -> std::io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
