//! Selects the contents of each section of a packet.

use jiff::Timestamp;
use redb::ReadTransaction;

use super::buffer::BoundedTextBuffer;
use super::corrections::{self, Correction};
use super::told::Told;
use super::{Briefing, MemoryVersionRef, Packet, line};
use crate::access::ResolvedScope;
use crate::drift::DriftDetector;
use crate::history::LastSession;
use crate::search::Hit;
use crate::types::{Id, Memory, Result};

/// Longer texts are replaced by their summaries.
const MAX_FULL_TEXT_BYTES: usize = 300;

const RULES_HEADING: &str = "Rules from the user, to follow in this session:";
const CORRECTIONS_HEADING: &str = "Changed since you were told:";
const RELEVANT_HEADING: &str = "May be relevant:";
const RECENT_HEADING: &str = "Most recent (memory_search finds the rest):";
const LAST_SESSION_HEADING: &str =
    "The last session in this folder (to continue its work, give history_read this id):";

pub(super) struct PacketBuilder<'a> {
    txn: &'a ReadTransaction,
    resolved_scope: &'a ResolvedScope<'a>,
    drift_detector: DriftDetector<'a>,
    briefing: &'a Briefing,
    delivery_state: &'a Told,
    now: Timestamp,
    buffer: BoundedTextBuffer,
    packet: Packet,
}

impl<'a> PacketBuilder<'a> {
    pub(super) fn new(
        txn: &'a ReadTransaction,
        resolved_scope: &'a ResolvedScope<'a>,
        briefing: &'a Briefing,
        delivery_state: &'a Told,
        now: Timestamp,
    ) -> Self {
        let project = resolved_scope.get_project_name().map_or_default(|name| format!(" (project {name})"));
        let header = format!("From the user's memory vault{project}. memory_read gives an id's full text.");
        let packet = Packet { project: resolved_scope.get_project_id(), ..Packet::default() };
        // Text for a file in the repository must not depend on the checked-out commit.
        let drift_detector = DriftDetector::new(
            resolved_scope.launch.workspace.as_ref().filter(|_| !briefing.filter.shareable),
        );
        Self {
            txn,
            resolved_scope,
            drift_detector,
            briefing,
            delivery_state,
            now,
            buffer: BoundedTextBuffer::new(header, briefing.max_bytes),
            packet,
        }
    }

    pub(super) fn finish(self) -> Packet {
        let (text, checksum) = self.buffer.finish().unzip();
        Packet { text: text.unwrap_or_default(), checksum, ..self.packet }
    }

    /// Adds the rules that the reader lacks, in priority order, and defers those that exceed the budget.
    pub(super) fn add_rules(&mut self) -> Result<()> {
        let mut rules = self.resolved_scope.list_rules(self.txn)?;
        rules.retain(|rule| self.is_for_reader(rule) && self.briefing.filter.allows_space(rule));
        let fifth = self.briefing.max_bytes / 5;
        let (mut used_bytes, mut omitted_ids) = (0, Vec::new());
        for mut rule in rules {
            if corrections::is_rule_delivered(self.txn, self.delivery_state, &rule)? {
                continue;
            }
            self.drift_detector.annotate_drift(self.txn, &mut rule)?;
            let line = line::format_rule_line(&rule);
            // The first rule may exceed the budget, or a long rule would be deferred for ever.
            let is_first = used_bytes == 0;
            let is_oversized = line.len() >= fifth * 4;
            let is_next = self.packet.deferred_rules.is_empty() && used_bytes + line.len() < fifth * 3;
            if !is_oversized && (is_first || is_next) && self.add_memory(RULES_HEADING, &line, &rule) {
                used_bytes += line.len() + 1;
                continue;
            }
            omitted_ids.push(rule.id);
            if !is_oversized && !is_first {
                self.packet.deferred_rules.push(rule.id);
            }
        }
        if !omitted_ids.is_empty() && !self.delivery_state.matches_omitted_rules(&omitted_ids) {
            self.buffer.add_line(RULES_HEADING, &line::format_omitted_rules(&omitted_ids));
            self.packet.omitted_rules = omitted_ids;
        }
        Ok(())
    }

