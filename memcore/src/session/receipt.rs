//! The record of one read or write. It holds no prompt and no memory text.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::packet::{ChangeCursor, MemoryVersionRef, Packet, Told, hash_rule_ids};
use crate::types::{Id, Memory, named_enum};

named_enum! {
    /// The interface through which a caller accessed the vault.
    Interface, "door" {
        /// A host's hook.
        Hook = "hook",
        /// An MCP tool.
        Mcp = "mcp",
        /// A rendered rules file.
        Rules = "rules",
        /// The command line.
        Cli = "cli",
        /// The browser extension.
        Browser = "browser",
    }
}

named_enum! {
    /// The operation that a receipt records.
    Operation, "verb" {
        /// Rules and digest were read.
        Digest = "digest",
        /// Memories were searched for or read.
        Recall = "recall",
        /// A memory was written.
        Write = "write",
        /// A turn was recorded in the history.
        Capture = "capture",
        /// The context was cleared, which resets its delivery state.
        Reset = "reset",
        /// Another operation, identified by the receipt's `note`.
        Note = "note",
    }
}

named_enum! {
    /// The result of an operation.
    OperationStatus, "ending" {
        /// Something was delivered or written.
        Done = "done",
        /// There was nothing to deliver.
        Silent = "silent",
        /// The operation failed. The receipt's `note` has the reason.
        Failed = "failed",
    }
}

/// One line of a session's receipt log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Receipt {
    /// When it was recorded.
    pub time: Timestamp,
    /// The host's id.
    pub host: String,
    /// The host's id for the session, if it provided one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The host's id for the turn, if it provided one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
    /// Whether a program, not the user, started the turn. That program then provides the turn id.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub autonomous: bool,
    /// The host's name for the event, in a hook's receipt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// The subagent, for a context other than the session's main one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The project's id, if there was a project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<Id>,
    /// The interface that was used.
    #[serde(rename = "door")]
    pub interface: Interface,
    /// The operation that was performed.
    #[serde(rename = "verb")]
    pub operation: Operation,
    /// The result of the operation.
    pub outcome: OperationStatus,
    /// The versions that were read or written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub memories: Vec<MemoryVersionRef>,
    /// The versions that the reply to a write showed beside the written ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<MemoryVersionRef>,
    /// The size of the delivered text.
    #[serde(default)]
    pub bytes: usize,
    /// The duration of the operation, in microseconds.
    #[serde(default)]
    pub micros: u64,
    /// The checksum of the delivered packet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packet: Option<String>,
    /// A constant set by the interface, such as `denied` or `deadline`. Never user text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Set when rules and corrections were delivered: the vault's change token at that time, or zero.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "stamp")]
    pub(super) change_token: Option<u64>,
    /// A hash of the ids of the rules that the packet reported as omitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "left_out")]
    pub(super) omitted_rules_hash: Option<Id>,
    /// Every change before this position has been delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cursor: Option<ChangeCursor>,
}

impl Receipt {
    /// Creates a receipt whose caller and time [`Session::record_receipt`](crate::Session::record_receipt) sets.
    pub fn new(interface: Interface, operation: Operation, outcome: OperationStatus) -> Self {
        Self {
            time: Timestamp::UNIX_EPOCH,
            host: String::new(),
            session: None,
            turn: None,
            autonomous: false,
            event: None,
            agent: None,
            project: None,
            interface,
            operation,
            outcome,
            memories: Vec::new(),
            related: Vec::new(),
            bytes: 0,
            micros: 0,
            packet: None,
            note: None,
            change_token: None,
            omitted_rules_hash: None,
            cursor: None,
        }
    }

    /// Creates a receipt for `memories` that were read or written outside a packet.
    pub fn from_memories<'a>(
        interface: Interface,
        operation: Operation,
        project: Option<Id>,
        memories: impl IntoIterator<Item = &'a Memory>,
    ) -> Self {
        let memories: Vec<MemoryVersionRef> =
            memories.into_iter().map(MemoryVersionRef::from_memory).collect();
        let outcome = if memories.is_empty() { OperationStatus::Silent } else { OperationStatus::Done };
        Self { project, memories, ..Self::new(interface, operation, outcome) }
    }

    /// Creates a receipt for the delivered `packet`.
    pub fn from_packet(interface: Interface, operation: Operation, packet: &Packet) -> Self {
        let outcome = if packet.text.is_empty() { OperationStatus::Silent } else { OperationStatus::Done };
        Self {
            project: packet.project,
            memories: packet.delivered.clone(),
            bytes: packet.text.len(),
            packet: packet.checksum.clone(),
            omitted_rules_hash: hash_rule_ids(&packet.omitted_rules),
            cursor: packet.cursor.clone().filter(|_| !packet.has_deferred_changes),
            ..Self::new(interface, operation, outcome)
        }
    }

    /// Adds the memories that the reply to a write showed.
    pub fn with_related<'a>(self, memories: impl IntoIterator<Item = &'a Memory>) -> Self {
        Self { related: memories.into_iter().map(MemoryVersionRef::from_memory).collect(), ..self }
    }

    /// Returns the receipt with `note` set.
    pub fn with_note(self, note: &'static str) -> Self {
        Self { note: Some(note.to_owned()), ..self }
    }
}

impl Told {
    /// Replays the `receipts` of subagent `agent`, or of the main context if it is `None`.
    pub(super) fn from_receipts(receipts: &[Receipt], agent: Option<&str>) -> Self {
        let mut delivered = Self::default();
        for receipt in receipts.iter().filter(|receipt| receipt.agent.as_deref() == agent) {
            if receipt.operation == Operation::Reset {
                delivered = Self::default();
            }
            delivered.versions.extend(
                receipt
                    .memories
                    .iter()
                    .chain(&receipt.related)
                    .map(|reference| (reference.id, reference.version)),
            );
            delivered.change_token = receipt.change_token.or(delivered.change_token);
            delivered.omitted_rules_hash = receipt.omitted_rules_hash.or(delivered.omitted_rules_hash);
            delivered.cursor = receipt.cursor.clone().or(delivered.cursor);
        }
        delivered
    }

    /// Returns a receipt from which [`from_receipts`](Self::from_receipts) reconstructs this state.
    pub(super) fn to_receipt(&self) -> Receipt {
        let memories = self.iter_versions().collect();
        Receipt {
            memories,
            change_token: self.change_token,
            omitted_rules_hash: self.omitted_rules_hash,
            cursor: self.cursor.clone(),
            ..Receipt::new(Interface::Hook, Operation::Digest, OperationStatus::Done)
        }
    }
}
