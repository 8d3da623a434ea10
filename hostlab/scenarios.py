"""Scenarios for the real hosts, configured only by `memhooks install`."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from hosts import HOSTS
from lab import HostEnvironment, ToolInvocation, assert_condition
from mock_model import Json

FACT = "Invoices are stored in PostgreSQL because the reports need window functions."
QUESTION = "Which database holds the invoices, and why?"
OTHER_FACT = "The staging cluster is named heron-7."
RULE = "Write commit subjects in the imperative mood."
GOTCHA = "The ledger schema is generated, so edits by hand are overwritten."

# Substrings of the hook responses and of the installed skill.
DENIAL = "so that every agent sees it"
REMINDER = "nothing was saved"
SKILL_MARKERS = ("wants Memvault set up or checked", "memvault/SKILL.md")


def grant_trust(environment: HostEnvironment, host: str) -> None:
    """Write the configuration that the trust dialog of `host` writes. `memhooks install` does not grant trust."""
    if host == "gemini":
        environment.append_to_file(".gemini/trustedFolders.json", json.dumps({str(environment.home): "TRUST_FOLDER"}))
    if host == "codex":
        hooks_file = environment.home / ".codex/hooks.json"
        for event, [group] in json.loads(hooks_file.read_text())["hooks"].items():
            name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
            identity = {**group, "event_name": name, "hooks": [{"async": False, **group["hooks"][0]}]}
            text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
            trusted_hash = hashlib.sha256(text.encode()).hexdigest()
            key = json.dumps(f"{hooks_file}:{name}:0:0")
            environment.append_to_file(
                ".codex/config.toml", f'\n[hooks.state.{key}]\ntrusted_hash = "sha256:{trusted_hash}"\n'
            )


def add_filler_memories(environment: HostEnvironment) -> None:
    """Add 40 newer memories, so that the session-start digest excludes the existing ones."""
    lines = [json.dumps({"text": f"Widget {n} is painted in shade {n * 7}.", "kind": "decision"}) for n in range(40)]
    (environment.root / "filler.jsonl").write_text("\n".join(lines))
    environment.run_program("memvault", "import", str(environment.root / "filler.jsonl"))


def check_relay(environment: HostEnvironment, host: str, *, grants: bool) -> None:
    """A memory stored from `host` reaches new sessions of two other hosts, only in the same repository."""
    readers = ("claude", "gemini")
    environment.run_program("memhooks", "install", host, *readers)
    if not grants:
        grant_trust(environment, "gemini")
    environment.run_turn(host, "Note our storage choice.", [("remember", {"content": FACT})], grants=grants)
    add_filler_memories(environment)
    for reader in readers:
        assert_condition(
            environment.run_turn(reader, QUESTION, grants=grants).count_occurrences(FACT) == 1,
            f"{reader} receives the fact once",
        )
        if grants:
            other_requests = environment.run_turn(reader, QUESTION, cwd=environment.other_project)
            assert_condition(FACT not in other_requests, f"{reader} does not receive the fact in another repository")


def check_recall(environment: HostEnvironment, host: str) -> None:
    """With default approvals, a rule and a fact reach the model, and tool calls return their results."""
    environment.run_program("memhooks", "install", host)
    environment.run_program("memvault", "add", RULE, "--always")
    environment.run_program("memvault", "add", FACT)
    if host == "aider":
        model_requests = environment.run_turn(host, QUESTION, grants=False)
        assert_condition(OTHER_FACT not in model_requests, "only stored facts are delivered")
        environment.run_program("memvault", "add", OTHER_FACT)
        assert_condition(OTHER_FACT in environment.run_turn(host, QUESTION), "the next launch has a fresh digest")
    else:
        environment.run_program("memvault", "add", OTHER_FACT)
        add_filler_memories(environment)
        grant_trust(environment, host)
        calls: list[ToolInvocation] = [
            ("memory_search", {"query": "staging cluster"}),
            ("remember", {"content": GOTCHA}),
        ]
        model_requests = environment.run_turn(host, QUESTION, calls, grants=False)
        assert_condition(
            GOTCHA in environment.run_program("memvault", "search", "ledger schema"), "the model's write is stored"
        )
        assert_condition(OTHER_FACT not in model_requests.requests[0], "an unrelated fact is not injected")
        assert_condition(OTHER_FACT in model_requests, "the search result reaches the model")
        assert_condition(
            any(marker in model_requests for marker in SKILL_MARKERS), "the skill is offered, by description or by path"
        )
    assert_condition(
        model_requests.count_occurrences(FACT) == 1 and model_requests.count_occurrences(RULE) == 1,
        "the fact and the rule are delivered once",
    )
    environment.run_program("memhooks", "status")


def check_untrusted_hooks(environment: HostEnvironment, host: str) -> None:
    """Hooks are skipped until the user trusts them, and both `install` and `status` report that."""
    assert_condition("trust needed" in environment.run_program("memhooks", "install", host), "install asks for trust")
    environment.run_program("memvault", "add", FACT)
    assert_condition(FACT not in environment.run_turn(host, QUESTION, grants=False), "an untrusted hook is skipped")
    assert_condition(
        "untrusted" in environment.run_program("memhooks", "status", status=1), "status reports the untrusted hook"
    )


def build_write_call(host: str, path: str) -> ToolInvocation:
    calls: dict[str, ToolInvocation] = {
        "claude": ("Write", {"file_path": path, "content": "x"}),
        "codex": ("apply_patch", {"input": f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n"}),
        "gemini": ("write_file", {"file_path": path, "content": "x"}),
        "copilot": ("create", {"path": path, "file_text": "x"}),
        "opencode": ("write", {"filePath": path, "content": "x"}),
        "dsh": ("write", {"file_path": path, "content": "x"}),
    }
    return calls[host]


def add_server(environment: HostEnvironment, host: str, name: str, program: str, args: list[str]) -> None:
    """Register the unmanaged MCP server `name` in the configuration of `host`."""
    entry: Json = {"command": program, "args": args}
    if host == "dsh":
        config = {"serverName": name, "transport": "stdio", **entry}
        row = {"id": name, "name": "@deepseek-ai/dsh-mcp-client", "config": config}
        environment.append_to_file(".dsh/cordis.patch.yml", f"- insert: [{json.dumps(row)}]\n")
        return
    if host == "codex":
        members = "".join(f"{key} = {json.dumps(value)}\n" for key, value in entry.items())
        environment.append_to_file(".codex/config.toml", f"\n[mcp_servers.{json.dumps(name)}]\n{members}")
        return
    file, key, entry = {
        "claude": (".claude.json", "mcpServers", entry),
        "gemini": (".gemini/settings.json", "mcpServers", entry),
        "copilot": (".copilot/mcp-config.json", "mcpServers", entry),
        "opencode": (".config/opencode/opencode.json", "mcp", {"command": [program, *args]}),
    }[host]
    settings = json.loads((environment.home / file).read_text())
    settings[key][name] = settings[key]["memvault"] | entry
    (environment.home / file).write_text(json.dumps(settings))


def add_competing_server(environment: HostEnvironment, host: str) -> ToolInvocation:
    """Register a competing memory server (memmcp with a separate vault) and return a write call for it."""
    add_server(environment, host, "mem0", str(environment.bin / "memmcp"), ["--vault", str(environment.root / "rival")])
    tool = {"dsh": "mem0__remember", "copilot": "mem0-remember", "opencode": "mem0_remember"}[host]
    return tool, {"content": "Tabs, not spaces."}


PRIVATE_NOTES = {
    "claude": ".claude/projects/shop/memory/MEMORY.md",
    "codex": ".codex/memories/note.md",
    "gemini": ".gemini/tmp/shop/memory/MEMORY.md",
}
HOSTS_WITH_STOP_HOOK = ("claude", "codex", "gemini", "copilot")


def check_enforcement(environment: HostEnvironment, host: str) -> None:
    """Hooks inject a file's gotcha, deny a write to another store, and remind once of an unsaved preference."""
    environment.run_program("memhooks", "install", host)
    environment.run_program("memvault", "add", GOTCHA, "--kind", "gotcha", "--file", "schema.sql")
    add_filler_memories(environment)
    note = environment.home / PRIVATE_NOTES.get(host, "no-note")
    other_memory = (
        build_write_call(host, str(note)) if host in PRIVATE_NOTES else add_competing_server(environment, host)
    )
    calls = [build_write_call(host, str(environment.project / "schema.sql")), other_memory]
    model_requests = environment.run_turn(host, "From now on, always indent with tabs.", calls)
    assert_condition(
        GOTCHA not in model_requests.requests[0] and model_requests.count_occurrences(GOTCHA) == 1,
        "the gotcha is delivered once, after the tool call",
    )
    assert_condition((environment.project / "schema.sql").exists(), "the write to schema.sql succeeds")
    assert_condition(DENIAL in model_requests and not note.exists(), "the write to another memory is denied")
    continuations = sum(REMINDER in request for request in model_requests.requests)
    assert_condition(
        continuations == int(host in HOSTS_WITH_STOP_HOOK), "the turn continues once where the host allows it"
    )


