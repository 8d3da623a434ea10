//! Imports memories from a file, a directory or a stream.
//!
//! JSON lines are streamed. Every other format is parsed into a [`ParsedImport`] first, because its items refer to
//! each other. All items go through one [`ImportWriter`].

use std::cell::RefCell;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use memcore::Scope;

use crate::progress::{EventSink, ImportEvent, ImportStage, StageProgress};
use crate::source::Format;
use crate::writer::ImportWriter;
use crate::{ImportMode, ImportReport, ParsedImport, json_lines, walk};

/// An opened input for [`import_memories`].
pub struct MemorySource<'a>(Input<'a>);

enum Input<'a> {
    Parsed(Box<ParsedImport>),
    JsonLines { name: String, reader: Box<dyn Read + 'a>, byte_count: Option<u64> },
}

impl<'a> MemorySource<'a> {
    /// Opens the file or directory `path` and detects its format. Files are named relative to the workspace of
    /// `scope`. Fails if `path` cannot be opened or has an unsupported format.
    pub fn open(scope: &Scope, path: &Path) -> anyhow::Result<Self> {
        let open_error_message = || format!("could not open {}", path.display());
        let metadata = path.metadata().with_context(open_error_message)?;
        // A pipe cannot be rewound after format detection.
        let format = metadata
            .is_file()
            .then(|| Format::detect_from_path(path))
            .transpose()
            .with_context(open_error_message)?
            .flatten();
        ensure!(
            format != Some(Format::Unsupported),
            "{} is in no format that is read here; JSON lines have one whole object on each line, \
         and a chat export goes to `memvault history import`",
            path.display()
        );
        if metadata.is_dir() || format.is_some() {
            return Ok(Self(Input::Parsed(Box::new(walk::parse_sources(scope, path)?))));
        }
        Ok(Self(Input::JsonLines {
            name: path.display().to_string(),
            reader: Box::new(File::open(path).with_context(open_error_message)?),
            byte_count: metadata.is_file().then_some(metadata.len()),
        }))
    }

    /// Creates a source that streams JSON lines from `reader`. Error messages call it `name`.
    pub fn from_json_lines(name: &str, reader: impl Read + 'a) -> Self {
        Self(Input::JsonLines { name: name.to_owned(), reader: Box::new(reader), byte_count: None })
    }
}

/// Imports `source`. Items that specify no space go to the default space of `scope`.
///
/// `scope` must be the user's, from [`memcore::Launch::for_user`]: an agent may not import memories.
///
/// # Errors
///
/// Fails if the import cannot start. A later error is returned in [`ImportReport::failure`], so that the report
/// still counts the stored items.
pub fn import_memories(
    scope: &Scope,
    source: MemorySource<'_>,
    mode: ImportMode,
    on_event: impl FnMut(ImportEvent<'_>),
) -> anyhow::Result<ImportReport> {
    let on_event = RefCell::new(on_event);
    let on_event: EventSink<'_> = &|event| on_event.borrow_mut()(event);
    let writer = ImportWriter::new(scope.clone(), mode == ImportMode::DryRun, on_event)?;
    Ok(writer.run(|writer| match source.0 {
        Input::Parsed(parsed) => writer.push_parsed(*parsed),
        Input::JsonLines { name, reader, byte_count } => {
            let reader =
                StageProgress::new(on_event, ImportStage::MemoryLines, byte_count).wrap_reader(reader);
            let input = BufReader::new(memcli::decode_text_stream(reader));
            for result in json_lines::read_items(input, scope.get_vault().get_current_time()) {
                let (line, item) = result.with_context(|| format!("could not read {name}"))?;
                let location = format!("{name}, line {line}");
                match item {
                    Ok(item) => writer.push_item(location, item)?,
                    Err(error) => writer.record_error(&error.context(location)),
                }
            }
            on_event(ImportEvent::StageFinished);
            Ok(())
        }
    }))
}
