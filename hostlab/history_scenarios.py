"""Scenarios for the prompt text that history stores on the real hosts."""

from __future__ import annotations

import json

from lab import HostEnvironment, assert_condition
from scenarios import Scenario

ARGUMENTS = "split the checkout page, see @notes.txt"
ANSWER = "Mock reply."
SKILL = "---\nname: blueprint\ndescription: Plans a change\n---\nWrite a blueprint."
COMMAND_FILES = {
    "claude": (".claude/commands/blueprint.md", "Write a blueprint: $ARGUMENTS"),
    "codex": (".agents/skills/blueprint/SKILL.md", SKILL),
    "copilot": (".github/skills/blueprint/SKILL.md", SKILL),
    "gemini": (".gemini/commands/blueprint.toml", 'prompt = "Write a blueprint: {{args}}"'),
    "opencode": (".opencode/commands/blueprint.md", "Write a blueprint: $ARGUMENTS"),
}
FIRST_PROMPT, QUEUED_PROMPT = "Rename the cart module", "and keep the old name as an alias"
# The second prompt is sent while the tool call of the first is running.
QUEUE_SCRIPT = f"""#!/bin/sh
send_prompt() {{ printf '{{"type":"user","message":{{"role":"user","content":"%s"}}}}\\n' "$1"; }}
{{ send_prompt '{FIRST_PROMPT}'; until [ -e started ]; do sleep 0.1; done; send_prompt '{QUEUED_PROMPT}'; }} |
  claude -p --input-format stream-json --output-format stream-json --verbose --allowedTools Bash
"""


def assert_history(environment: HostEnvironment, expected: list[str]) -> None:
    """Assert that the hooks stored the `expected` texts, and that an import into an empty vault does too."""
    second_vault = ("--vault", str(environment.root / "second-vault"))
    environment.run_program("memvault", "history", "import", "--no-vectors", *second_vault)
    for source, vault in (("the hooks", ()), ("an import", second_vault)):
        lines = environment.run_program("memvault", "history", "export", *vault).splitlines()
        # `opencode run` quotes an argument that has spaces.
        texts = [json.loads(line)["text"].replace('"', "") for line in lines]
        assert_condition(texts == expected, f"the history from {source} is {expected}, not {texts}")


def check_slash_command(environment: HostEnvironment, host: str) -> None:
    """History stores a custom command and its arguments, but not its template or a referenced file's contents."""
    environment.run_program("memhooks", "install", host)
    relative_path, template = COMMAND_FILES[host]
    (environment.project / relative_path).parent.mkdir(parents=True)
    (environment.project / relative_path).write_text(template)
    (environment.project / "notes.txt").write_text("The cart has two columns.")
    typed_prompt = f"{'$' if host == 'codex' else '/'}blueprint {ARGUMENTS}"
    if host == "opencode":
        environment.run_turn(host, ARGUMENTS, args=["--command", "blueprint"])
    else:
        # The model receives the arguments, but not always the command's name.
        environment.run_turn(host, "split the checkout page", options=["--prompt", typed_prompt])
    assert_history(environment, [typed_prompt, ANSWER])


def check_queued_prompt(environment: HostEnvironment, host: str) -> None:
    """History stores a prompt that was sent during a turn."""
    environment.run_program("memhooks", "install", host)
    script = environment.root / "queue-prompts"
    script.write_text(QUEUE_SCRIPT)
    script.chmod(0o755)
    environment.run_turn(
        host, QUEUED_PROMPT, [("Bash", {"command": "touch started; sleep 3"})], options=["--through", str(script)]
    )
    assert_history(environment, [FIRST_PROMPT, QUEUED_PROMPT, ANSWER])


SCENARIOS = [
    Scenario("slash-command", check_slash_command, tuple(COMMAND_FILES)),
    Scenario("queued-prompt", check_queued_prompt, ("claude",)),
]
