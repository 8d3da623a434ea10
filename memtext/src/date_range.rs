//! Parses a date range from a search query.

use std::ops::Range;

use jiff::civil::Date;
use jiff::{Span, Timestamp, ZonedDateTime};

use crate::phrase_match::contains_word;

/// A date range found in a query.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DateRange {
    /// From the first midnight to the midnight after the last day, in the caller's time zone.
    pub range: Range<Timestamp>,
    /// The byte range of the date expression in the query, including a leading "on", "in" or "since".
    pub query_span: Range<usize>,
}

const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const SMALL_NUMBERS: &str = "one two three four five six seven eight nine ten";
const PREPOSITIONS: &str = "on in during from since";
/// Dates beyond this offset in a prompt are assumed to belong to pasted text.
const MAX_SCAN_BYTES: usize = 2_000;

#[derive(Clone, Copy)]
enum Unit {
    Day,
    Week,
    Month,
    Year,
}

/// The number of words consumed, and the parsed range of days.
type DateMatch = (usize, Range<Date>);

/// Returns the first date range in `query`: "on 3 March", "March 2026", "2026-03-04", "yesterday",
/// "last week", "two days ago", "since June". A missing year is the latest in which the range starts by
/// `now`. Weeks start on Monday.
///
/// Version numbers, log timestamps and ambiguous dates (01/02/2026) are ignored.
pub fn parse_date_range(query: &str, now: &ZonedDateTime) -> Option<DateRange> {
    let head = query[..query.floor_char_boundary(MAX_SCAN_BYTES)].to_ascii_lowercase();
    let (spans, words): (Vec<_>, Vec<_>) = split_words(&head).unzip();
    let today = now.date();
    (0..words.len()).find_map(|index| {
        let preposition = words[..index].last().copied().filter(|word| contains_word(PREPOSITIONS, word));
        let rest = &words[index..];
        let (len, mut days) = parse_numeric_date(rest)
            .or_else(|| parse_relative_date(rest, today))
            .or_else(|| parse_named_date(rest, preposition, today))?;
        let is_log_line = rest.get(len).is_some_and(|time| time.matches(':').count() == 2);
        let follows_impossible_day = words[..index].last().is_some_and(|word| parse_day(word).is_some())
            && parse_month(rest[0]).is_some();
        if is_log_line || follows_impossible_day {
            return None;
        }
        if preposition == Some("since") {
            days.end = days.end.max(today.tomorrow().ok()?);
        }
        let midnight = |day: Date| Some(day.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp());
        Some(DateRange {
            range: midnight(days.start)?..midnight(days.end)?,
            query_span: spans[index - usize::from(preposition.is_some())].start..spans[index + len - 1].end,
        })
    })
}

fn split_words(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut next = 0;
    text.split(|character: char| character.is_ascii_whitespace()).filter_map(move |chunk| {
        let trimmed = chunk.trim_start_matches(['(', '"']);
        let word = trimmed.trim_end_matches([')', '"', ',', '.', '?', '!', ':', ';']);
        let start = next + chunk.len() - trimmed.len();
        next += chunk.len() + 1;
        (!word.is_empty()).then(|| (start..start + word.len(), word.trim_end_matches("'s")))
    })
}

/// Parses `2026-03-04`, `2026/03/04`, `2026-03`, and `25/03/2026` if only one day-month order is valid.
fn parse_numeric_date(words: &[&str]) -> Option<DateMatch> {
    if !words[0].starts_with(|character: char| character.is_ascii_digit()) {
        return None;
    }
    let parts: Vec<&str> = words[0].split(['-', '/']).collect();
    let date = |year_text, month_text: &str, day_text: &str| {
        Date::new(parse_year(year_text)?, month_text.parse().ok()?, day_text.parse().ok()?).ok()
    };
    let (unit, day) = match parts[..] {
        [year_text, month_text] if month_text.len() == 2 => (Unit::Month, date(year_text, month_text, "1")?),
        [year_text, month_text, day_text] if year_text.len() == 4 => {
            (Unit::Day, date(year_text, month_text, day_text)?)
        }
        [first, second, year_text] if first == second => (Unit::Day, date(year_text, first, second)?),
        [first, second, year_text] => {
            (Unit::Day, date(year_text, first, second).xor(date(year_text, second, first))?)
        }
        _ => return None,
    };
    Some((1, unit.get_enclosing_range(day)?))
}

fn parse_relative_date(words: &[&str], today: Date) -> Option<DateMatch> {
    let ago = |unit: Unit, count: i64| unit.get_enclosing_range(unit.shift_date(today, -count)?);
    Some(match *words {
        ["day", "before", "yesterday", ..] => (3, ago(Unit::Day, 2)?),
        ["today" | "heute" | "hoy" | "сегодня" | "今天" | "今日", ..] => (1, ago(Unit::Day, 0)?),
        ["yesterday" | "gestern" | "ayer" | "вчера" | "昨天" | "昨日", ..] => {
            (1, ago(Unit::Day, 1)?)
        }
        ["this", "morning" | "afternoon" | "evening", ..] => (2, ago(Unit::Day, 0)?),
        ["last", "night", ..] => (2, ago(Unit::Day, 1)?),
        ["last" | "past", number, unit, ..] if parse_count(number).is_some() => {
            (3, Unit::from_name(unit)?.shift_date(today, -parse_count(number)?)?..today.tomorrow().ok()?)
        }
        // "The last day of the month" is not a date.
        ["last", _, "of", ..] | ["last", "day", ..] => return None,
        ["past", unit, ..] => (2, Unit::from_name(unit)?.shift_date(today, -1)?..today.tomorrow().ok()?),
        ["last", unit, ..] => (2, ago(Unit::from_name(unit)?, 1)?),
        ["this", unit, ..] => (2, ago(Unit::from_name(unit)?, 0)?),
        [number, unit, "ago", ..] => (3, ago(Unit::from_name(unit)?, parse_count(number)?)?),
        _ => return None,
    })
}

