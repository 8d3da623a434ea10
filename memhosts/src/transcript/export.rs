//! The data exports of ChatGPT and Claude.ai: a zip, a directory of zips or shards, or one
//! `conversations.json`.
//!
//! An export can be gigabytes of one JSON array, so it is read a conversation at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;
use zip::ZipArchive;

use super::decompression_limit::DecompressionLimit;
use super::line_parsers::{extract_text, get_string, parse_time};
use super::{TranscriptTurn, append_paragraph, trim_non_empty};
use crate::config::{ConfigErrorKind, FileError};
use crate::environment::expand_glob;
use crate::json::try_read_next_item;

/// One conversation of an export.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chat {
    /// `chatgpt` or `claude-ai`.
    pub app: &'static str,
    /// The branch that the user last viewed. Empty if they told the app not to remember the conversation.
    pub turns: Vec<TranscriptTurn>,
}

impl Chat {
    /// The host under which the browser extension captures the app's conversations.
    pub fn get_browser_host(&self) -> &'static str {
        if self.app == "chatgpt" { "chatgpt-web" } else { "claude-web" }
    }
}

/// Returns the files of the export at `path`, or an empty list if it is not an export.
pub fn list_files(path: &Path) -> Vec<PathBuf> {
    let candidates =
        if path.is_dir() { expand_glob(&path.join("conversations*")) } else { vec![path.to_owned()] };
    let is_export = |path: &PathBuf| {
        let start = File::open(path).ok().and_then(|file| read_array_start(&mut BufReader::new(file)).ok());
        is_zip(path) || start == Some(true)
    };
    candidates.into_iter().filter(is_export).collect()
}

/// Calls `visit` for each conversation in one of an export's [`list_files`]. Returns the number of other items.
///
/// An item that cannot be parsed is passed as an error, and the items after it are still read.
pub fn read_chats<E: From<FileError>>(
    path: &Path,
    mut visit: impl FnMut(Result<Chat, FileError>) -> Result<(), E>,
) -> Result<usize, E> {
    let to_file_error = |error: io::Error| ConfigErrorKind::Io(error).with_path(path);
    let file = BufReader::new(File::open(path).map_err(to_file_error)?);
    if !is_zip(path) {
        return visit_chats(file, path, &mut visit);
    }
    let mut archive = ZipArchive::new(file).map_err(|error| to_file_error(error.into()))?;
    let is_shard = |name: &String| {
        name.rsplit('/')
            .next()
            .is_some_and(|name| name.starts_with("conversations") && name.ends_with(".json"))
    };
    let mut shards: Vec<String> = archive.file_names().flatten().map(String::from).filter(is_shard).collect();
    if shards.is_empty() {
        return Err(to_file_error(io::Error::other("the archive has no conversations.json")).into());
    }
    shards.sort();
    let (mut skipped_count, mut limit) = (0, DecompressionLimit::for_file(path).map_err(to_file_error)?);
    for name in shards {
        let shard = archive.by_name(&name).map_err(|error| to_file_error(error.into()))?;
        // Check the declared size against the limit, then read no more than that size.
        let size = shard.size();
        limit.consume_bytes(size).map_err(to_file_error)?;
        skipped_count += visit_chats(BufReader::new(shard.take(size)), &path.join(&name), &mut visit)?;
    }
    Ok(skipped_count)
}

fn is_zip(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"PK\x03\x04"
}

