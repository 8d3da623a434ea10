//! Finds the date range in a query.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::parsed_query::ParsedQuery;

/// Stems of words that request a listing of memories without naming a subject.
const LISTING_QUERY_STEMS: [&str; 9] =
    ["decid", "decis", "learn", "memori", "note", "record", "rememb", "save", "store"];

/// Returns the date range in `text`, in microseconds, and the substring that expresses it.
pub(crate) fn find_date_range(text: &str, now: Timestamp) -> Option<(Range<i64>, &str)> {
    // Finding the local time zone reads files, so first see whether there is a date at all.
    memtext::parse_date_range(text, &now.to_zoned_datetime(TimeZone::UTC))?;
    let date_range = memtext::parse_date_range(text, &now.to_zoned_datetime(TimeZone::system()))?;
    Some((
        date_range.range.start.as_microsecond()..date_range.range.end.as_microsecond(),
        &text[date_range.query_span],
    ))
}

/// Returns whether `query` has no subject other than its date, as in "what did we decide yesterday".
pub(super) fn is_date_only_query(query: &ParsedQuery<'_>) -> bool {
    query.terms.iter().all(|term| term.is_incidental() || LISTING_QUERY_STEMS.contains(&&*term.text))
}
