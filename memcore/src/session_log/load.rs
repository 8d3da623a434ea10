//! Filters session logs and their lines.

use std::ops::RangeInclusive;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use memtext::Kind;

use super::SessionLog;
use super::save::build_slug;
use crate::access::Scope;
use crate::types::Result;

/// The line kinds that a filter can select, each with its keyword.
pub(super) const SELECTABLE_KINDS: [(&str, Kind); 4] = [
    ("gotchas", Kind::Gotcha),
    ("open", Kind::Question),
    ("constraints", Kind::Constraint),
    ("rejections", Kind::Rejected),
];

/// Selects the logs to load. It is converted from a string: `"topic:retries".into()`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionLogFilter {
    /// `recent`: every log.
    Recent,
    /// `topic:WORDS`, or a log's name: the logs whose names have all these words.
    Topic(String),
    /// `date:2026-03-09`: the logs of a day, a month or a year, in any supported date format.
    Date(String),
    /// `gotchas`, `open`, `constraints` or `rejections`: the lines of that kind.
    Kind(Kind),
}

impl From<&str> for SessionLogFilter {
    fn from(text: &str) -> Self {
        let text = text.trim().to_lowercase();
        match (text.split_once(':'), SELECTABLE_KINDS.iter().find(|(word, _)| *word == text)) {
            (Some(("date", date)), _) => Self::Date(date.trim().to_owned()),
            (Some(("topic", topic)), _) => Self::Topic(topic.to_owned()),
            (_, Some((_, kind))) => Self::Kind(*kind),
            _ if text.is_empty() || text == "recent" => Self::Recent,
            _ => Self::Topic(text),
        }
    }
}

/// Returns the range of log name prefixes for the period `date`. Names use UTC.
fn get_name_prefix_range(date: &str, now: Timestamp) -> Result<RangeInclusive<String>> {
    let shape = date.replace(|c: char| c.is_ascii_digit(), "0");
    if matches!(&*shape, "0000" | "0000-00" | "0000-00-00-0000") {
        return Ok(date.to_owned()..=date.to_owned());
    }
    let now = now.to_zoned_datetime(TimeZone::UTC);
    let day = |time| TimeZone::UTC.to_datetime(time).date();
    let period = memtext::parse_date_range(date, &now).filter(|period| period.query_span == (0..date.len()));
    let (first, last) = match (period, Date::strptime("%Y-%m-%d", date)) {
        (Some(period), _) => (day(period.range.start), day(period.range.end - SignedDuration::from_secs(1))),
        (None, Ok(date)) => (date, date),
        (None, Err(_)) => crate::types::parse_time(date, &now).map(|time| (day(time), day(time)))?,
    };
    Ok(first.to_string()..=last.to_string())
}

impl Scope {
    /// Returns up to `limit` logs that match `filter`, latest first.
    pub fn load_logs(
        &self,
        filter: &SessionLogFilter,
        block: Option<&str>,
        limit: usize,
    ) -> Result<Vec<SessionLog>> {
        let mut logs = self.list_logs(block)?;
        match filter {
            SessionLogFilter::Recent => {}
            SessionLogFilter::Topic(topic) => {
                logs.retain(|log| build_slug(topic).split('-').all(|word| log.name.contains(word)));
            }
            SessionLogFilter::Date(date) => {
                let prefixes = get_name_prefix_range(date, self.vault.get_current_time())?;
                let length = prefixes.start().len();
                logs.retain(|log| {
                    log.name.get(..length).is_some_and(|prefix| prefixes.contains(&prefix.to_owned()))
                });
            }
            SessionLogFilter::Kind(kind) => logs.retain_mut(|log| {
                log.lines.retain(|line| line.kind == *kind);
                !log.lines.is_empty()
            }),
        }
        logs.truncate(limit);
        Ok(logs)
    }
}
