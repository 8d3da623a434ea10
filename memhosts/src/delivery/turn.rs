//! One turn of one session, reconstructed from receipts and transcripts.

use jiff::Timestamp;
use memcore::{Interface, MemoryVersionRef, Operation, OperationStatus, Receipt};
use serde::{Deserialize, Serialize};

/// What started a turn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TurnOrigin {
    /// The user, unless a receipt or transcript shows otherwise.
    #[default]
    #[serde(rename = "person")]
    User,
    /// A program. Only the vault operations of such a turn are known.
    Autonomous,
    /// A single receipt that could not be assigned to a turn.
    Unjoined,
}

/// Whether the result of a read reached the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryStatus {
    /// No transcript that could confirm delivery is available yet.
    Unknown,
    /// The host's transcript has the complete packet, or it was the result of the host's own tool call.
    Delivered,
    /// The transcript has only a part of the packet.
    #[serde(rename = "cut")]
    Truncated,
    /// The model answered, and the transcript does not have the packet.
    Dropped,
}

/// A read that returned content.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReadEvent {
    /// The time of the read.
    pub time: Timestamp,
    /// The interface used.
    pub door: Interface,
    /// The subagent that it was for, if any.
    pub agent: Option<String>,
    /// The memory versions returned.
    pub memories: Vec<MemoryVersionRef>,
    /// The size of the returned text.
    pub bytes: usize,
    /// The checksum that identifies the packet in a transcript.
    pub packet: Option<String>,
    /// Whether the result reached the model.
    pub delivery: DeliveryStatus,
}

/// A prompt and the activity that followed it. Deliveries at session start belong to the next turn.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TurnActivity {
    /// The host's id for the session.
    pub session: Option<String>,
    /// The host's id for the turn, or the name that a program gave it.
    pub id: Option<String>,
    /// What started it.
    pub origin: TurnOrigin,
    /// The time of its first receipt or transcript entry.
    pub time: Timestamp,
    /// The time of its last receipt or transcript entry.
    pub last_seen: Timestamp,
    /// The reads that returned content.
    pub reads: Vec<ReadEvent>,
    /// The versions that it wrote.
    pub written: Vec<MemoryVersionRef>,
    /// When its last hook ran.
    pub hooked: Option<Timestamp>,
    /// When it last called a Memvault tool.
    pub called: Option<Timestamp>,
    /// How long its slowest hook took.
    pub hook_micros: u64,
    /// Why a hook failed, if one did.
    pub failure: Option<String>,
    /// The operations of its successful receipts, including those without output.
    pub(super) verbs: Vec<Operation>,
    /// When the hook for a prompt ran.
    pub(super) prompts: Vec<Timestamp>,
    /// The transcript shows that the model answered.
    pub(super) answered: bool,
}

impl TurnActivity {
    /// Whether any receipt belongs to it. Otherwise only the host's transcript shows it.
    pub fn has_receipts(&self) -> bool {
        !self.verbs.is_empty() || self.hooked.is_some() || self.called.is_some()
    }

    /// Whether a receipt shows that the vault was read, even without results.
    pub fn has_read(&self) -> bool {
        self.verbs.iter().any(|operation| is_read(*operation))
    }

    /// Whether any of its reads has the status `delivery`.
    pub fn has_delivery_status(&self, delivery: DeliveryStatus) -> bool {
        self.reads.iter().any(|read| read.delivery == delivery)
    }

    /// Whether the model answered a user's prompt and no hook ran.
    pub fn was_missed(&self) -> bool {
        self.origin == TurnOrigin::User && self.answered && self.hooked.is_none()
    }

    pub(super) fn was_injected(&self) -> bool {
        self.reads.iter().any(|read| read.door == Interface::Hook)
    }

    pub(super) fn add_receipt(&mut self, receipt: Receipt) {
        let Receipt { time, interface, operation, outcome, memories, .. } = receipt;
        self.last_seen = self.last_seen.max(time);
        if receipt.autonomous {
            self.origin = TurnOrigin::Autonomous;
        }
        match interface {
            Interface::Hook => {
                self.hooked = Some(time);
                self.hook_micros = self.hook_micros.max(receipt.micros);
            }
            Interface::Mcp => self.called = Some(time),
            _ => {}
        }
        match outcome {
            OperationStatus::Failed if interface == Interface::Hook => {
                self.failure = Some(receipt.note.unwrap_or("unknown".into()))
            }
            OperationStatus::Failed => {}
            OperationStatus::Done | OperationStatus::Silent => self.verbs.push(operation),
        }
        let delivered = if operation == Operation::Write {
            self.written.extend(memories);
            Some(receipt.related).filter(|related| !related.is_empty())
        } else {
            (outcome == OperationStatus::Done && is_read(operation)).then_some(memories)
        };
        if let Some(memories) = delivered {
            let delivery =
                if interface == Interface::Mcp { DeliveryStatus::Delivered } else { DeliveryStatus::Unknown };
            let (agent, bytes, packet) = (receipt.agent, receipt.bytes, receipt.packet);
            self.reads.push(ReadEvent { time, door: interface, agent, memories, bytes, packet, delivery });
        }
    }
}

fn is_read(operation: Operation) -> bool {
    matches!(operation, Operation::Digest | Operation::Recall)
}
