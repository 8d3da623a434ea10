"""A temporary home directory in which Memvault's binaries and the real hosts run."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mock_model import Json

HOSTLAB = Path(__file__).resolve().with_name("hostlab.py")
BINARIES = ("memgrade", "memhooks", "memmcp", "memrules", "memvault")

ToolInvocation = tuple[str, Json]


class CheckFailedError(Exception):
    """An assertion in a scenario failed."""


def assert_condition(condition: bool, description: str) -> None:
    if not condition:
        raise CheckFailedError(f"expected that {description}")


@dataclass(frozen=True)
class ModelRequests:
    """The requests that the model received in one turn, each as JSON text."""

    requests: list[str]

    def __contains__(self, text: str) -> bool:
        return self.count_occurrences(text) > 0

    def count_occurrences(self, text: str) -> int:
        """Return the maximum count of `text` in one request. Later requests repeat the earlier messages."""
        return max(request.count(text) for request in self.requests)


class HostEnvironment:
    """A home directory with two unrelated repositories, and the binaries at a path that needs shell quoting."""

    def __init__(self, root: Path, binary_directory: Path, model_directory: Path, shared_cache: Path) -> None:
        self.root = root
        self.home = root / "home"
        self.bin = root / "Zoë O'Neil (x)"
        self.project = self.home / "shop"
        self.other_project = self.home / "blog"
        self._shared_cache = shared_cache
        # The hosts' environment omits the model and binary directories, so the installed configuration must name both.
        self._env = {
            "HOME": str(self.home),
            "PATH": os.defpath,
            "MEMVAULT_MODELS": str(model_directory),
            "HF_HUB_OFFLINE": "1",
        }
        self._turn_count = 0
        self.bin.mkdir(parents=True)
        for name in BINARIES:
            shutil.copy(binary_directory / name, self.bin)
        for project in (self.project, self.other_project):
            subprocess.run(["git", "init", "--quiet", project], env=self._env, check=True)

    def run_program(self, program: str, *args: str, status: int = 0) -> str:
        """Run `program` in the project, assert that it exits with `status`, and return its standard output."""
        command = [str(self.bin / program), *args]
        result = subprocess.run(command, cwd=self.project, env=self._env, capture_output=True, text=True, check=False)
        assert_condition(
            result.returncode == status, f"{program} {args[0]} exits {status}:\n{result.stdout}{result.stderr}"
        )
        return result.stdout

    def run_git(self, *args: str | Path) -> None:
        identity = ["-c", "user.name=Zoe", "-c", "user.email=zoe@example.com"]
        subprocess.run(["git", *identity, *args], cwd=self.project, env=self._env, capture_output=True, check=True)

    def append_to_file(self, relative_path: str, text: str) -> None:
        with (self.home / relative_path).open("a") as file:
            file.write(text)

    def run_turn(
        self,
        host: str,
        prompt: str,
        calls: Sequence[ToolInvocation] = (),
        *,
        grants: bool = True,
        cwd: Path | None = None,
        args: Sequence[str] = (),
        options: Sequence[str] = (),
    ) -> ModelRequests:
        """Run one turn in a new `host` process. The model makes `calls` in order. `options` go to hostlab.py."""
        command = [sys.executable, str(HOSTLAB), "run", host, "--prompt", prompt, *options]
        command += ["--home", str(self.home), "--cwd", str(cwd or self.project)]
        command += ["--env", f"XDG_CACHE_HOME={self._shared_cache / host}"]  # Copilot unpacks 235 MB there.
        command += [f"--arg={arg}" for arg in args]
        for tool, arguments in calls:
            command += ["--call", tool, json.dumps(arguments)]
        if not grants:
            command.append("--no-grants")
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert_condition(bool(result.stdout), f"{host} starts: {result.stderr}")
        self._turn_count += 1
        (self.root / f"turn-{self._turn_count}-{host}.json").write_text(result.stdout)
        report = json.loads(result.stdout)
        assert_condition(
            report["exit_code"] == 0, f"{host} exits 0, not {report['exit_code']}: {report['stderr'][-800:]}"
        )
        assert_condition(not report["unmatched_calls"], f"{host} offers the tools {report['unmatched_calls']}")
        model_requests = ModelRequests(
            [json.dumps(request["body"], ensure_ascii=False) for request in report["requests"]]
        )
        assert_condition(
            bool(model_requests.requests) and prompt in model_requests, f"{host} sends the prompt to the model"
        )
        return model_requests
