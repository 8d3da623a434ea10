# A tag such as v0.1.0 makes a draft release, with one archive of the five programs for each platform.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    uses: ./.github/workflows/check.yml

  packages:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.100 && rustup default 1.100
      - run: .ci/packages

  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest available Linux runner, because a binary requires the glibc version of its build or newer.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.100 && rustup default 1.100
      - run: cargo build --release --locked --workspace --bins
      - run: .ci/smoke target/release
      - name: Pack
        run: |
          test "$(target/release/memvault --version)" = "memvault ${GITHUB_REF_NAME#v}"
          name="memvault-$GITHUB_REF_NAME-$(rustc --print host-tuple)"
          mkdir "$name" archives
          for program in memvault memmcp memhooks memrules memgrade; do
            cp "target/release/$program" "$name"
          done
          cp README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT "$name"
          tar --create --gzip --file "archives/$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: archives

  publish:
    needs: [check, packages, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: archives
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd archives && sha256sum -- *.tar.gz >SHA256SUMS)
          awk '/^## / { section++; next } section == 1' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" archives/* --draft --verify-tag --notes-file notes.md
