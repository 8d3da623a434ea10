//! Tracks open tabs. A missing heartbeat does not imply closure, since browsers freeze background tabs.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Long enough for a reloading tab to reconnect.
const RELOAD_GRACE_PERIOD: Duration = Duration::from_secs(5);

/// Maps each tab id to its close time, or `None` while it is open.
#[derive(Default)]
pub struct TabTracker(Mutex<HashMap<String, Option<Instant>>>);

impl TabTracker {
    pub fn record_heartbeat(&self, tab_id: String, is_closing: bool) {
        // A reloaded tab gets a new id, so a late heartbeat must not reopen a closed one.
        let mut tabs = self.lock();
        let close_time = tabs.entry(tab_id).or_default();
        *close_time = close_time.or(is_closing.then(Instant::now));
    }

    pub fn has_no_connections(&self) -> bool {
        self.lock().is_empty()
    }

    pub fn are_all_closed(&self) -> bool {
        self.lock()
            .values()
            .all(|close_time| close_time.is_some_and(|time| time.elapsed() > RELOAD_GRACE_PERIOD))
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Option<Instant>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
