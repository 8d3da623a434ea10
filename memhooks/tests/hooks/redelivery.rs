//! Packets that a host silently drops are delivered again.

use serde_json::{Value, json};

use crate::{FACT, HostSimulator, QUESTION, RULE};

#[test]
fn gemini_gets_the_rules_again_after_each_automatic_compaction() {
    let simulator = HostSimulator::new("gemini");
    simulator.store_rule(RULE);
    let prompt = || simulator.run_hook_with_transcript("BeforeAgent", json!({ "prompt": "hello" }));
    let finish_tool = || simulator.run_hook_with_transcript("AfterTool", json!({ "tool_name": "glob" }));
    let summary_reply =
        json!({ "type": "gemini", "content": [{ "text": "Got it. Thanks for the additional context!" }] });
    assert!(prompt().contains(RULE));
    simulator.append_transcript_row(
        &json!({ "type": "user", "content": [{ "text": summary_reply.to_string() }] }),
    );
    assert_eq!([prompt(), finish_tool()], ["", ""], "a quotation is no compaction");

    for deliver in [&prompt as &dyn Fn() -> String, &finish_tool] {
        simulator.append_transcript_row(&summary_reply);
        assert!(deliver().contains(RULE));
        assert_eq!([prompt(), finish_tool()], ["", ""]);
    }
}

#[test]
fn a_compaction_during_a_turn_is_followed_by_the_rules_at_the_next_tool_call() {
    let simulator = HostSimulator::new("opencode");
    simulator.store_rule(RULE);
    let finish_tool = || simulator.run_hook("tool.execute.after", json!({ "tool_name": "glob" }));
    simulator.run_hook("chat.message", json!({ "prompt": "hello" }));
    simulator.run_hook("session.compacted", json!({}));
    assert!(finish_tool().contains(RULE));
    assert_eq!(finish_tool(), "");
}

#[test]
fn copilot_gets_a_packet_again_only_if_another_hook_replaced_it() {
    let simulator = HostSimulator::new("copilot");
    let submit = || {
        let output: Value =
            serde_json::from_str(&simulator.run_hook("userPromptSubmitted", json!({ "prompt": QUESTION })))
                .unwrap();
        output["additionalContext"].as_str().unwrap().to_owned()
    };
    let transform =
        |text: &str| simulator.run_hook("userPromptTransformed", json!({ "transformedPrompt": text }));
    simulator.store_rule(RULE);
    assert_eq!(transform(&format!("{QUESTION}\n{}", submit())), "");

    simulator.store_memory(FACT);
    let packet = submit();
    let output: Value = serde_json::from_str(&transform("Text of another hook.")).unwrap();
    assert_eq!(output, json!({ "modifiedTransformedPrompt": format!("Text of another hook.\n\n{packet}") }));
    assert_eq!(transform("The next prompt."), "");
    assert!(
        testkit::find_files_containing(&simulator.environment.vault.join("handoffs"), "ledger").is_empty()
    );
}
