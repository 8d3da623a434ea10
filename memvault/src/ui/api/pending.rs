//! Operations stored between two requests, such as a plan that awaits the user's confirmation.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::PoisonError;
use std::sync::atomic::{AtomicU64, Ordering};

use memcli::UsageError;

const MAX_PENDING_OPERATIONS: usize = 100;

pub struct PendingOperations<T> {
    last_id: AtomicU64,
    items: Mutex<BTreeMap<u64, T>>,
}

impl<T> Default for PendingOperations<T> {
    fn default() -> Self {
        Self { last_id: AtomicU64::new(0), items: Mutex::default() }
    }
}

impl<T> PendingOperations<T> {
    /// Stores `item` and returns its id. Evicts the oldest item beyond `MAX_PENDING_OPERATIONS`.
    pub fn insert_operation(&self, item: T) -> u64 {
        let operation_id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let mut items = self.items.lock().unwrap_or_else(PoisonError::into_inner);
        items.insert(operation_id, item);
        if items.len() > MAX_PENDING_OPERATIONS {
            items.pop_first();
        }
        operation_id
    }

    pub fn take_operation(&self, operation_id: u64) -> Result<T, UsageError> {
        let item = self.items.lock().unwrap_or_else(PoisonError::into_inner).remove(&operation_id);
        item.ok_or_else(|| UsageError("that has been done already, or was offered too long ago".into()))
    }
}
