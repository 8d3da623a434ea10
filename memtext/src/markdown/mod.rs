//! Splits a Markdown file into self-contained notes.

mod front_matter;
mod generated;
mod heading_stack;

use std::ops::{Range, RangeInclusive};
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub use self::front_matter::FrontMatter;
use self::heading_stack::HeadingStack;
use crate::line_endings::normalize_line_endings;
use crate::phrase_match::contains_word;
use crate::private::has_public_content;
use crate::{Kind, blank_private_spans, classify_kind, strip_generated_text};

const EXTENSIONS: &str = "md mdc mdx markdown rules cursorrules windsurfrules clinerules";
/// A longer list or paragraph is split, because it would take too much of a packet.
const MAX_UNSPLIT_BYTES: usize = 600;
/// Numbered steps depend on each other, so their list has a higher limit.
const MAX_UNSPLIT_NUMBERED_LIST_BYTES: usize = 2000;
/// Prefixes of a paragraph that explains the previous one.
const EXPLANATION_PREFIXES: [&str; 5] = ["why:", "how to apply:", "reason:", "rationale:", "example:"];

/// A parsed Markdown file.
#[derive(Clone, Debug, Default)]
pub struct Markdown {
    /// The front matter fields.
    pub front_matter: FrontMatter,
    /// The notes, in file order.
    pub notes: Vec<Note>,
    /// The line ranges of tool-generated sections, which produce no notes.
    pub generated: Vec<RangeInclusive<usize>>,
    /// The paths referenced as `@path` outside code.
    pub includes: Vec<String>,
}

/// A paragraph or a list item, with the code and the reasons that belong to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The one-based number of its first line.
    pub line: usize,
    /// The content, prefixed with the enclosing headings.
    pub text: String,
    /// The kind that the headings indicate, or else the classification of the content.
    pub kind: Kind,
}

impl Markdown {
    /// Parses the `text` of a Markdown file.
    ///
    /// ```
    /// let file = memtext::Markdown::parse("## Rejected approaches\n- Redis for sessions\n");
    /// assert_eq!(file.notes[0].text, "Rejected approaches: Redis for sessions");
    /// assert_eq!(file.notes[0].kind, memtext::Kind::Rejected);
    /// ```
    pub fn parse(text: &str) -> Self {
        let text = normalize_line_endings(text);
        let text = blank_private_spans(&text);
        let mut lines: Vec<&str> = text.lines().map(str::trim_end).collect();
        // Removed content is replaced with blank lines, which preserves line numbers.
        let front_matter = FrontMatter::extract_from_lines(&mut lines);
        let generated = generated::blank_generated_sections(&mut lines);
        let body = lines.join("\n");
        let body = strip_generated_text(&body);
        let mut splitter = Splitter { body: &body, ..Splitter::default() };
        splitter.split_body();
        let line_starts: Vec<usize> = body.match_indices('\n').map(|(offset, _)| offset).collect();
        let fragments =
            splitter.fragments.into_iter().filter(|fragment| !is_only_includes(&fragment.content));
        let notes = fragments.map(|Fragment { start, context, kind, content }| Note {
            line: line_starts.partition_point(|offset| *offset < start) + 1,
            kind: kind.unwrap_or_else(|| classify_kind(&content)),
            text: if context.is_empty() { content } else { format!("{context}: {content}") },
        });
        Self { front_matter, notes: notes.collect(), generated, includes: splitter.includes }
    }
}

/// Whether `path` has a Markdown extension, including rules files such as `.cursorrules`.
pub fn is_markdown(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.rsplit_once('.').is_some_and(|(_, extension)| contains_word(EXTENSIONS, extension))
}

/// Returns the byte range of each fenced code block in `text`, except an unclosed last one.
pub fn find_closed_code_blocks(text: &str) -> Vec<Range<usize>> {
    let continued = format!("{text}\n\n.");
    let blocks = Parser::new(&continued).into_offset_iter().filter_map(|(event, span)| {
        matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))).then_some(span)
    });
    blocks.filter(|span| span.end < continued.len()).collect()
}

/// The content of each inline code span and fenced code block, without delimiters and padding.
pub(crate) fn find_code_ranges(text: &str) -> Vec<Range<usize>> {
    let is_delimiter = |character: char| character.is_whitespace() || "`~".contains(character);
    let ranges = Parser::new(text).into_offset_iter().filter_map(|(event, range)| {
        let is_code = match event {
            // Backticks on different lines are more often unrelated than a pair.
            Event::Code(_) => !text[range.clone()].contains('\n'),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => true,
            _ => false,
        };
        let content = is_code.then(|| text[range.clone()].trim_start_matches(is_delimiter))?;
        let start = range.end - content.len();
        Some(start..start + content.trim_end_matches(is_delimiter).len())
    });
    ranges.collect()
}

/// Returns `html` without its leading comments.
fn skip_leading_comments(mut html: &str) -> &str {
    while html.trim_start().starts_with("<!--") {
        html = html.split_once("-->").map_or("", |(_, rest)| rest);
    }
    html
}

