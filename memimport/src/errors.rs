//! Collects the non-fatal errors of an import.

use serde::Serialize;

use crate::progress::{EventSink, ImportEvent};

const MAX_REPORTED_ERRORS: usize = 20;

/// The errors of the items that could not be imported.
#[derive(Default, Serialize)]
pub struct ImportErrors {
    /// The number of such items.
    pub failed: usize,
    /// The redacted messages of the first 20.
    pub problems: Vec<String>,
}

impl ImportErrors {
    /// Counts `error`, and reports and stores it if it is among the first `MAX_REPORTED_ERRORS`.
    pub(crate) fn record_error(&mut self, error: &anyhow::Error, on_event: EventSink<'_>) {
        self.failed += 1;
        if self.problems.len() < MAX_REPORTED_ERRORS {
            self.problems.push(memcli::format_error(error));
            on_event(ImportEvent::ItemFailed(error));
        }
    }
}
