//! An incremental report resumes from the previous one and equals a full read.

use std::fs;

use serde_json::json;

use crate::host::{HookBehavior, HostSimulator, create_environment_with_hosts};
use crate::{QUESTION, run_memgrade};

#[test]
fn second_report_reads_only_new_records() {
    let (environment, _) = create_environment_with_hosts(&["copilot"]);
    let mut session = HostSimulator::new(&environment, "copilot", "s1");
    (0..5).for_each(|_| _ = session.run_turn(QUESTION, HookBehavior::Works));
    let run = || run_memgrade(&environment, &[]).1;
    assert_eq!(run()["newly_read"], json!({"receipts": 6, "transcript_turns": 5}));
    assert_eq!(run()["newly_read"], json!({"receipts": 0, "transcript_turns": 0}));

    session.run_turn(QUESTION, HookBehavior::Works);
    let incremental = run();
    // A transcript's last turn may have been running, so it is read again.
    assert_eq!(incremental["newly_read"], json!({"receipts": 1, "transcript_turns": 2}));

    let cache = environment.vault.join("evidence/turns");
    let mut bytes = fs::read(&cache).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(&cache, bytes).unwrap();
    let rebuilt = run();
    assert_eq!(rebuilt["newly_read"], json!({"receipts": 7, "transcript_turns": 6}));
    assert_eq!(rebuilt["hosts"], incremental["hosts"]);
}