fn is_only_includes(content: &str) -> bool {
    content.split_whitespace().all(|word| word.starts_with('@'))
}

struct Fragment {
    start: usize,
    context: String,
    kind: Option<Kind>,
    content: String,
}

#[derive(Default)]
struct Splitter<'t> {
    body: &'t str,
    headings: HeadingStack,
    /// The heading path and kind of the current section, copied to each fragment.
    section: (String, Option<Kind>),
    fragments: Vec<Fragment>,
    /// The index in `fragments` at which the current section starts.
    section_start_index: usize,
    includes: Vec<String>,
}

impl<'t> Splitter<'t> {
    fn split_body(&mut self) {
        let (mut depth, mut in_code) = (0, false);
        let mut items = Vec::new();
        for (event, span) in Parser::new_ext(self.body, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(tag) => {
                    in_code = matches!(tag, Tag::CodeBlock(_));
                    items.extend((depth == 1 && tag == Tag::Item).then_some(span));
                    depth += 1;
                }
                Event::End(tag) => {
                    (depth, in_code) = (depth - 1, false);
                    if depth == 0 {
                        self.handle_block(tag, span, &std::mem::take(&mut items));
                    }
                }
                Event::Text(text) if !in_code => {
                    let paths = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
                    self.includes.extend(paths.map(|path| path.trim_end_matches(['.', ',', ')']).to_owned()));
                }
                _ => {}
            }
        }
    }

    fn handle_block(&mut self, tag: TagEnd, span: Range<usize>, items: &[Range<usize>]) {
        let source = &self.body[span.clone()];
        match tag {
            // A heading is prepended to every note under it, so a long heading is treated as a note instead.
            TagEnd::Heading(level) if source.len() <= MAX_UNSPLIT_BYTES => {
                self.headings.push_heading(level, source);
                self.section = (self.headings.format_path(), self.headings.find_kind());
                self.section_start_index = self.fragments.len();
            }
            TagEnd::List(numbered) => self.handle_list(span, numbered, items),
            TagEnd::CodeBlock | TagEnd::Table => self.append_to_last_fragment(span.start, source),
            TagEnd::HtmlBlock => {
                let content = skip_leading_comments(source);
                self.handle_paragraph(span.end - content.len(), content);
            }
            _ if is_explanation(source) => self.append_to_last_fragment(span.start, source),
            _ => self.handle_paragraph(span.start, source),
        }
    }

    /// Free-form rules files put one rule on each line, with no blank lines between them.
    fn handle_paragraph(&mut self, mut start: usize, source: &str) {
        let is_rule = |line: &str| line.ends_with(['.', '!', ':', '。']) && !is_explanation(line);
        if source.len() <= MAX_UNSPLIT_BYTES || !source.lines().all(is_rule) {
            return self.add_fragment(start, source);
        }
        for line in source.split_inclusive('\n') {
            self.add_fragment(start, line);
            start += line.len();
        }
    }

    fn handle_list(&mut self, span: Range<usize>, numbered: bool, items: &[Range<usize>]) {
        let source = &self.body[span.clone()];
        let is_introduced =
            self.get_last_fragment().is_some_and(|last| last.content.trim_end_matches('*').ends_with(':'));
        let fits = source.len() <= if numbered { MAX_UNSPLIT_NUMBERED_LIST_BYTES } else { MAX_UNSPLIT_BYTES };
        if fits && is_introduced {
            return self.append_to_last_fragment(span.start, source);
        }
        if fits && numbered && items.len() > 1 {
            return self.add_fragment(span.start, source);
        }
        let introduction = self
            .fragments
            .pop_if(|last| is_introduced && last.content.len() <= MAX_UNSPLIT_BYTES)
            .map_or_default(|fragment| fragment.content);
        for item in items {
            let with_bullet = self.body[item.clone()].trim_start();
            if let Some((_, content)) = with_bullet.split_once(char::is_whitespace) {
                self.add_fragment(item.start, &format!("{introduction} {}", content.trim_start()));
            }
        }
    }

    /// Returns the last fragment of the current section.
    fn get_last_fragment(&mut self) -> Option<&mut Fragment> {
        self.fragments[self.section_start_index..].last_mut()
    }

    fn append_to_last_fragment(&mut self, start: usize, content: &str) {
        match self.get_last_fragment() {
            Some(last) => last.content.extend(["\n", content.trim_end()]),
            None => self.add_fragment(start, content),
        }
    }

    fn add_fragment(&mut self, start: usize, content: &str) {
        if has_public_content(content) {
            let (context, kind) = self.section.clone();
            self.fragments.push(Fragment { start, context, kind, content: content.trim().to_owned() });
        }
    }
}

fn is_explanation(paragraph: &str) -> bool {
    let prefix =
        paragraph.chars().filter(|character| !matches!(character, '*' | '_')).take(16).collect::<String>();
    EXPLANATION_PREFIXES.iter().any(|word| prefix.to_lowercase().starts_with(word))
}
