//! The user's history settings for one project.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A start time and, unless the period continues, an exclusive end time.
pub type Period = (Timestamp, Option<Timestamp>);

/// Whether `period` includes any time from `earliest` to `latest`.
pub(crate) fn overlaps_range((start, end): Period, (earliest, latest): (Timestamp, Timestamp)) -> bool {
    start <= latest && end.is_none_or(|end| earliest < end)
}

/// Whether a project's turns are recorded, and who may read them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HistoryPolicy {
    /// Whether every agent may read the sessions of all other agents.
    pub shared: bool,
    /// The periods in which history was off. Transcripts still contain the turns of those periods.
    #[serde(rename = "gaps")]
    off_periods: Vec<Period>,
    /// The periods in which some hosts were denied access. Transcripts contain those turns too.
    #[serde(rename = "closures")]
    restrictions: Vec<RestrictionPeriod>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct RestrictionPeriod {
    start: Timestamp,
    end: Option<Timestamp>,
    /// The hosts that were still allowed.
    #[serde(rename = "except")]
    allowed_hosts: Vec<String>,
}

impl HistoryPolicy {
    /// Whether recording is currently off.
    pub fn is_off(&self) -> bool {
        self.off_periods.iter().any(|(_, end)| end.is_none())
    }

    /// Whether recording has ever been off, or any host has been denied access.
    pub fn was_ever_off(&self) -> bool {
        !self.off_periods.is_empty() || !self.restrictions.is_empty()
    }

    /// Whether turns of `host` are currently excluded.
    pub fn excludes_host(&self, host: Option<&str>) -> bool {
        self.list_exclusions(host).any(|(_, end)| end.is_none())
    }

    /// The periods in which history was off, or `host` was denied access.
    pub(crate) fn list_exclusions(&self, host: Option<&str>) -> impl Iterator<Item = Period> {
        let denies_host = move |restriction: &&RestrictionPeriod| {
            host.is_some_and(|host| restriction.allowed_hosts.iter().all(|allowed| allowed != host))
        };
        let restrictions = self.restrictions.iter().filter(denies_host);
        self.off_periods
            .iter()
            .copied()
            .chain(restrictions.map(|restriction| (restriction.start, restriction.end)))
    }

    /// Records that only `hosts` are allowed from `now` on. `None` allows all hosts.
    pub(crate) fn set_allowed_hosts(&mut self, hosts: Option<Vec<String>>, now: Timestamp) {
        self.restrictions.iter_mut().for_each(|restriction| restriction.end = restriction.end.or(Some(now)));
        self.restrictions.extend(hosts.map(|allowed_hosts| RestrictionPeriod {
            start: now,
            end: None,
            allowed_hosts,
        }));
    }

    pub(crate) fn set_off(&mut self, off: bool, now: Timestamp) {
        if !off {
            self.off_periods.iter_mut().for_each(|(_, end)| *end = end.or(Some(now)));
        } else if !self.is_off() {
            self.off_periods.push((now, None));
        }
    }

    /// Adds the periods of `later`, a newer state of this policy. History stays off if it is off in either.
    pub(crate) fn merge_later(&mut self, later: &Self, now: Timestamp) {
        let is_off = self.is_off() || later.is_off();
        self.off_periods.retain(|period| later.off_periods.iter().all(|other| other.0 != period.0));
        self.restrictions
            .retain(|restriction| later.restrictions.iter().all(|other| other.start != restriction.start));
        self.merge_stricter(later.clone());
        self.set_off(is_off, now);
    }

    /// Merges `other` into this policy, keeping the stricter settings.
    pub(crate) fn merge_stricter(&mut self, other: Self) {
        self.shared &= other.shared;
        self.off_periods.extend(other.off_periods);
        self.restrictions.extend(other.restrictions);
    }
}
