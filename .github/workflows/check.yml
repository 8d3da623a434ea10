name: Check

on:
  push:
    branches: [main]
  pull_request:
  # Advisories are published independently of commits to this repository.
  schedule:
    - cron: "0 5 * * 1"
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-22.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: "26"
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.100 --component clippy,rustfmt && rustup default 1.100
      - run: .ci/run
        shell: bash --login -e {0}

  advisories:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: EmbarkStudios/cargo-deny-action@v2
        with:
          command: check advisories
