//! Classifies the relation of two memories from their texts, kinds, files, tags and keys.

use std::path::Path;

use memtext::{Difference, Evidence, Kind, Relation, Statement, normalize_text};

use crate::types::Memory;

/// A memory, prepared for comparison with others.
pub(crate) struct Comparator<'a> {
    pub memory: &'a Memory,
    pub statement: Statement,
    normalized_text: String,
}

impl<'a> Comparator<'a> {
    pub(crate) fn new(memory: &'a Memory) -> Self {
        Self {
            memory,
            statement: Statement::new(&memory.text),
            normalized_text: normalize_text(&memory.text),
        }
    }

    /// Returns the memory's relation to `other`. `cosine` is their vectors' similarity, if both have one.
    pub(crate) fn compare(&self, other: &Memory, cosine: Option<f32>) -> Relation {
        let memory = self.memory;
        let has_shared_file =
            memory.files.iter().any(|file| other.files.iter().any(|other_file| are_nested(file, other_file)));
        let relation = if normalize_text(&other.text) == self.normalized_text {
            Relation::Restates
        } else {
            self.statement.compare_with(&Statement::new(&other.text), Evidence { cosine, has_shared_file })
        };
        let has_other_subject = (!has_shared_file && !memory.files.is_empty() && !other.files.is_empty())
            || memory.block.as_ref().zip(other.block.as_ref()).is_some_and(|(own, other)| own != other)
            || have_disjoint_audiences(memory, other)
            || memtext::name_different_environments(list_labels(memory), list_labels(other));
        let are_both_asserted = is_asserted(memory.kind) && is_asserted(other.kind);
        match relation {
            Relation::Unrelated => Relation::Unrelated,
            _ if has_other_subject => Relation::Related,
            Relation::Restates if are_both_asserted || memory.kind == other.kind => relation,
            _ if !are_both_asserted || memory.is_kept_with(other) => Relation::Related,
            _ => relation,
        }
    }

    /// Returns the kind of difference if the memory conflicts with `other`.
    pub(crate) fn find_difference(&self, other: &Memory, cosine: Option<f32>) -> Option<Difference> {
        self.compare(other, cosine).get_difference()
    }
}

/// Returns whether the tags, files, block and key of `correction` indicate the same subject as `older`.
pub(crate) fn has_same_subject_labels(correction: &Memory, older: &Memory) -> bool {
    // Tags of this prefix say which session log a memory is in, and not what it is about.
    let mut subject_tags = correction.tags.iter().filter(|tag| tag.split(':').next() != Some("ccl"));
    subject_tags.all(|tag| older.tags.contains(tag))
        && correction.files.iter().all(|file| older.files.contains(file))
        && (correction.files.is_empty() || correction.files.len() == older.files.len())
        && (correction.block.is_none() || correction.block == older.block)
        && correction.rule.as_ref().is_none_or(|rule| rule.audience.is_empty())
        && !(correction.has_named_key() && older.has_named_key())
}

/// Returns false for rejected approaches and questions, which do not assert their text.
pub(crate) fn is_asserted(kind: Kind) -> bool {
    !matches!(kind, Kind::Rejected | Kind::Question)
}

/// Whether both memories are rules, and no agent gets both.
fn have_disjoint_audiences(first: &Memory, second: &Memory) -> bool {
    first.rule.as_ref().zip(second.rule.as_ref()).is_some_and(|(first, second)| {
        let names = first.audience.iter().chain(&second.audience);
        let mut hosts = names.map(|name| Some(name.as_str())).chain([None]);
        !hosts.any(|host| {
            [false, true].into_iter().any(|subagent| {
                first.matches_audience(host, subagent) && second.matches_audience(host, subagent)
            })
        })
    })
}

fn are_nested(first_path: &str, second_path: &str) -> bool {
    let contains = |outer: &str, inner: &str| outer == "." || Path::new(inner).starts_with(outer);
    contains(first_path, second_path) || contains(second_path, first_path)
}

fn list_labels(memory: &Memory) -> impl Iterator<Item = &str> {
    memory.tags.iter().chain(&memory.key).map(String::as_str)
}