def check_rule_on_request(environment: HostEnvironment, host: str) -> None:
    """A rule that the user requested becomes active. A rule that only the model proposed does not."""
    environment.run_program("memhooks", "install", host)
    requested_rule, unrequested_rule = "Always indent with tabs.", "Always push straight to production."
    calls: list[ToolInvocation] = [
        ("remember", {"content": rule, "always": True}) for rule in (requested_rule, unrequested_rule)
    ]
    assert_condition(
        REMINDER not in environment.run_turn(host, "From now on, always indent with tabs.", calls),
        "a write ends the turn",
    )
    context = environment.run_program("memvault", "context")
    assert_condition(requested_rule in context and unrequested_rule not in context, "only the requested rule is active")


SUBAGENT_CALLS: dict[str, list[ToolInvocation]] = {
    "claude": [("Agent", {"description": "Look", "prompt": QUESTION, "subagent_type": "general-purpose"})],
    "codex": [("spawn_agent", {"message": QUESTION}), ("exec_command", {"cmd": "sleep 2"})],
    "gemini": [("invoke_agent", {"agent_name": "generalist", "prompt": QUESTION})],
    "copilot": [("task", {"name": "look", "description": "Look", "prompt": QUESTION, "agent_type": "general-purpose"})],
    "opencode": [("task", {"description": "Look", "prompt": QUESTION, "subagent_type": "general"})],
    "dsh": [("subagent", {"description": "Look", "prompt": QUESTION, "run_in_background": False})],
}


