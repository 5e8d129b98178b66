name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, os: linux, cpu: x64 }
          - { runner: ubuntu-22.04-arm, os: linux, cpu: arm64 }
          - { runner: macos-15-intel, os: darwin, cpu: x64 }
          - { runner: macos-15, os: darwin, cpu: arm64 }
    runs-on: ${{ matrix.runner }}
    env:
      OS: ${{ matrix.os }}
      CPU: ${{ matrix.cpu }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - uses: actions/setup-node@v5
        with: { node-version: 20 }
      - run: rustup update stable && rustup default stable
      - name: What the C package's tests need
        run: |
          if [ "$OS" = linux ]; then
            sudo apt-get update -qq && sudo apt-get install -y -qq cmake libzstd-dev pkg-config valgrind
          else
            for tool in cmake pkg-config zstd; do command -v "$tool" || brew install "$tool"; done
          fi
      - name: Install and use each package
        run: make setup && PROFILE=release .venv/bin/pytest tests/test_vectors.py tests/test_packages.py
        env:
          # The shared test data is not in the repository, so those tests skip.
          CI: "false"
      - name: Wheel
        run: |
          export MATURIN_PEP517_ARGS=--locked
          if [ "$OS" = linux ]; then
            MATURIN_PEP517_ARGS="--locked --zig --compatibility manylinux_2_28"
          fi
          pip install "maturin[zig]>=1.9.4,<2"
          pip wheel --no-build-isolation --no-deps --wheel-dir dist/pip .
      - name: npm platform package
        run: |
          npm run prepare
          mkdir -p "dist/npm" platform
          cp bindings-node/turnrecord.node bindings-node/turn-record LICENSE platform
          jq --arg os "$OS" --arg cpu "$CPU" \
            '{name: "turnrecord-\($os)-\($cpu)", version, description, license, os: [$os], cpu: [$cpu], main: "turnrecord.node"}' \
            package.json > platform/package.json
          npm pack ./platform --pack-destination dist/npm
      - name: C archive
        run: |
          make install DESTDIR="$PWD/stage"
          mkdir -p dist/c
          tar -czf "dist/c/libturnrecord-$OS-$CPU.tar.gz" -C stage/usr/local include lib
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.os }}-${{ matrix.cpu }}", path: dist }

  publish:
    if: startsWith(github.ref, 'refs/tags/')
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - uses: actions/download-artifact@v5
        with: { path: dist, merge-multiple: true }
      - name: The tag is the packages' version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
      - run: pipx run build --sdist --outdir dist/pip
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: { packages-dir: dist/pip }
      - name: npm
        run: |
          npm ci --ignore-scripts
          npx tsc -p bindings-node
          npm pkg delete scripts
          for platform in linux-x64 linux-arm64 darwin-x64 darwin-arm64; do
            npm pkg set "optionalDependencies.turnrecord-$platform=${GITHUB_REF_NAME#v}"
          done
          for package in ./dist/npm/*.tgz .; do npm publish "$package"; done
      - name: C
        run: gh release create "$GITHUB_REF_NAME" dist/c/* --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
