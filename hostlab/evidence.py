"""Scenarios for memgrade's reports on the real hosts, and for corrections between hosts."""

from __future__ import annotations

import json
import shlex

from lab import HostEnvironment, assert_condition
from mock_model import Json
from scenarios import FACT, GOTCHA, HOSTS_WITH_STOP_HOOK, QUESTION, Scenario, add_filler_memories, build_write_call

CORRECTED = "Invoices are stored in CockroachDB since the March migration."
HOOK_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/hooks/memvault.json",
}


def assert_grade(environment: HostEnvironment, host: str, grade: str, problem: str | None = None) -> Json:
    report: Json = json.loads(environment.run_program("memgrade", host, "--json", status=int(problem is not None)))[
        "hosts"
    ][0]
    assert_condition(report["grade"] == grade, f"{host} is graded {grade}: {report}")
    assert_condition(problem is None or problem in str(report["problems"]), f"memgrade reports '{problem}': {report}")
    return report


def discard_hook_output(environment: HostEnvironment) -> None:
    """Wrap `memhooks` in a script that redirects its standard output to /dev/null."""
    original_binary = (environment.bin / "memhooks").rename(environment.bin / "memhooks-real")
    (environment.bin / "memhooks").write_text(f'#!/bin/sh\nexec {shlex.quote(str(original_binary))} "$@" >/dev/null\n')
    (environment.bin / "memhooks").chmod(0o755)


def check_delivery(environment: HostEnvironment, host: str) -> None:
    """Every packet of a turn, including a tool hook's, appears untruncated in the host's transcript."""
    environment.run_program("memhooks", "install", host)
    environment.run_program("memvault", "add", FACT)
    environment.run_program("memvault", "add", GOTCHA, "--kind", "gotcha", "--file", "schema.sql")
    add_filler_memories(environment)
    model_requests = environment.run_turn(
        host, QUESTION, [build_write_call(host, str(environment.project / "schema.sql"))]
    )
    assert_condition(FACT in model_requests and GOTCHA in model_requests, "the fact and the gotcha reach the model")
    assert_condition(assert_grade(environment, host, "delivered")["turns"] == 1, "one turn is counted")
    [turn] = json.loads(environment.run_program("memgrade", "turns", host, "--json"))["turns"]
    *prompt_deliveries, tool_delivery = (read["delivery"] for read in turn["reads"])
    assert_condition(set(prompt_deliveries) == {"delivered"}, f"the digest and the fact are found: {turn}")
    assert_condition(
        tool_delivery == ("unknown" if host == "copilot" else "delivered"),
        f"the gotcha has the expected delivery status: {turn}",
    )


def check_grade_downgrade(environment: HostEnvironment, host: str) -> None:
    """The grade drops from `delivered` to `fired` if hook output is discarded, and stays there without hooks."""
    check_delivery(environment, host)
    discard_hook_output(environment)
    assert_condition(FACT not in environment.run_turn(host, QUESTION), "the dropped fact does not reach the model")
    assert_grade(environment, host, "fired", "never reached the model")

    file = environment.home / HOOK_FILES[host]
    file.write_text(json.dumps(json.loads(file.read_text()) | {"hooks": {}}))
    environment.run_turn(host, QUESTION)
    assert_grade(environment, host, "fired", "no hook fired")


def check_untrusted_grade(environment: HostEnvironment, host: str) -> None:
    """The grade stays `configured` if the host silently skips an untrusted hook."""
    environment.run_program("memhooks", "install", host)
    environment.run_program("memvault", "add", FACT)
    environment.run_turn(host, QUESTION, grants=False)
    assert_grade(environment, host, "configured", "no hook fired")


def check_correction(environment: HostEnvironment, host: str) -> None:
    """A correction made in `host` is delivered once to a Claude Code session that received the superseded fact."""
    environment.run_program("memhooks", "install", host, "claude")
    superseded_id = json.loads(environment.run_program("memvault", "add", FACT, "--json"))["id"]
    assert_condition(FACT in environment.run_turn("claude", QUESTION), "Claude Code receives the fact")
    environment.run_turn(
        host,
        "We moved the invoices.",
        [("remember", {"content": CORRECTED, "replaces": superseded_id, "reason": "moved"})],
    )
    [turn] = json.loads(environment.run_program("memgrade", "turns", host, "--json"))["turns"]
    assert_condition(
        bool(turn["reads"] and turn["written"]), f"the hook's read and the tool's write share a turn: {turn}"
    )

    for prompt in ("Thanks, carry on.", "Good, keep going."):
        model_requests = environment.run_turn("claude", prompt, args=["--continue"])
        assert_condition(QUESTION in model_requests, "--continue resumes the same session")
        assert_condition(
            model_requests.count_occurrences(CORRECTED) == 1
            and model_requests.count_occurrences(f"[{superseded_id}] is out of date") == 1,
            "the correction is delivered once",
        )
    readers = json.loads(environment.run_program("memgrade", "who", superseded_id, "--json"))["readers"]
    states = [(reader["state"], reader["delivery"]) for reader in readers if reader["host"] == "claude"]
    assert_condition(
        states == [("retracted", "delivered"), ("outdated", "delivered")], f"memgrade reports both deliveries: {states}"
    )


SCENARIOS = [
    Scenario("graded", check_grade_downgrade, HOSTS_WITH_STOP_HOOK),
    Scenario("graded-plugin", check_delivery, ("opencode", "dsh")),
    Scenario("graded-untrusted", check_untrusted_grade, ("codex",)),
    Scenario("correction", check_correction, ("codex",)),
]
