//! Kills processes after a random delay, and verifies that the signal terminated them.
//!
//! Delays come from the thread's `fastrand` generator, which each test seeds.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

const SIGKILL: i32 = 9;
const MAX_ATTEMPTS: usize = 100;

/// Kills `child`. Returns whether the signal terminated it; otherwise it must have exited successfully.
#[must_use]
#[track_caller]
pub fn try_kill(child: &mut Child) -> bool {
    child.kill().unwrap();
    let status = child.wait().unwrap();
    assert!(status.success() || status.signal() == Some(SIGKILL), "the process failed by itself: {status}");
    !status.success()
}

/// Calls `attempt` with a random delay below `max_delay`, until it returns that it has interrupted its operation.
///
/// Each miss halves the delay, because `max_delay` may have been measured under a higher load.
#[track_caller]
pub fn retry_until_interrupted(max_delay: Duration, attempt: impl FnMut(Duration) -> bool) {
    let first_delay = max_delay.mul_f32(fastrand::f32());
    let delays = std::iter::successors(Some(first_delay), |delay| Some(*delay / 2));
    assert!(
        delays.take(MAX_ATTEMPTS).any(attempt),
        "the operation finished before each of {MAX_ATTEMPTS} kills"
    );
}

/// Starts `command` and kills it `delay` after `is_ready` returns true. Returns whether the signal terminated it.
#[must_use]
pub fn try_kill_after(mut command: Command, is_ready: impl Fn() -> bool, delay: Duration) -> bool {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !is_ready() && child.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_micros(100));
    }
    thread::sleep(delay);
    try_kill(&mut child)
}
