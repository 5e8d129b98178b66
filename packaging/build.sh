#!/bin/sh
# `make dist`: builds this platform's packages into dist/, as a release publishes them.
set -eu
cd "$(dirname "$0")/.."
PATH=$PWD/.venv/bin:$PATH

# Naming the target keeps these builds apart from those of `make bench`, which link differently.
CARGO_BUILD_TARGET=$(rustc --print host-tuple)
export CARGO_BUILD_TARGET
export MATURIN_PEP517_ARGS=--locked PROFILE=release
if [ "$(uname)" = Linux ]; then
  pip install --quiet -r packaging/requirements.txt
  # One linker for every package, so that they share what is compiled.
  linker=CARGO_TARGET_$(echo "$CARGO_BUILD_TARGET" | tr a-z- A-Z_)_LINKER
  export GLIBC=2.28 CC="$PWD/packaging/zig-cc" "$linker=$PWD/packaging/zig-cc"
  MATURIN_PEP517_ARGS="--locked --compatibility manylinux_$(echo $GLIBC | tr . _)"
else
  # The first macOS for arm64. Without it, C is compiled for the version of this Mac.
  export MACOSX_DEPLOYMENT_TARGET=11.0
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir -p dist/pip dist/npm dist/c

npm run prepare
node packaging/npm.mjs dist/npm

pip wheel --no-build-isolation --no-deps --wheel-dir dist/pip .

# With the command, Cargo chooses the features that it has already built.
make install DESTDIR="$work" PREFIX= PACKAGES="-p turnrecord-ffi -p turnrecord-cli"
cp LICENSE "$work"
platform=$(node -p 'process.platform + "-" + process.arch')
# COPYFILE_DISABLE keeps Apple's tar from adding `._` files.
COPYFILE_DISABLE=1 tar -czf "dist/c/libturnrecord-$platform.tar.gz" -C "$work" LICENSE include lib

if [ "$(uname)" = Linux ]; then python packaging/check_glibc.py "$GLIBC" dist/*/*; fi
wc -c dist/*/*