/// Parses a date with a month or weekday name, or a year after a preposition.
fn parse_named_date(words: &[&str], preposition: Option<&str>, today: Date) -> Option<DateMatch> {
    let skipped_count = usize::from(words[0] == "last");
    let word = |index: usize| words.get(skipped_count + index).copied().unwrap_or_default();
    let has_introducer = preposition.is_some() || skipped_count == 1;
    // "Last June", said in June, is a year ago.
    let latest = |unit: Unit| unit.shift_date(today, -(skipped_count as i64));

    if let Some(weekday) = find_ordinal(WEEKDAYS, word(0)).filter(|_| has_introducer) {
        let from = latest(Unit::Day)?;
        let offset = (i64::from(from.weekday().to_monday_one_offset()) - weekday).rem_euclid(7);
        return Some((
            skipped_count + 1,
            Unit::Day.get_enclosing_range(Unit::Day.shift_date(from, -offset)?)?,
        ));
    }
    if let Some(year) = parse_year(word(0)).filter(|&year| year <= today.year()) {
        let stands_alone = matches!(preposition, Some("in" | "during" | "since")) && !word(1).ends_with('s');
        return Some((
            1,
            Unit::Year.get_enclosing_range(Date::new(year, 1, 1).ok().filter(|_| stands_alone)?)?,
        ));
    }
    let (len, month, day) = match (parse_day(word(0)), parse_month(word(0))) {
        (Some(day), _) if word(1) == "of" => (3, parse_month(word(2))?, Some(day)),
        (Some(day), _) => (2, parse_month(word(1))?, Some(day)),
        (_, month) => (1 + usize::from(parse_day(word(1)).is_some()), month?, parse_day(word(1))),
    };
    let year = parse_year(word(len));
    let may_be_verb = word(len - 1) == "may"
        && !word(len).is_empty()
        && (day.is_some() && !has_introducer || is_verb(word(len)));
    if year.is_none() && (may_be_verb || (day.is_none() && !has_introducer)) {
        return None;
    }
    let unit = if day.is_some() { Unit::Day } else { Unit::Month };
    let in_year = |year| Date::new(year, month, day.unwrap_or(1)).ok();
    let limit = latest(unit)?;
    let start = match year {
        Some(year) => in_year(year)?,
        None => (0..8).filter_map(|offset| in_year(today.year() - offset)).find(|&date| date <= limit)?,
    };
    Some((skipped_count + len + usize::from(year.is_some()), unit.get_enclosing_range(start)?))
}

fn is_verb(word: &str) -> bool {
    contains_word("be not have fail need take cause break return help also still", word)
}

fn find_ordinal(list: &str, word: &str) -> Option<i64> {
    list.split(' ').zip(1..).find_map(|(name, number)| (name == word).then_some(number))
}

fn parse_month(word: &str) -> Option<i8> {
    let abbreviates = |name: &str| (word.len() == 3 || word == "sept") && name.starts_with(word);
    MONTHS
        .split(' ')
        .zip(1..)
        .find_map(|(name, number)| (name == word || abbreviates(name)).then_some(number))
}

fn parse_day(word: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
    digits.parse().ok().filter(|day| (1..=31).contains(day))
}

fn parse_year(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| (1990..2100).contains(year))
}

fn parse_count(word: &str) -> Option<i64> {
    let digits = || word.parse().ok().filter(|count| (1..1000).contains(count));
    find_ordinal(SMALL_NUMBERS, if word == "a" { "one" } else { word }).or_else(digits)
}

impl Unit {
    fn from_name(word: &str) -> Option<Self> {
        match word.trim_end_matches('s') {
            "day" => Some(Unit::Day),
            "week" => Some(Unit::Week),
            "month" => Some(Unit::Month),
            "year" => Some(Unit::Year),
            _ => None,
        }
    }

    fn shift_date(self, date: Date, count: i64) -> Option<Date> {
        let span = match self {
            Unit::Day => Span::new().try_days(count),
            Unit::Week => Span::new().try_weeks(count),
            Unit::Month => Span::new().try_months(count),
            Unit::Year => Span::new().try_years(count),
        };
        date.checked_add(span.ok()?).ok()
    }

    /// Returns the calendar day, week, month or year that contains `date`.
    fn get_enclosing_range(self, date: Date) -> Option<Range<Date>> {
        let start = match self {
            Unit::Day => date,
            Unit::Week => Unit::Day.shift_date(date, -i64::from(date.weekday().to_monday_zero_offset()))?,
            Unit::Month => date.first_of_month(),
            Unit::Year => date.first_of_year(),
        };
        Some(start..self.shift_date(start, 1)?)
    }
}