    pub(super) fn add_corrections(&mut self) -> Result<()> {
        for delivered in corrections::find_candidates(
            self.txn,
            self.resolved_scope,
            self.delivery_state,
            &mut self.packet,
        )? {
            let Some((correction, current_version)) =
                corrections::find_correction(self.txn, self.resolved_scope, delivered, |memory| {
                    self.is_for_reader(memory)
                })?
            else {
                continue;
            };
            let id = delivered.id;
            let was_added = match correction {
                Correction::Withdrawn => self
                    .buffer
                    .add_line(CORRECTIONS_HEADING, &format!("- [{id}] is withdrawn. Do not rely on it.")),
                Correction::RuleRemoved => {
                    self.buffer.add_line(CORRECTIONS_HEADING, &format!("- [{id}] is no longer a rule."))
                }
                Correction::Updated(new)
                    if self.contains_memory(new.id)
                        || self.delivery_state.contains_version(MemoryVersionRef::from_memory(&new)) =>
                {
                    let description = if new.id == id {
                        "now reads as above".into()
                    } else {
                        format!("is replaced by [{}]", new.id)
                    };
                    self.buffer.add_line(CORRECTIONS_HEADING, &format!("- [{id}] {description}."))
                }
                Correction::Updated(mut new) => {
                    self.drift_detector.annotate_drift(self.txn, &mut new)?;
                    let line = new.format_line(self.now, self.get_max_text_bytes(new.id));
                    self.add_memory(
                        CORRECTIONS_HEADING,
                        &format!("- [{id}] is out of date. It is now{}", &line[1..]),
                        &new,
                    )
                }
            };
            self.packet.has_deferred_changes |= !was_added;
            if was_added && !self.packet.delivered.contains(&current_version) {
                self.packet.delivered.push(current_version);
            }
        }
        Ok(())
    }

    pub(super) fn add_relevant_hits(&mut self, hits: Vec<Hit>, slot_count: usize) -> Result<()> {
        self.add_hits(RELEVANT_HEADING, hits, slot_count)
    }

    pub(super) fn add_recent_hits(&mut self, mut hits: Vec<Hit>) -> Result<()> {
        hits.retain(|hit| hit.memory.rule.is_none());
        self.add_hits(RECENT_HEADING, hits, self.briefing.recent)
    }

    pub(super) fn add_last_session(&mut self, LastSession { turn, host, time, .. }: &LastSession) {
        let line = format!(
            "- [{turn}] {}, {}",
            memtext::escape_line(host),
            crate::types::format_age(*time, self.now)
        );
        self.buffer.add_line(LAST_SESSION_HEADING, &line);
    }

    /// Adds up to `slot_count` of `hits`. Delivered hits use a slot, so a repeated prompt adds no worse ones.
    fn add_hits(&mut self, heading: &str, mut hits: Vec<Hit>, slot_count: usize) -> Result<()> {
        // An unapproved rule must not reach a session through recall.
        hits.retain(|hit| self.is_for_reader(&hit.memory) && !hit.memory.is_unapproved_rule());
        let mut index = 0;
        while index < hits.len() {
            // A text that is newer than the link is not the one that was paraphrased.
            let Memory { id, time, .. } = hits[index].memory;
            match hits.iter().position(|hit| hit.memory.restates.contains(&id) && hit.memory.time >= time) {
                // The newer paraphrase replaces both, at the better of the two ranks.
                Some(newer) if newer > index => hits[index] = hits.remove(newer),
                Some(_) => drop(hits.remove(index)),
                None => index += 1,
            }
        }
        for hit in hits.iter_mut().take(slot_count) {
            if !self.delivery_state.contains_memory(hit.memory.id) && !self.contains_memory(hit.memory.id) {
                self.drift_detector.annotate_drift(self.txn, &mut hit.memory)?;
                self.add_memory(
                    heading,
                    &hit.format_line(self.now, self.get_max_text_bytes(hit.memory.id)),
                    &hit.memory,
                );
            }
        }
        Ok(())
    }

    /// A deferred rule that is recalled counts as delivered, so it is never summarised.
    fn get_max_text_bytes(&self, id: Id) -> usize {
        if self.packet.deferred_rules.contains(&id) { usize::MAX } else { MAX_FULL_TEXT_BYTES }
    }

    fn is_for_reader(&self, memory: &Memory) -> bool {
        memory.is_for_agent(self.resolved_scope.launch.host.as_deref(), self.briefing.subagent)
    }

    fn contains_memory(&self, id: Id) -> bool {
        self.packet.memories.iter().any(|memory| memory.id == id)
    }

    fn add_memory(&mut self, heading: &str, line: &str, memory: &Memory) -> bool {
        let fits = self.buffer.add_line(heading, line);
        if fits {
            self.packet.delivered.push(MemoryVersionRef::from_memory(memory));
            self.packet.memories.push(memory.clone());
        }
        fits
    }
}
