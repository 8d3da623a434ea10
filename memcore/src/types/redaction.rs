//! Applies the current redaction rules to a stored memory.

use super::Memory;
use super::sanitize::sanitize_key;

impl Memory {
    /// Redacts every field. Unlike [`Memory::sanitize_fields`], it changes nothing else and cannot fail.
    pub(crate) fn into_redacted(mut self) -> Self {
        let text = memtext::redact_content(&self.text);
        if text != self.text {
            // The summary can quote part of a span without its tags.
            (self.summary, self.text) = (memtext::summarize_text(&text), text.into_owned());
        }
        let mut contents = vec![&mut self.summary, &mut self.block, &mut self.reason];
        let mut label_lists = vec![&mut self.tags];
        let mut file_lists = vec![&mut self.files];
        label_lists.extend(self.rule.as_mut().map(|rule| &mut rule.audience));
        if let Some(proposal) = self.pending_change.as_deref_mut() {
            let edit = &mut proposal.edit;
            contents.extend([&mut edit.text, &mut edit.summary, &mut edit.block, &mut proposal.reason]);
            label_lists.extend(edit.tags.iter_mut().chain(&mut edit.audience));
            file_lists.extend(&mut edit.files);
        }
        for content in contents.into_iter().flatten() {
            *content = memtext::redact_content(content).into_owned();
        }
        label_lists.into_iter().for_each(|labels| redact_list(labels, memtext::redact_content));
        file_lists.into_iter().for_each(|files| redact_list(files, memtext::redact_secrets));
        self.key = self.key.as_deref().map(sanitize_key);
        self.provenance.source =
            self.provenance.source.map(|source| memtext::redact_secrets(&source).into_owned());
        if let Some(anchor) = &mut self.code_snapshot {
            anchor.files.retain(|file, _| memtext::redact_secrets(file) == *file);
        }
        self
    }
}

/// A `<private>` span can extend over several items.
fn redact_list(items: &mut Vec<String>, redact: fn(&str) -> std::borrow::Cow<'_, str>) {
    let joined = items.join("\0");
    let public = memtext::remove_private_spans(&joined);
    if public != joined {
        *items = public.split('\0').map(String::from).collect();
    }
    items.iter_mut().for_each(|item| *item = redact(item).into_owned());
}