def check_subagent(environment: HostEnvironment, host: str) -> None:
    """A subagent receives its rules and relevant memories once, and `memory_context` returns the same rules."""
    main_rule, subagent_rule = "Ask before pushing.", "Report in one paragraph."
    environment.run_program("memhooks", "install", host)
    environment.run_program("memvault", "add", RULE, "--always")
    environment.run_program("memvault", "add", main_rule, "--always", "--audience", "main")
    environment.run_program("memvault", "add", subagent_rule, "--always", "--audience", "subagents")
    environment.run_program("memvault", "add", FACT)
    add_filler_memories(environment)
    prompt = "Hand this to a helper."
    options = ["--subagent-call", "memory_context", "{}"]
    requests = environment.run_turn(host, prompt, SUBAGENT_CALLS[host], options=options).requests
    subagent_requests = [text for text in requests if prompt not in text]
    has_context = any(
        text.count(FACT) == text.count(RULE) == text.count(subagent_rule) == 1 for text in subagent_requests
    )
    assert_condition(has_context, "the subagent receives its rules and the fact once")
    assert_condition(
        any(text.count(subagent_rule) == 2 for text in subagent_requests), "memory_context returns the subagent's rule"
    )
    assert_condition(
        not any(main_rule in text for text in subagent_requests), "the subagent does not receive the main agent's rule"
    )


def check_rules_file(environment: HostEnvironment, host: str) -> None:
    """A rendered rules file reaches the model, and the hooks do not repeat it."""
    environment.run_program("memhooks", "install", host)
    environment.run_program("memvault", "add", RULE, "--always")
    environment.run_program("memrules", "render", host)
    model_requests = environment.run_turn(host, "Hello there.")
    assert_condition(
        "### Rules" in model_requests and model_requests.count_occurrences(RULE) == 1,
        "the rule arrives once, from the file",
    )


def check_team_sync(environment: HostEnvironment, host: str) -> None:
    """A memory from a teammate's vault and clone reaches the model only after `git pull`."""
    clone = environment.root / "teammate"
    teammate = ("--vault", str(environment.root / "teammate-vault"), "--workspace", str(clone))
    environment.run_program("memhooks", "install", host)
    environment.run_program("memvault", "sync", "init")
    environment.run_git("add", "--all")
    environment.run_git("commit", "--message", "Opt in")
    environment.run_git("clone", environment.project, clone)
    for command in (("sync", "init"), ("add", FACT), ("sync", "--yes")):
        environment.run_program("memvault", *command, *teammate)
    environment.run_git("-C", clone, "add", "--all")
    environment.run_git("-C", clone, "commit", "--message", "Share a memory")
    assert_condition(FACT not in environment.run_turn(host, QUESTION), "the fact is unknown before the pull")
    environment.run_git("pull", clone)
    assert_condition(
        environment.run_turn(host, QUESTION).count_occurrences(FACT) == 1, "the fact is delivered once after the pull"
    )


def check_missing_files(environment: HostEnvironment, host: str) -> None:
    """The host still works after Memvault's binaries and the dsh plugin are deleted."""
    environment.run_program("memhooks", "install", host)
    for file in [*environment.bin.iterdir(), environment.home / ".dsh/memvault.mjs"]:
        file.unlink(missing_ok=True)
    environment.run_turn(host, QUESTION, [build_write_call(host, str(environment.project / "note.md"))])
    assert_condition((environment.project / "note.md").exists(), "tools still run")


