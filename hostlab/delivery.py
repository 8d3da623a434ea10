"""Scenarios for dropped or misdirected packets, and for hooks that could override the user's deny rules."""

from __future__ import annotations

import json

from lab import HostEnvironment, ToolInvocation, assert_condition
from scenarios import FACT, GOTCHA, QUESTION, RULE, Scenario, add_filler_memories, build_write_call

OTHER_HOOK_TEXT = "Text of another hook."


def check_deny_tool(environment: HostEnvironment, host: str) -> None:
    """`--deny-tool` blocks a write that the hook approves by default (see the `recall` scenario)."""
    environment.run_program("memhooks", "install", host)
    calls: list[ToolInvocation] = [("remember", {"content": GOTCHA})]
    model_requests = environment.run_turn(host, QUESTION, calls, grants=False, args=["--deny-tool=memvault"])
    assert_condition("denied due to the following rules" in model_requests, "the host denies the call")
    assert_condition(GOTCHA not in environment.run_program("memvault", "export"), "the denied write is not stored")


def check_later_hook(environment: HostEnvironment, host: str) -> None:
    """A packet reaches the model when another prompt hook prints output after Memvault's."""
    environment.run_program("memhooks", "install", host)
    environment.run_program("memvault", "add", FACT)
    add_filler_memories(environment)
    hook = {"type": "command", "bash": f"echo '{json.dumps({'additionalContext': OTHER_HOOK_TEXT})}'"}
    (directory := environment.project / ".github/hooks").mkdir(parents=True)
    (directory / "other.json").write_text(json.dumps({"version": 1, "hooks": {"userPromptSubmitted": [hook]}}))
    model_requests = environment.run_turn(host, QUESTION)
    assert_condition(
        model_requests.count_occurrences(FACT) == 1 and model_requests.count_occurrences(OTHER_HOOK_TEXT) == 1,
        "each hook's text arrives once",
    )
    report = json.loads(environment.run_program("memgrade", host, "--json"))["hosts"][0]
    assert_condition(report["grade"] == "delivered", f"the packet is found in the transcript: {report}")


def check_automatic_compaction(environment: HostEnvironment, host: str) -> None:
    """Rules are delivered again after a compaction for which the host fires no event."""
    environment.run_program("memhooks", "install", host)
    environment.run_program("memvault", "add", RULE, "--always")
    environment.run_turn(host, "Hello there.")  # Only whole turns are compacted.
    calls = [build_write_call(host, str(environment.project / f"{index}.txt")) for index in range(2)]
    requests = environment.run_turn(
        host, QUESTION, calls, args=["--resume=latest"], options=["--full-context-at", "1"]
    ).requests
    compacted = [request for request in requests if "Thanks for the additional context" in request]
    assert_condition(bool(compacted) and RULE not in compacted[0], "the host compacts the rule away")
    assert_condition(compacted[-1].count(RULE) == 1, "the rule arrives again, once")


SCENARIOS = [
    Scenario("deny-tool", check_deny_tool, ("copilot",)),
    Scenario("later-hook", check_later_hook, ("copilot",)),
    Scenario("auto-compaction", check_automatic_compaction, ("gemini",)),
]
