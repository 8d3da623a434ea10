//! Imports `.ai-memory` directories: `blocks/NAME/block.json` and `blocks/NAME/sessions/*.ccl`.

use std::path::Path;

use anyhow::Context;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use memcore::NewMemory;
use memcore::session_log::{self, Block};
use memtext::ParsedSessionLog;
use serde::Deserialize;

use super::ParsedImport;
use super::parsed::MAX_SHARED_BYTES;
use super::source::Source;

pub fn read_log(source: &Source, parsed: &mut ParsedImport) -> anyhow::Result<()> {
    let log = ParsedSessionLog::parse(&source.read_text()?);
    let stem = source.path.file_stem().unwrap_or_default().to_string_lossy();
    let (named_date, named_time, named_topic) = parse_file_name(&stem);
    let zone = TimeZone::system();
    let header_time = log.date.as_deref().map(|date| memcli::parse_time(date, parsed.now));
    let date = header_time
        .transpose()
        .context("in the date of its header")?
        .map(|time| zone.to_datetime(time).date());
    let start_time: DateTime = match date.or(named_date) {
        Some(date) => date
            .to_datetime(log.time.as_deref().and_then(parse_time_of_day).or(named_time).unwrap_or_default()),
        None => zone.to_datetime(source.get_modified_time().unwrap_or(parsed.now)),
    };
    let name = session_log::format_log_name(start_time, log.topic.as_deref().unwrap_or(named_topic));
    let directory =
        source.path.parent().filter(|directory| directory.ends_with("sessions")).and_then(Path::parent);
    let directory = directory.filter(|block| block.parent().is_some_and(|blocks| blocks.ends_with("blocks")));
    let block =
        directory.and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned()).or(log.block);

    anyhow::ensure!(
        block.as_ref().map_or(0, String::len) <= MAX_SHARED_BYTES,
        "its block has over {MAX_SHARED_BYTES} bytes"
    );
    let document = format!("ccl:{}/{stem}", block.as_deref().unwrap_or_default());
    let new_memories =
        session_log::build_log_memories(&name, block.as_deref(), zone.to_timestamp(start_time)?, &log.lines);
    for (line, new_memory) in log.lines.iter().zip(new_memories) {
        parsed.add_to_document(&document, source, source.format_location(line.number), new_memory);
    }
    for number in log.unmarked {
        parsed.record_skipped(source.format_location(number), "it has no known marker");
    }
    parsed.documents.push(document);
    Ok(())
}

/// Splits `DATE-HHMM-TOPIC`, of which any part may be missing.
fn parse_file_name(stem: &str) -> (Option<Date>, Option<Time>, &str) {
    let date_and_rest =
        stem.split_at_checked("2026-03-09".len()).and_then(|(date, rest)| Some((date.parse().ok()?, rest)));
    let Some((date, rest)) = date_and_rest else { return (None, None, stem) };
    let rest = rest.trim_start_matches('-');
    let (first, topic) = rest.split_once('-').unwrap_or((rest, ""));
    parse_time_of_day(first).map_or((Some(date), None, rest), |time| (Some(date), Some(time), topic))
}

fn parse_time_of_day(digits: &str) -> Option<Time> {
    Time::strptime("%H%M", digits.replace(':', "")).ok()
}

#[derive(Deserialize)]
struct BlockFile {
    name: String,
    description: Option<String>,
    created: Option<String>,
}

pub fn read_block(source: &Source, parsed: &mut ParsedImport) -> anyhow::Result<()> {
    let BlockFile { name, description, created } = serde_json::from_str(&source.read_text()?)?;
    let time =
        created.map(|time| memcli::parse_time(&time, parsed.now)).transpose().context("in \"created\"")?;
    let new_memory = NewMemory {
        key: Some(format!("ccl:{name}")),
        time,
        ..Block::build_description_memory(&name, description.as_deref())
    };
    parsed.add_keyed(source, source.name.clone(), new_memory);
    Ok(())
}
