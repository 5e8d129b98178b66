# A tag builds and publishes. A run by hand on a branch only builds. See docs/building.md.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: The tag is the packages' version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: make check-crates
      - run: pipx run build --sdist --outdir dist/pip
      - uses: actions/upload-artifact@v7
        with: { name: source, path: dist, overwrite: true }

  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - uses: actions/setup-node@v5
        with: { node-version: 20 }
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq cmake libzstd-dev pkg-config valgrind
      - if: runner.os == 'macOS'
        run: for tool in cmake pkg-config zstd; do command -v "$tool" || brew install "$tool"; done
      - run: make dist
      - run: make test-dist
      # ../shared is not in the repository, so its vectors skip.
      - run: CI=false .venv/bin/pytest tests/test_vectors.py
      - name: Only one runner hands on the npm package that all of them make
        if: matrix.runner != 'ubuntu-24.04'
        run: rm dist/npm/turnrecord-[0-9]*.tgz
      - uses: actions/upload-artifact@v7
        with: { name: "${{ matrix.runner }}", path: dist, overwrite: true }

  # One job a registry, so that one's failure holds up no other. Each skips what is already there.
  publish:
    if: github.ref_type == 'tag'
    needs: [source, build]
    strategy:
      fail-fast: false
      matrix:
        registry: [pypi, npm, crates, github]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      # Trusted publishing needs npm 11.5.1, which comes with Node 24.
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - uses: actions/download-artifact@v8
        with: { path: dist, merge-multiple: true }

      - if: matrix.registry == 'pypi'
        uses: pypa/gh-action-pypi-publish@release/v1
        with: { packages-dir: dist/pip, skip-existing: true }

      # npm and crates.io can trust a workflow only for a package that they have. So the first
      # release takes a token, and once that secret is deleted the workflow's identity serves.
      - if: matrix.registry == 'npm'
        run: |
          if [ -n "$NPM_TOKEN" ]; then
            npm config set "$(npm config get registry | sed 's/^https://'):_authToken" "$NPM_TOKEN"
          fi
          packaging/publish.sh npm
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}

      - if: matrix.registry == 'crates'
        run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - if: matrix.registry == 'crates' && env.HAS_TOKEN == 'false'
        id: crates
        uses: rust-lang/crates-io-auth-action@v1
      - if: matrix.registry == 'crates'
        run: packaging/publish.sh crates
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN || steps.crates.outputs.token }}

      - if: matrix.registry == 'github'
        run: packaging/publish.sh github
        env:
          GH_TOKEN: ${{ github.token }}
    env:
      # A step's `if` cannot read a secret.
      HAS_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN != '' }}
