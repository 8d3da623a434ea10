//! Exits the process with status 0 by the deadline, even if the handler is blocked.
//!
//! The handler runs on the main thread, whose stack and heap are already mapped. A second thread only sleeps
//! until the deadline.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, process, thread};

/// With `SHUTDOWN_TIMEOUT`, this leaves a loaded machine time to start and end the process within one second.
const DEFAULT_TIMEOUT: Duration = Duration::from_millis(750);
/// The valid values of `MEMVAULT_HOOK_TIMEOUT_MS`. A smaller one, such as a count of seconds, would disable hooks.
const TIMEOUT_RANGE_MS: RangeInclusive<u64> = 100..=60_000;
/// The time allowed for writing the last receipt.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(100);

static IS_RESPONSE_CLAIMED: AtomicBool = AtomicBool::new(false);

/// Parses the `value` of `MEMVAULT_HOOK_TIMEOUT_MS`. An invalid one selects the default, because a hook must not fail.
fn parse_timeout(value: &str) -> Duration {
    let milliseconds = value.trim().parse().ok().filter(|number| TIMEOUT_RANGE_MS.contains(number));
    milliseconds.map_or(DEFAULT_TIMEOUT, Duration::from_millis)
}

/// Starts the watchdog thread. `on_deadline` runs if no response has been claimed by the deadline.
pub fn start_timer(on_deadline: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    let wait_for_deadline = || {
        thread::sleep(parse_timeout(&env::var("MEMVAULT_HOOK_TIMEOUT_MS").unwrap_or_default()));
        if !IS_RESPONSE_CLAIMED.swap(true, Ordering::SeqCst) {
            // Whatever blocked the handler may block `on_deadline` too, so it runs on its own thread.
            _ = thread::Builder::new().spawn(on_deadline);
        }
        thread::sleep(SHUTDOWN_TIMEOUT);
        process::exit(0)
    };
    thread::Builder::new().spawn(wait_for_deadline).map(drop)
}

/// Runs `respond` unless the deadline has passed, then exits without running destructors.
pub fn respond_and_exit(respond: impl FnOnce()) -> ! {
    if IS_RESPONSE_CLAIMED.swap(true, Ordering::SeqCst) {
        thread::sleep(SHUTDOWN_TIMEOUT);
    } else {
        respond();
    }
    process::exit(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_milliseconds_in_range_replace_the_default_timeout() {
        for (value, milliseconds) in [("100", 100), (" 3000\n", 3000), ("60000", 60_000)] {
            assert_eq!(parse_timeout(value), Duration::from_millis(milliseconds));
        }
        for value in ["", "0", "99", "60001", "-1", "1.5", "2s", "99999999999999999999999"] {
            assert_eq!(parse_timeout(value), DEFAULT_TIMEOUT, "{value:?}");
        }
    }
}
