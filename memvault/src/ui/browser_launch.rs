//! Opens the web UI without putting its token on a command line, which every local user can read.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Context;

use super::tabs::TabTracker;

const BROWSER_START_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Opens an owner-only HTML file that redirects to `url`, and deletes it once a tab connects.
pub fn open_in_browser(url: &str, tabs: &TabTracker) -> anyhow::Result<()> {
    // A sandboxed browser, such as Ubuntu's, cannot read the temporary directory or hidden directories.
    let home = std::env::home_dir().context("there is no home directory")?;
    let mut file = tempfile::Builder::new().prefix("memvault-").suffix(".html").tempfile_in(home)?;
    write!(
        file,
        r#"<!doctype html><meta http-equiv="refresh" content="0; url={url}"><a href="{url}">Memvault</a>"#
    )?;

    // Some launchers return immediately; others block until the browser exits.
    let path = file.path().to_owned();
    let mut launcher = Some(std::thread::spawn(move || open::that(path)));
    let start_time = Instant::now();
    while tabs.has_no_connections() {
        if let Some(Ok(launch_result)) =
            launcher.take_if(|thread| thread.is_finished()).map(|thread| thread.join())
        {
            launch_result.context("no browser could be started")?;
        }
        anyhow::ensure!(
            start_time.elapsed() < BROWSER_START_TIMEOUT,
            "no browser connected within {BROWSER_START_TIMEOUT:?}"
        );
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}
