//! Imports a user-specified file: a chat app's export or Memvault's JSON lines.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Context;
use jiff::Timestamp;
use memcli::HookMode;
use memcore::history::NewTurn;
use memcore::{Scope, Space};
use memhosts::FileError;
use memhosts::transcript::export;

use super::writer::{HistoryWriter, ImportTarget};
use crate::json_lines::{self, JsonFields};
use crate::progress::{ImportEvent, ImportStage, StageProgress};

pub fn import_file(
    scope: &Scope,
    writer: &mut HistoryWriter<'_>,
    path: &Path,
    destination: Option<Space>,
) -> anyhow::Result<()> {
    let create_target = |space, source_name: &str, pauses: Vec<_>| {
        let (scope, source_name, pauses) = (scope.clone(), source_name.to_owned(), pauses.into());
        Rc::new(ImportTarget { scope, space, source_name, pauses, is_untraced: false })
    };
    // A pipe can be read only once, so format detection is skipped.
    let shards = if path.is_file() || path.is_dir() { export::list_files(path) } else { Vec::new() };
    if !shards.is_empty() {
        return import_chat_exports(
            writer,
            &shards,
            &create_target(
                destination.or(Some(Space::Unfiled)),
                "export",
                HookMode::read_pauses(scope.get_vault())?,
            ),
        );
    }
    anyhow::ensure!(
        !path.is_dir(),
        "{} has no conversations.json, nor shards or zips of one",
        path.display()
    );
    import_json_lines(
        writer,
        path,
        &create_target(destination, "JSON lines", Vec::new()),
        scope.get_vault().get_current_time(),
    )
}

fn import_chat_exports(
    writer: &mut HistoryWriter<'_>,
    shards: &[PathBuf],
    target: &Rc<ImportTarget>,
) -> anyhow::Result<()> {
    // The conversation count is unknown until the end.
    let mut progress = StageProgress::new(writer.on_event, ImportStage::ChatExport, None);
    for shard in shards {
        let start_position = progress.completed;
        let result = export::read_chats(shard, |chat| {
            progress.advance_by(1);
            let chat = match chat {
                Ok(chat) => chat,
                Err(error) => {
                    writer.record_error(&error.into());
                    return Ok(());
                }
            };
            let (browser_host, source) = (chat.get_browser_host(), Some(chat.app.to_owned()));
            let entries = chat.turns.into_iter().flat_map(memcli::build_history_turns);
            let mut entries: Vec<_> =
                entries.map(|entry| NewTurn { source: source.clone(), ..entry }).collect();
            if !target.scope.get_history().mark_captured(browser_host, &mut entries)? {
                writer.report.recorded.deleted += entries.len();
                return Ok(());
            }
            entries.into_iter().try_for_each(|entry| writer.add_turn(target, entry))
        });
        match result {
            Ok(1..) if progress.completed == start_position => {
                let path = shard.display();
                writer.record_error(&anyhow::anyhow!(
                    "{path} is a list, but not of ChatGPT or Claude.ai conversations"
                ));
            }
            Ok(unparsed_count) => writer.report.unreadable += unparsed_count,
            Err(error) if error.is::<FileError>() => writer.record_error(&error),
            Err(error) => return Err(error),
        }
    }
    (writer.on_event)(ImportEvent::StageFinished);
    Ok(())
}

fn import_json_lines(
    writer: &mut HistoryWriter<'_>,
    path: &Path,
    target: &Rc<ImportTarget>,
    now: Timestamp,
) -> anyhow::Result<()> {
    let (input, size): (Box<dyn Read>, _) = if path == "-" {
        (Box::new(io::stdin()), None)
    } else {
        let file = File::open(path).with_context(|| format!("could not open {}", path.display()))?;
        let metadata = file.metadata()?;
        (Box::new(file), metadata.is_file().then_some(metadata.len()))
    };
    let progress = StageProgress::new(writer.on_event, ImportStage::HistoryLines, size);
    let input = BufReader::new(memcli::decode_text_stream(progress.wrap_reader(input)));
    for result in json_lines::read_objects(input, |fields| parse_turn(&fields, now)) {
        match result.with_context(|| format!("could not read {}", path.display()))? {
            (_, Ok(entry)) => writer.add_turn(target, entry)?,
            (line, Err(error)) => {
                writer.record_error(&error.context(format!("{}, line {line}", path.display())))
            }
        }
    }
    (writer.on_event)(ImportEvent::StageFinished);
    Ok(())
}

fn parse_turn(fields: &JsonFields, now: Timestamp) -> anyhow::Result<NewTurn> {
    let time = fields.get_non_blank_string("time")?.map(|time| memcli::parse_time(&time, now)).transpose();
    Ok(NewTurn {
        text: fields
            .parse_field("text")?
            .context("it has no \"text\"; for an agent's own transcript, pass --host")?,
        key: fields
            .get_non_blank_string("key")?
            .or(fields.get_non_blank_string("id")?)
            .context("it has no \"key\"")?,
        session: fields.get_non_blank_string("session")?.context("it has no \"session\"")?,
        speaker: fields.get_non_blank_string("speaker")?.unwrap_or_default(),
        time: time.context("in \"time\"")?,
        host: fields.get_non_blank_string("host")?,
        source: fields.get_non_blank_string("source")?,
        ..NewTurn::default()
    })
}