/// Reads up to the first conversation, and returns whether `input` starts like an export.
fn read_array_start(input: &mut impl BufRead) -> io::Result<bool> {
    let mut start = Vec::new();
    input.by_ref().take(256).read_until(b'[', &mut start)?;
    start.retain(u8::is_ascii_graphic);
    Ok(start == b"[" || start == br#"{"conversations":["#)
}

fn visit_chats<E: From<FileError>>(
    mut input: impl BufRead,
    path: &Path,
    visit: &mut impl FnMut(Result<Chat, FileError>) -> Result<(), E>,
) -> Result<usize, E> {
    let to_file_error = |error: io::Error| ConfigErrorKind::Io(error).with_path(path);
    if !read_array_start(&mut input).map_err(to_file_error)? {
        return Err(to_file_error(io::Error::other("the file is not a list of conversations")).into());
    }
    let mut skipped_count = 0;
    for number in 1.. {
        let to_item_error =
            |error| to_file_error(io::Error::other(format!("conversation {number} cannot be read: {error}")));
        let Some(item) = try_read_next_item(&mut input).map_err(to_item_error)? else { break };
        match item.map(|item| parse_chatgpt(&item).or_else(|| parse_claude(&item))).transpose() {
            Some(chat) => visit(chat.map_err(to_item_error))?,
            None => skipped_count += 1,
        }
    }
    Ok(skipped_count)
}

fn parse_chatgpt(conversation: &Value) -> Option<Chat> {
    let nodes = conversation.get("mapping")?.as_object()?;
    let mut chat = ChatBuilder::new(
        "chatgpt",
        get_string(&conversation["conversation_id"]).or_else(|| get_string(&conversation["id"]))?,
    );
    if conversation["is_do_not_remember"] == true {
        return Some(chat.chat);
    }
    let get_time =
        |value: &Value| Timestamp::from_millisecond((value["create_time"].as_f64()? * 1000.0) as i64).ok();
    let node = |id: &Value| nodes.get(id.as_str()?);
    let last = node(&conversation["current_node"])
        .or_else(|| nodes.values().max_by_key(|node| get_time(&node["message"])));
    for node in collect_branch(last, nodes.len(), |child| node(&child["parent"])) {
        let message = &node["message"];
        let visible = matches!(message["content"]["content_type"].as_str(), Some("text" | "multimodal_text"))
            && message["recipient"].as_str().is_none_or(|recipient| recipient == "all")
            && message["metadata"]["is_visually_hidden_from_conversation"] != true;
        let text = strip_citations(&extract_text(&message["content"]["parts"]));
        match message["author"]["role"].as_str().filter(|_| visible) {
            Some("user") => {
                chat.add_prompt(&node["id"], get_time(message).or_else(|| get_time(conversation)), &text)
            }
            Some("assistant") => chat.add_answer(&text),
            _ => {}
        }
    }
    Some(chat.chat)
}

fn parse_claude(conversation: &Value) -> Option<Chat> {
    let messages = conversation.get("chat_messages")?.as_array()?;
    let mut chat = ChatBuilder::new("claude-ai", get_string(&conversation["uuid"])?);
    let by_id: HashMap<_, _> =
        messages.iter().filter_map(|message| Some((message["uuid"].as_str()?, message))).collect();
    let parent = |child: &Value| by_id.get(child["parent_message_uuid"].as_str()?).copied();
    let visible_branch = match messages.last().and_then(parent) {
        Some(_) => collect_branch(messages.last(), messages.len(), parent),
        None => messages.iter().collect(),
    };
    for message in visible_branch {
        let text = trim_non_empty(&extract_text(&message["content"]))
            .unwrap_or_else(|| extract_text(&message["text"]));
        match message["sender"].as_str() {
            Some("human") => chat.add_prompt(&message["uuid"], parse_time(&message["created_at"]), &text),
            Some("assistant") => chat.add_answer(&text),
            _ => {}
        }
    }
    Some(chat.chat)
}

/// Returns the messages from the root to `last`. Other branches are abandoned edits and regenerations.
fn collect_branch<'a>(
    last: Option<&'a Value>,
    max_length: usize,
    parent: impl Fn(&Value) -> Option<&'a Value>,
) -> Vec<&'a Value> {
    // No branch is longer than the conversation, unless its parents form a cycle.
    let mut branch: Vec<_> = std::iter::successors(last, |child| parent(child)).take(max_length).collect();
    branch.reverse();
    branch
}

/// ChatGPT marks its sources as `【3†source】`, or between two private-use characters.
fn strip_citations(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(['\u{e200}', '【']) {
        let (before, from) = rest.split_at(start);
        let Some(citation) = from.split_inclusive(['\u{e201}', '】']).next() else { break };
        kept.push_str(before);
        if !(citation.ends_with('\u{e201}') || (citation.ends_with('】') && citation.contains('†'))) {
            kept.push_str(citation);
        }
        rest = &from[citation.len()..];
    }
    kept + rest
}

struct ChatBuilder {
    session: String,
    chat: Chat,
}

impl ChatBuilder {
    fn new(app: &'static str, session: String) -> Self {
        Self { session, chat: Chat { app, turns: Vec::new() } }
    }

    fn add_prompt(&mut self, id: &Value, time: Option<Timestamp>, text: &str) {
        let (session, number) = (self.session.clone(), self.chat.turns.len() as u32 + 1);
        self.chat.turns.push(TranscriptTurn {
            session,
            id: get_string(id),
            number,
            time,
            prompt: trim_non_empty(text),
            ..TranscriptTurn::default()
        });
    }

    fn add_answer(&mut self, text: &str) {
        if self.chat.turns.is_empty() {
            self.add_prompt(&Value::Null, None, "");
        }
        if let Some(turn) = self.chat.turns.last_mut() {
            append_paragraph(&mut turn.answer, trim_non_empty(text));
        }
    }
}
