//! Tracks the headings that enclose a note. "Global state" under "Forbidden" needs its heading as context.

use pulldown_cmark::HeadingLevel;

use crate::Kind;
use crate::phrase_match::{NormalizedText, PhraseSet};

const HEADING_PHRASES: [(Kind, PhraseSet); 6] = [
    (
        Kind::Rejected,
        PhraseSet("rejected|dead end*|abandoned|ruled out|didnt work|did not work|failed approach*"),
    ),
    (Kind::Question, PhraseSet("open question*|undecided")),
    (Kind::Gotcha, PhraseSet("gotcha*|pitfall*|caveat*|known issue*|troubleshooting")),
    (Kind::Constraint, PhraseSet("constraint*|forbidden|^ never|^ dont*|^ do not|^ avoid")),
    (Kind::Decision, PhraseSet("decision*")),
    (Kind::Preference, PhraseSet("preference*")),
];

#[derive(Default)]
pub(super) struct HeadingStack(Vec<(HeadingLevel, String)>);

impl HeadingStack {
    pub(super) fn push_heading(&mut self, level: HeadingLevel, source: &str) {
        let title = source.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
        let title = title.trim_end_matches(" #").trim_matches(['*', ':', ' ']);
        self.0.retain(|(parent_level, _)| *parent_level < level);
        // Many files have their own name as their title.
        if !title.is_empty() && !title.to_lowercase().ends_with(".md") {
            self.0.push((level, title.to_owned()));
        }
    }

    /// Joins the headings with ` > `. Omits the H1 title unless it is the only heading or indicates a kind.
    pub(super) fn format_path(&self) -> String {
        let is_relevant = |(level, title): &&(HeadingLevel, String)| {
            *level != HeadingLevel::H1 || self.0.len() == 1 || classify_heading(title).is_some()
        };
        self.0.iter().filter(is_relevant).map(|(_, title)| title.as_str()).collect::<Vec<_>>().join(" > ")
    }

    /// Returns the kind of the innermost heading that indicates one.
    pub(super) fn find_kind(&self) -> Option<Kind> {
        self.0.iter().rev().find_map(|(_, title)| classify_heading(title))
    }
}

fn classify_heading(heading: &str) -> Option<Kind> {
    let normalized = NormalizedText::new(heading);
    HEADING_PHRASES.iter().find(|(_, phrases)| normalized.matches_any(phrases)).map(|(kind, _)| *kind)
}
