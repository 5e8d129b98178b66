# `make setup`, then `make demo` or `make test`. docs/building.md lists the other targets.

PREFIX ?= /usr/local
PYTHON ?= python3
# What `install` and the package tests build. Everything else uses the dev profile.
PROFILE ?= release

TARGET := $(or $(CARGO_TARGET_DIR),target)
DEV := $(TARGET)/debug
BUILT := $(TARGET)/$(addsuffix /,$(CARGO_BUILD_TARGET))$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
ABI := $(shell sed -n 's/^const ABI: u32 = \(.*\);/\1/p' ffi/build.rs)
MINIMUM_RUST := $(shell sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
VENV := .venv/bin
NPM := node_modules/.bin

ifeq ($(shell uname),Darwin)
SO := dylib
SONAME := libturnrecord.$(ABI).dylib
LOAD_NAME := @rpath/$(SONAME)
STATIC_LIBS := -liconv -framework CoreFoundation
else
SO := so
SONAME := libturnrecord.so.$(ABI)
LOAD_NAME := $(SONAME)
STATIC_LIBS := -lpthread -ldl -lm
endif

# Replaces a file by renaming, since writing over a loaded library crashes its process.
place = cp $(1) $(2).new && mv $(2).new $(2)

.PHONY: setup build demo test test-packages test-crashes test-harnesses lint format generate vectors bench fuzz install
.PHONY: check-macos check-minimum-rust check-dependencies check-crates test-arm64 dist test-dist

setup: build

.venv/installed: requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(VENV)/pip install --quiet -r requirements-dev.txt
	touch $@

node_modules/installed: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@

build: .venv/installed node_modules/installed
	cargo build --locked --workspace
	ln -sf libturnrecord.$(SO) $(DEV)/$(SONAME)
	$(call place,$(DEV)/libturnrecord_python.$(SO),bindings-python/python/turnrecord/_native.abi3.so)
	$(call place,$(DEV)/libturnrecord_node.$(SO),bindings-node/turnrecord.node)
	$(call place,$(DEV)/turn-record,bindings-python/python/turnrecord/turn-record)
	$(call place,$(DEV)/turn-record,bindings-node/turn-record)
	$(NPM)/tsc -p bindings-node

demo: build
	@examples/demo.sh $(DEV)

# The package tests run alone, since their builds replace files that the others use.
WORKERS ?= auto
test: build
	cargo test --locked --workspace
	node --test tests/node/*.test.mjs
	$(VENV)/pytest --numprocesses $(WORKERS) --ignore tests/test_packages.py
	$(VENV)/pytest tests/test_packages.py

# `make test` installs a wheel, a tarball and the C library. This adds the sdist and git URLs.
test-packages: build
	ALL_PACKAGES=1 $(VENV)/pytest tests/test_packages.py

test-crashes: build
	KILLS=50 $(VENV)/pytest tests/test_crashes.py

# The real harnesses, against a stand-in model. HARNESSES names a folder that has
# their packages in node_modules, and HARNESS_NODE a Node of 22.19 or later for pi.
HARNESSES ?= tests/harnesses
HARNESS_NODE ?= node

tests/harnesses/node_modules: tests/harnesses/package.json
	npm install --prefix tests/harnesses --ignore-scripts --no-package-lock --no-audit --no-fund
	touch $@

test-harnesses: build $(HARNESSES)/node_modules
	HARNESSES="$(HARNESSES)" HARNESS_NODE="$(HARNESS_NODE)" \
	  unshare --net $$([ $$(id -u) = 0 ] || echo --map-root-user) \
	  sh -c 'ip link set lo up && exec "$$@"' - $(VENV)/pytest tests/harnesses $(ARGS)

lint: build
	cargo fmt --all --check
	rustfmt --check --edition 2024 fuzz/fuzz_targets/*.rs
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir $(TARGET) -- -D warnings
	cargo clippy --locked -p turnrecord-ffi --no-default-features -- -D warnings
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy
	PYTHONPATH=bindings-python/python $(VENV)/python -m mypy.stubtest --mypy-config-file pyproject.toml turnrecord._native
	$(NPM)/biome check --error-on-warnings

# Each of these names a folder with bin/cargo. micromamba makes them, unless you name your own.
CROSS_RUST ?= $(TARGET)/rust-cross
OLDEST_RUST ?= $(TARGET)/rust-$(MINIMUM_RUST)
MACS := aarch64-apple-darwin x86_64-apple-darwin
ARM64 := aarch64-unknown-linux-gnu
conda = micromamba create --yes --quiet --prefix "$(abspath $(1))" --channel conda-forge $(2)
cargo_of = RUSTC="$(abspath $(1))/bin/rustc" "$(1)/bin/cargo"

$(TARGET)/rust-cross:
	$(call conda,$@,rust=1.94 $(addprefix rust-std-,$(MACS) $(ARM64)))

$(TARGET)/rust-$(MINIMUM_RUST):
	$(call conda,$@,rust=$(MINIMUM_RUST).0)

# `true` stands in for the C tools, which would need Apple's SDK. A check links nothing.
check-macos: $(CROSS_RUST)
	CC=true CXX=true AR=true $(call cargo_of,$(CROSS_RUST)) check --locked --workspace --all-targets \
	  $(addprefix --target ,$(MACS))

check-minimum-rust: $(OLDEST_RUST)
	$(call cargo_of,$(OLDEST_RUST)) check --locked --workspace --all-targets

# Needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
QEMU := qemu-aarch64 -L /usr/aarch64-linux-gnu
# These runs are short, so optimising the two largest crates would not pay.
FOR_ARM64 := --locked --target $(ARM64) -p turnrecord-cli -p turnrecord-core \
  $(foreach crate,tantivy turnrecord-core,--config profile.dev.package.$(crate).opt-level=0)
test-arm64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER := aarch64-linux-gnu-gcc
test-arm64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER := $(QEMU)
test-arm64: build $(CROSS_RUST)
	$(call cargo_of,$(CROSS_RUST)) build $(FOR_ARM64) --bin turn-record --test vectors
	$(call cargo_of,$(CROSS_RUST)) test $(FOR_ARM64) --test vectors
	EMULATED="$(QEMU) $(abspath $(TARGET))/$(ARM64)/debug/turn-record" $(VENV)/pytest tests/test_emulated.py

# Licences and sources, by deny.toml. CHECKS=advisories needs the network.
CHECKS ?= bans licenses sources
check-dependencies:
	cargo deny --locked check $(CHECKS)

# Builds each crate from its package, as crates.io would have it. Nothing is uploaded.
check-crates:
	cargo publish --locked --workspace --dry-run

format: .venv/installed node_modules/installed
	cargo fmt --all
	rustfmt --edition 2024 fuzz/fuzz_targets/*.rs
	$(VENV)/ruff check --fix-only --quiet
	$(VENV)/ruff format --quiet
	$(NPM)/biome check --write

# The C header, and the types, methods, schema and reference page of api/src/operations.rs.
generate:
	WRITE_GENERATED=1 cargo test --locked --workspace --test header --test generated

vectors: .venv/installed
	$(VENV)/python vectors/generate.py

# ARGS takes --reference DIR, --node PATH and a choice of suites; see bench/run.py --help.
bench: build
	cargo build --locked --release --workspace
	$(VENV)/python bench/run.py --built $(TARGET)/release $(ARGS)

SECONDS ?= 300
fuzz:
	for target in $$(cargo fuzz list); do \
	  RUSTC_BOOTSTRAP=1 cargo fuzz run --target-dir $(TARGET) $$target -- -max_total_time=$(SECONDS) -dict=fuzz/words.dict || exit 1; \
	done

dist: .venv/installed node_modules/installed
	packaging/build.sh

# Installs what `make dist` has built outside the checkout, and uses it.
test-dist: build
	DIST=dist $(VENV)/pytest tests/test_packages.py

# Installs libturnrecord. The command comes with `cargo install --path cli`, pip or npm.
LIB = $(DESTDIR)$(PREFIX)/lib
# Installs the template $(1) in the folder $(2) under lib.
fill = sed -e 's|@VERSION@|$(VERSION)|' -e 's|@SONAME@|$(SONAME)|' -e 's|@LOAD_NAME@|$(LOAD_NAME)|' \
  -e 's|@STATIC_LIBS@|$(STATIC_LIBS)|' ffi/package/$(1).in > "$(LIB)/$(2)/$(1)" && chmod 644 "$(LIB)/$(2)/$(1)"
install:
	cargo build --locked --profile $(PROFILE) $(or $(PACKAGES),-p turnrecord-ffi)
	install -d "$(DESTDIR)$(PREFIX)/include" "$(LIB)/pkgconfig" "$(LIB)/cmake/turnrecord"
	install -m 644 include/turnrecord.h "$(DESTDIR)$(PREFIX)/include"
	install -m 755 $(BUILT)/libturnrecord.$(SO) "$(LIB)/$(SONAME)"
	ln -sf $(SONAME) "$(LIB)/libturnrecord.$(SO)"
	ffi/package/archive.sh include/turnrecord.h $(BUILT)/libturnrecord.a "$(LIB)/libturnrecord.a"
	$(call fill,turnrecord.pc,pkgconfig)
	$(call fill,turnrecord-static.pc,pkgconfig)
	$(call fill,turnrecord-config.cmake,cmake/turnrecord)
	$(call fill,turnrecord-config-version.cmake,cmake/turnrecord)
