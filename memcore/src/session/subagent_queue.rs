//! Passes the ids of memories relevant to a subagent's task from the delegation hook to its start hook.
//!
//! Hosts do not identify the task when a subagent starts, so it gets the oldest task for its agent type.
//! If a host identifies it later, the task is looked up by its tool call. No task text is stored.

use serde::{Deserialize, Serialize};

use super::Session;
use super::queue::Queue;
use crate::types::{Id, Result};

#[derive(Serialize, Deserialize)]
struct Task {
    memories: Vec<Id>,
    agent_type: Option<String>,
    tool_call: Option<String>,
}

impl Session {
    /// Queues `memories` for the next subagent of `agent_type` in this turn. `None` matches every type.
    pub fn enqueue_subagent_context(&self, memories: &[Id], agent_type: Option<&str>) -> Result<()> {
        let agent_type = agent_type.map(super::sanitize_id);
        let task = Task { memories: memories.to_vec(), agent_type, tool_call: self.tool_call.clone() };
        self.get_task_queue().push_entry(&task)?;
        let tool_call = self.tool_call.as_deref().filter(|_| !memories.is_empty());
        tool_call.map_or(Ok(()), |id| self.clone().for_agent(None).save_state(&get_state_name(id), &memories))
    }

    /// The memories of the oldest task for `agent_type`. Only one caller ever gets them.
    ///
    /// `has_failed` is given the id of a task's tool call. Such a task starts no subagent, and is dropped.
    pub fn dequeue_subagent_context(
        &self,
        agent_type: Option<&str>,
        has_failed: impl Fn(&str) -> bool,
    ) -> Vec<Id> {
        let mut entries = self.get_task_queue().list_entries::<Task>();
        entries.retain(|entry| {
            let types = entry.value.agent_type.as_deref().zip(agent_type);
            types.is_none_or(|(requested, started)| requested.eq_ignore_ascii_case(started))
        });
        let mut tasks = entries.into_iter().filter_map(|entry| entry.take_value());
        tasks
            .find(|task| !task.tool_call.as_deref().is_some_and(&has_failed))
            .map_or_default(|task| task.memories)
    }

    /// The memories of the task that was delegated by `tool_call`. Only one caller ever gets them.
    pub fn dequeue_context_of_call(&self, tool_call: &str) -> Vec<Id> {
        self.clone().for_agent(None).take_state(&get_state_name(tool_call)).unwrap_or_default()
    }

    /// Drops the queued tasks of this turn.
    pub fn clear_subagent_contexts(&self) {
        self.get_task_queue().list_entries::<Task>().into_iter().for_each(|entry| drop(entry.take_value()));
    }

    fn get_task_queue(&self) -> Queue {
        let [id, turn] = [&self.id, &self.turn].map(|part| part.as_deref().unwrap_or_default());
        Queue::new(&self.vault.get_receipt_log_store(), &[&self.host, id, turn], "task")
    }
}

fn get_state_name(tool_call: &str) -> String {
    format!("task {}", super::sanitize_id(tool_call))
}
