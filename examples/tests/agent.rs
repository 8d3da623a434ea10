//! Runs the example and checks its output and the stored memory.

use testkit::{TestEnvironment, run_command};

#[test]
fn example_recalls_stored_memory_and_cli_lists_it() {
    let environment = TestEnvironment::new();
    let packet = run_command(
        environment.build_command("agent", &[]).args([&environment.vault, &environment.models]),
        "",
    )
    .assert_success();
    assert!(packet.contains("integer cents"), "{packet}");
    assert_eq!(environment.run_json(&["list"])["results"][0]["provenance"]["host"], "my-agent");
}
