//! Determines whether Codex trusts the managed hooks. Only the user grants trust, so this module only reads.

use memtext::compute_sha256;
use serde_json::{Value, json};

use crate::config::{self, FileError};
use crate::environment::HostEnvironment;
use crate::host::Host;
use crate::registered;

/// Returns instructions for granting trust, if `host` requires it and a managed hook is untrusted.
pub(crate) fn get_trust_instructions<'a>(
    host: &'a Host,
    environment: &HostEnvironment,
) -> Result<Option<&'a str>, FileError> {
    let Some((hooks, trust)) = host.hooks.as_ref().and_then(|hooks| Some((hooks, hooks.trust.as_ref()?)))
    else {
        return Ok(None);
    };
    let Some((file, store)) =
        environment.resolve_path(host, &hooks.file).zip(environment.resolve_path(host, &trust.file))
    else {
        return Ok(None);
    };
    let settings = config::read_value(&store)?.unwrap_or_default();
    let list = config::read_value(&file)?.unwrap_or_default();
    let all_trusted = registered::iter_managed_hooks(&list).all(|(event, managed)| {
        let event = to_snake_case(event);
        let (group, index) = managed.position;
        let state = &settings["hooks"]["state"][format!("{}:{event}:{group}:{index}", file.display())];
        state["enabled"] != false
            && state["trusted_hash"] == compute_hook_hash(&event, managed.matcher, managed.hook)
    });
    Ok((!all_trusted).then_some(&trust.how))
}

/// Codex hashes compact JSON with sorted keys, after filling in defaults.
fn compute_hook_hash(event: &str, matcher: &Value, hook: &Value) -> String {
    let mut filled = json!({ "async": false, "timeout": 600 });
    crate::template::merge_patch(&mut filled, hook);
    let mut identity = json!({ "event_name": event, "hooks": [filled] });
    if !matcher.is_null() {
        identity["matcher"] = matcher.clone();
    }
    identity.sort_all_objects();
    format!("sha256:{}", compute_sha256(&identity.to_string()))
}

fn to_snake_case(name: &str) -> String {
    let mut snake = String::new();
    for character in name.chars() {
        if character.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(character.to_ascii_lowercase());
    }
    snake
}
