name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
  # An advisory may appear while nothing changes here.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - uses: actions/setup-node@v5
        with: { node-version: 20 }
      # Each Clippy has new lints, so the version is fixed.
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - if: runner.os == 'Linux'
        run: sudo .ci/install
      - if: runner.os == 'macOS'
        run: for tool in age cmake pkg-config zstd; do command -v "$tool" || brew install "$tool"; done
      - run: make setup lint demo
      # ../shared is not in the repository, and under CI=true a test fails for want of it. GitHub
      # does not promise that `env` can change CI, so the command does.
      - run: CI=false make test

  minimum-rust:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml).0
          rustup toolchain install "$version" --profile minimal
          make check-minimum-rust OLDEST_RUST="$(rustc "+$version" --print sysroot)"

  dependencies:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked cargo-deny@0.19.0
      - run: make check-dependencies CHECKS=all