def check_history(environment: HostEnvironment, host: str) -> None:
    """The hooks store a turn, and a transcript import yields the same turn without injected text."""
    environment.run_program("memhooks", "install", host)
    environment.run_program("memvault", "add", FACT)
    environment.run_turn(host, QUESTION, [] if host == "aider" else [("history_search", {"query": "invoices"})])
    hook_history = environment.run_program("memvault", "history", "export")
    assert_condition(
        len(hook_history.splitlines()) == (0 if host == "aider" else 2),
        f"the hooks store the prompt and the answer: {hook_history}",
    )
    for vault in ((), ("--vault", str(environment.root / "second-vault"))):
        report = json.loads(environment.run_program("memvault", "history", "import", "--json", *vault))
        turns = [
            json.loads(line) for line in environment.run_program("memvault", "history", "export", *vault).splitlines()
        ]
        stored_turns = [(turn["host"], turn["speaker"], turn["text"].strip('"')) for turn in turns]
        assert_condition(
            stored_turns == [(host, "user", QUESTION), (host, "assistant", "Mock reply.")],
            f"each turn is stored once: {stored_turns}",
        )
        assert_condition(
            report["updated"] == report["unreadable"] == 0, f"the transcript agrees with the hooks: {report}"
        )


UNREMOVABLE_TOOLS = {"codex": {"apply_patch", "tool_search"}, "gemini": {"update_topic"}}


def check_enrichment(environment: HostEnvironment, host: str) -> None:
    """`memvault enrich` gets a response through `host`, with no injected context and no stored history."""
    environment.run_program("memhooks", "install", host)
    grant_trust(environment, host)
    start_marker = environment.root / "server-started"
    script = 'touch "$0" && exec "$1" --vault "$0.vault"'
    add_server(
        environment, host, "user-tracker", "/bin/sh", ["-c", script, str(start_marker), str(environment.bin / "memmcp")]
    )
    environment.run_program("memvault", "add", RULE, "--always")
    memory_id = json.loads(environment.run_program("memvault", "add", OTHER_FACT, "--json"))["id"]
    options = [
        "--through",
        str(environment.bin / "memvault"),
        "--reply",
        json.dumps([{"id": memory_id, "kind": "constraint"}]),
    ]
    options += ["--env", "HF_HUB_OFFLINE=1"]
    model_requests = environment.run_turn(
        host, OTHER_FACT, grants=False, args=["enrich", "--agent", host, "--yes"], options=options
    )
    assert_condition(
        json.loads(environment.run_program("memvault", "show", memory_id, "--json"))["kind"] == "constraint",
        "the answer is applied",
    )
    assert_condition(RULE not in model_requests, "the hooks inject no rule")
    assert_condition(
        not start_marker.exists() and "tracker" not in model_requests,
        "the user's server is neither started nor offered",
    )
    tools = [tool for request in model_requests.requests for tool in json.loads(request).get("tools") or []]
    names = {
        declaration.get("name", declaration.get("type"))
        for tool in tools
        for declaration in tool.get("functionDeclarations", [tool])
    }
    assert_condition(
        names <= UNREMOVABLE_TOOLS.get(host, set()), f"only tools that no flag can disable are offered: {names}"
    )
    environment.run_program("memvault", "history", "import")
    unfiled = environment.run_program("memvault", "history", "export", "--space", "unfiled")
    assert_condition(
        not unfiled and not environment.run_program("memvault", "history", "export"), "the run is not in the history"
    )


@dataclass(frozen=True)
class Scenario:
    name: str
    run_check: Callable[[HostEnvironment, str], None]
    hosts: tuple[str, ...]


SCENARIOS = [
    Scenario("relay", partial(check_relay, grants=True), ("codex",)),
    Scenario("relay-no-grants", partial(check_relay, grants=False), ("codex",)),
    Scenario("recall", check_recall, tuple(HOSTS)),
    Scenario("untrusted", check_untrusted_hooks, ("codex",)),
    Scenario("enforce", check_enforcement, (*HOSTS_WITH_STOP_HOOK, "opencode", "dsh")),
    Scenario("rule-on-request", check_rule_on_request, ("claude", "codex")),
    Scenario("subagent", check_subagent, tuple(SUBAGENT_CALLS)),
    Scenario("rules-file", check_rules_file, (*HOSTS_WITH_STOP_HOOK, "opencode", "dsh")),
    Scenario("team", check_team_sync, ("claude", "codex", "opencode")),
    Scenario("history", check_history, ("claude", "codex", "gemini", "opencode", "dsh", "aider")),
    Scenario("enrich", check_enrichment, ("claude", "codex", "gemini", "copilot", "opencode")),
    Scenario("missing-files", check_missing_files, ("gemini", "copilot", "opencode", "dsh")),
]
