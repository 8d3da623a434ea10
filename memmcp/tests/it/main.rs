//! Integration tests that drive `memmcp` as an MCP client.

mod curation;
mod protocol;
mod scope;
mod sessions;
mod tools;

/// Returns the first id in `reply`.
fn extract_id(reply: &str) -> String {
    reply.split(['[', ']']).nth(1).unwrap_or_else(|| panic!("no id in: {reply}")).to_owned()
}
