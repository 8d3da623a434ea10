#!/usr/bin/env python3
"""Check the built binaries on the real hosts. See README.md."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import delivery
import evidence
import history_scenarios
import scenarios
from hosts import HOSTS
from lab import BINARIES, CheckFailedError, HostEnvironment
from scenarios import Scenario

SCENARIOS = [*scenarios.SCENARIOS, *evidence.SCENARIOS, *delivery.SCENARIOS, *history_scenarios.SCENARIOS]


def select_runs(names: list[str]) -> list[tuple[Scenario, str]]:
    """Return the (scenario, host) pairs that `names` select. The default is all hosts and all scenarios."""
    scenario_names = [scenario.name for scenario in SCENARIOS]
    if unknown := set(names) - {*HOSTS, *scenario_names}:
        sys.exit(f"check: unknown name {min(unknown)}; choose from {', '.join([*HOSTS, *scenario_names])}")
    hosts = [name for name in names if name in HOSTS] or list(HOSTS)
    requested_scenarios = [name for name in names if name in scenario_names] or scenario_names
    selected_runs = [
        (scenario, host)
        for scenario in SCENARIOS
        for host in scenario.hosts
        if scenario.name in requested_scenarios and host in hosts
    ]
    return selected_runs or sys.exit("check: none of these scenarios runs on these hosts")


def fetch_model(binary_directory: Path, model_directory: Path, temporary_directory: Path) -> None:
    env = os.environ | {
        "HOME": str(temporary_directory),
        "MEMVAULT_HOME": str(temporary_directory / "vault"),
        "MEMVAULT_MODELS": str(model_directory),
    }
    if subprocess.run(
        [binary_directory / "memvault", "model", "fetch"], env=env, cwd=temporary_directory, check=False
    ).returncode:
        sys.exit("check: could not fetch the search model")


def run_scenario(scenario: Scenario, host: str, args: argparse.Namespace, temporary_directory: Path) -> bool:
    start_time = time.monotonic()
    failure_text = ""
    try:
        root = (args.keep or temporary_directory) / f"{scenario.name}-{host}"
        scenario.run_check(HostEnvironment(root, args.bin, args.models, temporary_directory / "cache"), host)
    except CheckFailedError as failure:
        failure_text = f"\n     {failure}"
    seconds = time.monotonic() - start_time
    print(
        f"{'FAIL' if failure_text else 'ok':4} {scenario.name:16} {host:9} {seconds:4.0f} s{failure_text}", flush=True
    )
    return not failure_text


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="hosts and scenarios to run (default: all)")
    parser.add_argument("--bin", type=Path, required=True, metavar="DIR", help="directory of the built binaries")
    parser.add_argument(
        "--models",
        type=Path,
        default=os.environ.get("MEMVAULT_TEST_MODELS"),
        metavar="DIR",
        help="model directory (default: $MEMVAULT_TEST_MODELS, else test-models beside --bin)",
    )
    parser.add_argument("--jobs", type=int, default=2, help="number of concurrent scenarios")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep home directories and reports in DIR, which must not exist"
    )
    args = parser.parse_args()
    args.bin = args.bin.resolve()
    args.models = (args.models or args.bin.parent / "test-models").resolve()
    args.keep = args.keep and args.keep.resolve()
    if missing := [name for name in BINARIES if not (args.bin / name).is_file()]:
        parser.error(f"{args.bin} lacks {', '.join(missing)}; run `cargo build --workspace`")
    if args.keep and args.keep.exists():
        parser.error(f"{args.keep} already exists")
    return args


def main() -> int:
    args = parse_args()
    selected_runs = select_runs(args.names)
    with (
        tempfile.TemporaryDirectory(prefix="hostlab-check-") as temporary_directory,
        ThreadPoolExecutor(args.jobs) as pool,
    ):
        fetch_model(args.bin, args.models, Path(temporary_directory))
        runs = [
            pool.submit(run_scenario, scenario, host, args, Path(temporary_directory))
            for scenario, host in selected_runs
        ]
        passed = sum(run.result() for run in runs)
    print(f"{passed} of {len(selected_runs)} passed")
    return int(passed < len(selected_runs))


if __name__ == "__main__":
    sys.exit(main())
