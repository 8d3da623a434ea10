//! Determines from receipts and host transcripts which memories were delivered to which sessions.
//!
//! A receipt shows that a hook ran; only the host's transcript shows that its output reached the model.
//! [`DeliveryReport::build_report`] joins the two into [`TurnActivity`]s, and [`HostSummary::from_activity`] summarizes them for a host. The
//! registry supplies only locations, never results.
//!
//! ```
//! use memhosts::delivery::{DeliveryReport, HostSummary, IntegrationLevel};
//! use memhosts::{HostEnvironment, Os, Registry};
//!
//! let home = tempfile::tempdir()?;
//! let vault = memcore::Vault::at(home.path().join("vault")).open();
//! let environment = HostEnvironment::new(Os::Linux, home.path());
//! let report = DeliveryReport::build_report(&vault, &environment, Registry::default().list_hosts()?, jiff::Timestamp::MIN)?;
//! assert!(report.hosts.iter().all(|host| HostSummary::from_activity(host, vault.get_current_time()).grade == IntegrationLevel::Absent));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cache;
mod config_state;
mod join;
mod problem;
mod receipts;
mod recipients;
mod summary;
mod transcripts;
mod turn;

use std::collections::BTreeMap;

use jiff::Timestamp;
use memcore::Vault;
use serde::Serialize;

use self::cache::Cache;
use self::config_state::HookConfigState;
pub use self::recipients::MemoryRecipient;
pub use self::summary::{HookLatency, HostSummary, IntegrationLevel};
pub use self::turn::{DeliveryStatus, ReadEvent, TurnActivity, TurnOrigin};
use crate::config::FileError;
use crate::environment::HostEnvironment;
use crate::host::Host;

/// The activity of all hosts in one period.
#[derive(Debug)]
pub struct DeliveryReport {
    /// One entry for each requested host, in the same order.
    pub hosts: Vec<HostActivity>,
    /// The turns recorded under names that match no host, such as the command line's.
    pub unmatched: BTreeMap<String, Vec<TurnActivity>>,
    /// How much new data was read for this report.
    pub read_counts: IncrementalReadCounts,
}

/// The recorded activity of one host.
#[derive(Debug)]
pub struct HostActivity {
    /// The host's registry entry.
    pub host: Host,
    /// Its turns, oldest first, including those that only its transcripts show.
    pub turns: Vec<TurnActivity>,
    config_state: HookConfigState,
    has_transcripts: bool,
    read_errors: Vec<FileError>,
}

/// Counts of the items that were not in the cache.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct IncrementalReadCounts {
    /// The number of receipts read.
    pub receipts: usize,
    /// The number of transcript turns read.
    pub transcript_turns: usize,
}

impl DeliveryReport {
    /// Reads the receipts and transcript lines added since the last call, and returns the turns from `since`
    /// on. `hosts` should be the whole registry, as it determines each receipt's host.
    pub fn build_report(
        vault: &Vault,
        environment: &HostEnvironment,
        hosts: Vec<Host>,
        since: Timestamp,
    ) -> memcore::Result<Self> {
        let mut cache = Cache::load_cache(vault, &hosts);
        let mut read_counts = IncrementalReadCounts::default();
        let mut has_changed = cache.receipts.read_new_receipts(vault, &hosts, &mut read_counts)?;
        let mut unmatched = BTreeMap::<String, Vec<TurnActivity>>::new();
        let mut matched = vec![Vec::new(); hosts.len()];
        for (name, turns) in cache.receipts.iter_sessions() {
            match find_host_index(&hosts, name) {
                Some(host) => matched[host].extend_from_slice(turns),
                None => unmatched.entry(name.to_owned()).or_default().extend_from_slice(turns),
            }
        }

        let config_states: Vec<_> = hosts
            .iter()
            .map(|host| HookConfigState::read_state(host, &hosts, environment, vault.get_directory()))
            .collect();
        let mut activities = Vec::new();
        for ((host, mut turns), config_state) in hosts.into_iter().zip(matched).zip(config_states) {
            let mut read_errors = Vec::new();
            // Do not read the transcripts of a host that does not use the vault.
            let uses_vault = !host.evidence.is_empty() && (config_state.is_attached || !turns.is_empty());
            let found = if uses_vault {
                transcripts::find_modified_since(&host, environment, since)
            } else {
                Vec::new()
            };
            for transcript in &found {
                match cache.transcripts.read_new_turns(transcript, &mut read_counts) {
                    Ok(has_new_data) => has_changed |= has_new_data,
                    Err(error) => read_errors.push(error),
                }
            }
            join::join_transcripts(&host, vault, &mut turns, cache.transcripts.group_by_session(&found));
            retain_turns_since(&mut turns, since);
            activities.push(HostActivity {
                host,
                turns,
                config_state,
                has_transcripts: !found.is_empty(),
                read_errors,
            });
        }
        unmatched.values_mut().for_each(|turns| retain_turns_since(turns, since));
        unmatched.retain(|_, turns| !turns.is_empty());
        if has_changed {
            cache.save_cache(vault);
        }
        Ok(Self { hosts: activities, unmatched, read_counts })
    }

    /// Returns every turn, with its host's id or its unmatched name.
    pub fn iter_turns(&self) -> impl Iterator<Item = (&str, &TurnActivity)> {
        let matched = self.hosts.iter().map(|activity| (&activity.host.id, &activity.turns));
        matched
            .chain(&self.unmatched)
            .flat_map(|(name, turns)| turns.iter().map(|turn| (name.as_str(), turn)))
    }
}

/// Returns the index of the host with the longest `evidence` id that is a prefix of `name`. A host's own id
/// matches no other host, so `claude-desktop` never counts for `claude`.
fn find_host_index(hosts: &[Host], name: &str) -> Option<usize> {
    let owner = hosts.iter().position(|host| host.id == name);
    let eligible = hosts.iter().enumerate().filter(|(index, _)| owner.is_none_or(|owner| owner == *index));
    let ids = eligible.flat_map(|(index, host)| host.evidence.iter().map(move |id| (index, id)));
    let matching = ids.filter(|(_, id)| !id.is_empty() && name.starts_with(*id));
    matching.max_by_key(|(_, id)| id.len()).map(|(index, _)| index)
}

fn retain_turns_since(turns: &mut Vec<TurnActivity>, since: Timestamp) {
    turns.retain(|turn| turn.last_seen >= since);
    turns.sort_by_cached_key(|turn| turn.time);
}
