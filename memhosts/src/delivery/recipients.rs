//! Lists the sessions that received a memory, and the version that each received.

use std::cmp::Reverse;

use jiff::Timestamp;
use memcore::{Id, Interface, Memory, MemoryVersionRef, Status};
use serde::Serialize;

use super::{DeliveryReport, DeliveryStatus, ReadEvent, TurnActivity};

/// One delivery of a memory version to a session.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the fields are those of its turn and its read")]
pub struct MemoryRecipient<'a> {
    pub host: &'a str,
    pub session: Option<&'a str>,
    pub agent: Option<&'a str>,
    pub turn: Option<&'a str>,
    pub time: Timestamp,
    pub door: Interface,
    pub delivery: DeliveryStatus,
    pub version: Id,
    /// The current state of that version: `current`, `outdated`, `retracted` or `unknown`.
    pub state: &'static str,
    #[serde(skip)]
    pub turn_activity: &'a TurnActivity,
}

impl DeliveryReport {
    /// Returns the recipients of memory `id`, newest first. `versions` ends with the current version, and is
    /// empty after a purge.
    pub fn list_recipients(&self, id: Id, versions: &[Memory]) -> Vec<MemoryRecipient<'_>> {
        let mut recipients = Vec::new();
        for (host, turn_activity) in self.iter_turns() {
            for ReadEvent { time, door: interface, agent, memories, delivery, .. } in &turn_activity.reads {
                recipients.extend(memories.iter().filter(|delivered| delivered.id == id).map(|delivered| {
                    MemoryRecipient {
                        host,
                        session: turn_activity.session.as_deref(),
                        agent: agent.as_deref(),
                        turn: turn_activity.id.as_deref(),
                        time: *time,
                        door: *interface,
                        delivery: *delivery,
                        version: delivered.version,
                        state: get_version_state(*delivered, versions),
                        turn_activity,
                    }
                }));
            }
        }
        recipients.sort_by_key(|recipient| Reverse(recipient.time));
        recipients
    }
}

/// Delivering an inactive version tells the session that the memory is retracted.
fn get_version_state(delivered: MemoryVersionRef, versions: &[Memory]) -> &'static str {
    match versions.iter().find(|version| version.version == delivered.version).zip(versions.last()) {
        _ if delivered.version == delivered.id => "retracted",
        None => "unknown",
        Some((delivered_version, _)) if delivered_version.status != Status::Active => "retracted",
        Some((delivered_version, current))
            if current.status == Status::Active && delivered_version.text == current.text =>
        {
            "current"
        }
        Some(_) => "outdated",
    }
}
