//! `memgrade turns` and `memgrade who`.

use std::cmp::Reverse;

use console::style;
use jiff::Timestamp;
use memcore::{Error, Id, Launch, MemoryVersionRef};
use memhosts::delivery::{DeliveryStatus, TurnActivity, TurnOrigin};
use memtext::escape_line;
use serde_json::{Value, json};

use super::GlobalOptions;
use super::table::{format_table, get_serialized_name};

/// The number of trailing id characters shown. Many ids start with a timestamp, so prefixes collide.
const ID_SUFFIX_LENGTH: usize = 12;
const MAX_SHOWN_MEMORY_COUNT: usize = 4;

#[derive(clap::Args)]
pub struct TurnsArgs {
    /// List only this host's turns
    host: Option<String>,
    /// List only sessions whose id contains this text
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Maximum number of turns
    #[arg(long, value_name = "N", default_value_t = 30)]
    limit: usize,
}

impl TurnsArgs {
    pub(super) fn run(&self, options: &GlobalOptions) -> anyhow::Result<()> {
        let vault = options.places.open_vault()?;
        let report = options.build_delivery_report(&vault, self.host.as_deref())?;
        let matches_session = |turn: &TurnActivity| {
            let contains_id =
                |substring| turn.session.as_deref().is_some_and(|session| session.contains(substring));
            self.session.as_deref().is_none_or(contains_id)
        };
        let mut turns: Vec<_> = report.iter_turns().filter(|(_, turn)| matches_session(turn)).collect();
        turns.sort_by_key(|(_, turn)| Reverse(turn.time));
        turns.truncate(self.limit);

        let listed: Vec<_> = turns.iter().map(|(host, turn)| serialize_turn(host, turn)).collect();
        options.print_report(&json!({ "turns": listed }), || {
            if turns.is_empty() {
                return vec!["No turns are recorded.".into()];
            }
            let rows = turns.iter().map(|(host, turn)| {
                let [age, host, session, id] =
                    format_turn_columns(host, turn, turn.time, vault.get_current_time());
                [age, host, session, id, format_outcome(turn), format_memory_ids(turn)]
            });
            format_table([">WHEN", "HOST", "SESSION", "TURN", "DELIVERY", "GIVEN"], rows)
        })
    }
}

fn serialize_turn(host: &str, turn: &TurnActivity) -> Value {
    json!({
        "host": host, "session": turn.session, "turn": turn.id, "time": turn.time, "origin": turn.origin,
        "partial": turn.origin != TurnOrigin::User, "missed": turn.was_missed(), "read": turn.has_read(),
        "failure": turn.failure, "reads": turn.reads, "written": turn.written,
    })
}

/// Formats the failure of `turn`, or else its worst delivery status.
fn format_outcome(turn: &TurnActivity) -> String {
    let worst = [
        DeliveryStatus::Dropped,
        DeliveryStatus::Truncated,
        DeliveryStatus::Delivered,
        DeliveryStatus::Unknown,
    ];
    match (&turn.failure, worst.into_iter().find(|delivery| turn.has_delivery_status(*delivery))) {
        (Some(cause), _) => style(format!("failed: {}", escape_line(cause))).red().to_string(),
        (None, Some(delivery)) => format_delivery(delivery),
        (None, None) if turn.was_missed() => style("no hook").red().to_string(),
        (None, None) if turn.has_read() => "silent".into(),
        (None, None) => "no read".into(),
    }
}

fn format_memory_ids(turn: &TurnActivity) -> String {
    let format_ids = |memories: Vec<&MemoryVersionRef>| {
        let shown: Vec<_> =
            memories.iter().take(MAX_SHOWN_MEMORY_COUNT).map(|memory| memory.id.to_string()).collect();
        let omitted_count = memories.len() - shown.len();
        shown.join(" ") + &if omitted_count > 0 { format!(" +{omitted_count}") } else { String::new() }
    };
    let read = format_ids(turn.reads.iter().flat_map(|read| &read.memories).collect());
    if turn.written.is_empty() {
        return read;
    }
    format!("{read} (wrote {})", format_ids(turn.written.iter().collect())).trim_start().to_owned()
}

#[derive(clap::Args)]
pub struct WhoArgs {
    /// The memory id
    id: String,
}

impl WhoArgs {
    pub(super) fn run(&self, options: &GlobalOptions) -> anyhow::Result<()> {
        let (id, vault): (Id, _) = (self.id.parse()?, options.places.open_vault()?);
        let report = options.build_delivery_report(&vault, None)?;
        let scope = vault.scope(Launch::for_user(options.places.find_workspace(&[])));
        // Receipts outlive a purged memory, and are found from any project.
        let versions = match scope.get_memory(id) {
            Ok(memory) => [scope.list_versions(id)?, vec![memory]].concat(),
            Err(Error::NotFound { .. }) => Vec::new(),
            Err(error) => return Err(error.into()),
        };
        let recipients = report.list_recipients(id, &versions);
        if recipients.is_empty() && versions.is_empty() {
            return Err(Error::NotFound { id }.into());
        }

        options.print_report(&json!({"id": id, "readers": recipients}), || {
            if recipients.is_empty() {
                return vec![format!("No session has been given {id}.")];
            }
            let rows = recipients.iter().map(|recipient| {
                let [age, host, session, turn] = format_turn_columns(
                    recipient.host,
                    recipient.turn_activity,
                    recipient.time,
                    vault.get_current_time(),
                );
                let version = format!("{} {}", recipient.version, recipient.state);
                [
                    age,
                    host,
                    session,
                    turn,
                    recipient.door.to_string(),
                    format_delivery(recipient.delivery),
                    version,
                ]
            });
            format_table([">WHEN", "HOST", "SESSION", "TURN", "DOOR", "DELIVERY", "VERSION"], rows)
        })
    }
}

/// Formats the age, host, session and turn columns that both tables share.
fn format_turn_columns(host: &str, turn: &TurnActivity, time: Timestamp, now: Timestamp) -> [String; 4] {
    let shorten_id = |id: &Option<String>| {
        let id = escape_line(id.as_deref().unwrap_or("-"));
        let start = id.char_indices().rev().nth(ID_SUFFIX_LENGTH - 1).map_or(0, |(offset, _)| offset);
        if start == 0 { id } else { format!("…{}", &id[start..]) }
    };
    let id = match turn.origin {
        TurnOrigin::User => shorten_id(&turn.id),
        TurnOrigin::Autonomous => format!("{} (autonomous)", shorten_id(&turn.id)),
        TurnOrigin::Unjoined => "(unjoined)".into(),
    };
    [memcore::format_age(time, now), escape_line(host), shorten_id(&turn.session), id]
}

fn format_delivery(delivery: DeliveryStatus) -> String {
    let word = style(get_serialized_name(delivery));
    let word = match delivery {
        DeliveryStatus::Delivered => word.green(),
        DeliveryStatus::Truncated | DeliveryStatus::Dropped => word.red(),
        DeliveryStatus::Unknown => word,
    };
    word.to_string()
}
