//! Background maintenance on detached threads: model download, embedding and indexing.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use memcore::Vault;

use crate::DirectoryOptions;

/// The delay before maintenance starts, so that it does not slow each call of a burst.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(500);
/// The idle time after which all file handles are closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3);
const FETCH_INTERVAL: Duration = Duration::from_secs(600);

/// Runs vault maintenance for a long-running program.
pub struct MaintenanceWorker(SyncSender<()>);

impl MaintenanceWorker {
    /// Starts the worker thread, which first processes any pending work.
    pub fn start(vault: Vault, directories: DirectoryOptions) -> Self {
        let (sender, receiver) = sync_channel(1);
        let worker = Self(sender.clone());
        thread::spawn(move || run_maintenance_loop(&vault, &directories, &sender, &receiver));
        worker
    }

    /// Notifies the worker that the vault was used.
    pub fn notify_activity(&self) {
        let _ = self.0.try_send(());
    }
}

fn run_maintenance_loop(
    vault: &Vault,
    directories: &DirectoryOptions,
    sender: &SyncSender<()>,
    receiver: &Receiver<()>,
) {
    let mut last_fetch: Option<Instant> = None;
    loop {
        if last_fetch.is_none_or(|last| last.elapsed() > FETCH_INTERVAL)
            && crate::model::is_download_allowed()
        {
            last_fetch = Some(Instant::now());
            let (vault, directories, sender) = (vault.clone(), directories.clone(), sender.clone());
            thread::spawn(move || {
                crate::fetch_model_if_missing(&vault, &directories).map(|()| sender.try_send(()))
            });
        }
        thread::sleep(DEBOUNCE_DELAY);
        let _ = receiver.try_recv();
        // Errors are ignored here: the next foreground call reports them.
        while vault.tidy().unwrap_or(false) || vault.embed_history().is_ok_and(|count| count > 0) {}
        let _ = vault.reindex_history();
        if receiver.recv_timeout(IDLE_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
            vault.rest();
            let _ = receiver.recv();
        }
    }
}
