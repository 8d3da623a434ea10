//! Parses and formats times for user input and output.

use std::ops::Range;

use jiff::civil::DateTime;
use jiff::fmt::temporal::Pieces;
use jiff::fmt::{rfc2822, strtime};
use jiff::{Span, Timestamp, ZonedDateTime};

use super::error::{Error, Result};

/// Formats other than ISO 8601. None has a numeric day and month in a locale-dependent order.
const DATE_FORMATS: [&str; 7] =
    ["%Y/%m/%d %H:%M:%S", "%Y/%m/%d", "%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y", "%d-%b-%Y"];

/// Parses `text` as an instant, a date or time in the zone of `now`, an age such as `7d`, or Unix time.
///
/// ```
/// let now = "2026-03-10T12:00[UTC]".parse()?;
/// assert_eq!(memcore::parse_time("7d", &now)?, memcore::parse_time("2026-03-03 12:00", &now)?);
/// assert!(memcore::parse_time("01/02/2026", &now).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn parse_time(text: &str, now: &ZonedDateTime) -> Result<Timestamp> {
    parse_time_range(text, now).map(|range| range.start)
}

/// Like [`parse_time`], with the exclusive end too. A date, a week or a month ends at the midnight after its
/// last day. The range of an instant is empty.
pub fn parse_time_range(text: &str, now: &ZonedDateTime) -> Result<Range<Timestamp>> {
    let text = text.trim();
    let parse_iso = || Some((text.parse::<DateTime>().ok()?, Pieces::parse(text).ok()?.time().is_some()));
    let parse_format = |format: &&str| {
        let parts = strtime::parse(format, text).ok()?;
        Some((parts.to_date().ok()?.to_datetime(parts.to_time().unwrap_or_default()), parts.hour().is_some()))
    };
    let parse_local = || {
        let (start, has_time) = parse_iso().or_else(|| DATE_FORMATS.iter().find_map(parse_format))?;
        let end = if has_time { start } else { start.tomorrow().ok()? };
        Some(now.time_zone().to_timestamp(start).ok()?..now.time_zone().to_timestamp(end).ok()?)
    };
    let parse_age = || Some(now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp());
    let parse_period = || {
        // `26.03.2026` is read like `26/03/2026`, which is accepted where only one order is a date.
        let is_dotted = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let text = if is_dotted { &text.replace('.', "/") } else { text };
        memtext::parse_date_range(text, now).filter(|period| period.query_span == (0..text.len()))
    };
    let to_range = |instant: Timestamp| instant..instant;
    text.parse()
        .ok()
        .or_else(|| parse_unix_time(text))
        .map(to_range)
        .or_else(parse_local)
        .or_else(|| rfc2822::parse(text).ok().map(|zoned| zoned.timestamp()).or_else(parse_age).map(to_range))
        .or_else(|| parse_period().map(|period| period.range))
        .ok_or_else(|| Error::InvalidTime { text: memtext::escape_line(&memtext::truncate_text(text, 40)) })
}

fn parse_unix_time(text: &str) -> Option<Timestamp> {
    let integer_part = text.split_once('.').map_or(text, |(integer_part, _)| integer_part);
    let number = integer_part.parse().ok()?;
    match integer_part.len() {
        9 | 10 => Timestamp::from_second(number).ok(),
        12 | 13 => Timestamp::from_millisecond(number).ok(),
        _ => None,
    }
}

/// Formats the duration from `time` to `now` in its largest unit: `now`, `5m`, `3h`, `12d`, `4mo`, `2y`.
pub fn format_age(time: Timestamp, now: Timestamp) -> String {
    const DAY: i64 = 86_400;
    const UNITS: [(i64, &str); 5] = [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (3600, "h"), (60, "m")];
    let seconds = now.as_second() - time.as_second();
    let unit = UNITS.iter().find(|(length, _)| seconds >= *length);
    unit.map_or_else(|| "now".to_owned(), |(length, name)| format!("{}{name}", seconds / length))
}
