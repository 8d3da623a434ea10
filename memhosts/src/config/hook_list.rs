//! Edits managed entries in the `hooks` object of a JSON file.
//!
//! Entries are repaired in place and new ones are appended, because Codex keys its trust by position.

use jsonc_parser::cst::{CstArray, CstObject};
use serde_json::{Map, Value, json};

use super::ConfigErrorKind;
use super::json::{get_or_create_array, get_or_create_object, patch_member, remove_if_empty, to_input_value};
use crate::shell::parse_hook_command;

/// The hook to register for one event.
#[derive(Debug, Clone)]
pub(crate) struct HookEntry {
    pub event: String,
    pub matcher: Option<String>,
    pub hook: Map<String, Value>,
}

/// A managed hook in an event's list.
pub(crate) struct RegisteredHook<'a> {
    /// The index of its group, and its index in that group.
    pub position: (usize, usize),
    pub matcher: &'a Value,
    pub hook: &'a Value,
    /// The program and arguments of its `memhooks run` command.
    pub arguments: Vec<String>,
}

impl RegisteredHook<'_> {
    /// Whether its matcher equals `expected`. An empty matcher and `*` match all tools, like `None`.
    pub fn has_matcher(&self, expected: Option<&str>) -> bool {
        self.matcher.as_str() == expected
            || (expected.is_none() && (self.matcher == "" || self.matcher == "*"))
    }
}

/// Returns the managed hooks in one event's `list`, with or without groups.
pub(crate) fn list_managed_hooks(list: &Value) -> Vec<RegisteredHook<'_>> {
    let mut found = Vec::new();
    for (group_index, group) in list.as_array().into_iter().flatten().enumerate() {
        let hooks = group["hooks"].as_array().map_or(std::slice::from_ref(group), Vec::as_slice);
        found.extend(hooks.iter().enumerate().filter_map(|(index, hook)| {
            let arguments =
                hook.as_object()?.values().filter_map(Value::as_str).find_map(parse_hook_command)?;
            Some(RegisteredHook {
                position: (group_index, index),
                matcher: &group["matcher"],
                hook,
                arguments,
            })
        }));
    }
    found
}

pub(super) fn set_hooks(
    root: &CstObject,
    base: &Map<String, Value>,
    is_grouped: bool,
    entries: &[HookEntry],
) -> Result<(), ConfigErrorKind> {
    for (key, value) in base.iter().filter(|(key, _)| root.get(key).is_none()) {
        root.append(key, to_input_value(value));
    }
    let events = get_or_create_object(root, "hooks")?;
    for entry in entries {
        let list = get_or_create_array(&events, &entry.event)?;
        let mut nodes = find_hook_nodes(&list, entry.matcher.as_deref());
        // A group's matcher also applies to its unmanaged hooks, so move the managed hook out instead.
        match nodes
            .iter()
            .position(|nodes| nodes.has_matcher || nodes.is_only_hook)
            .map(|index| nodes.remove(index))
        {
            Some(kept) => kept.repair_hook(entry),
            None => _ = list.append(to_input_value(&entry.build_element(is_grouped))),
        }
        nodes.into_iter().for_each(HookNode::remove_node);
    }
    remove_from_events(&events, |event| entries.iter().all(|entry| entry.event != event));
    Ok(())
}

pub(super) fn remove_hooks(root: &CstObject, base: &Map<String, Value>) -> Option<()> {
    remove_from_events(&root.object_value("hooks")?, |_| true).then(|| {
        remove_if_empty(root, "hooks");
        if root.to_serde_value().is_some_and(|rest| rest.as_object() == Some(base)) {
            root.properties().into_iter().for_each(|member| member.remove());
        }
    })
}

/// Removes the managed hooks from events that match `is_selected`, and returns whether there were any.
fn remove_from_events(events: &CstObject, is_selected: impl Fn(&str) -> bool) -> bool {
    let mut removed = false;
    for event in events.properties().iter().filter_map(|member| member.decoded_name()) {
        let nodes = events.array_value(&event).map_or_default(|list| find_hook_nodes(&list, None));
        if is_selected(&event) && !nodes.is_empty() {
            nodes.into_iter().for_each(HookNode::remove_node);
            remove_if_empty(events, &event);
            removed = true;
        }
    }
    removed
}

impl HookEntry {
    fn build_element(&self, is_grouped: bool) -> Value {
        let mut element = if is_grouped { json!({ "hooks": [self.hook] }) } else { json!(self.hook) };
        if let Some(matcher) = &self.matcher {
            element["matcher"] = matcher.as_str().into();
        }
        element
    }
}

/// The syntax node of a managed hook, and its group, which may also contain unmanaged hooks.
struct HookNode {
    hook: CstObject,
    group: Option<CstObject>,
    is_only_hook: bool,
    /// Whether it has the requested matcher.
    has_matcher: bool,
}

impl HookNode {
    fn repair_hook(&self, entry: &HookEntry) {
        entry.hook.iter().for_each(|(key, value)| patch_member(&self.hook, key, value));
        if !self.has_matcher {
            patch_member(self.group.as_ref().unwrap_or(&self.hook), "matcher", &json!(entry.matcher));
        }
    }

    fn remove_node(self) {
        self.hook.remove();
        let is_empty =
            |group: &CstObject| group.array_value("hooks").is_some_and(|list| list.elements().is_empty());
        if let Some(group) = self.group.filter(is_empty) {
            group.remove();
        }
    }
}

fn find_hook_nodes(list: &CstArray, matcher: Option<&str>) -> Vec<HookNode> {
    let (value, elements) = (list.to_serde_value().unwrap_or_default(), list.elements());
    let nodes = list_managed_hooks(&value).into_iter().filter_map(|managed| {
        let ((group, index), has_matcher) = (managed.position, managed.has_matcher(matcher));
        let element = elements.get(group)?.as_object()?;
        Some(match element.array_value("hooks").map(|inner| inner.elements()) {
            Some(inner) => {
                let hook = inner.get(index)?.as_object()?;
                HookNode { hook, group: Some(element), is_only_hook: inner.len() == 1, has_matcher }
            }
            None => HookNode { hook: element, group: None, is_only_hook: true, has_matcher },
        })
    });
    nodes.collect()
}
