#!/bin/sh
# Publishes what a registry lacks of this version, so that a release that broke off can run again.
#
#     publish.sh npm|crates|github
#
# It runs in a checkout, with every platform's packages in dist/.
set -eu
version=$(node -p 'require("./package.json").version')

case ${1-} in
npm)
  # `turnrecord` goes last, so that nobody installs it before its binaries are there.
  for file in dist/npm/turnrecord-*-*-"$version".tgz "dist/npm/turnrecord-$version.tgz"; do
    name=$(basename "$file" "-$version.tgz")
    if [ "$(npm view "$name@$version" version 2>/dev/null)" = "$version" ]; then
      echo "$name $version is already published"
    else
      npm publish "./$file"
    fi
  done
  ;;
crates)
  # Each comes after those that it depends on. Without --registry, `cargo info` finds the checkout's.
  for name in turnrecord-core turnrecord-store turnrecord turnrecord-remote turnrecord-cli; do
    if cargo info --registry crates-io "$name@$version" >/dev/null 2>&1; then
      echo "$name $version is already published"
    else
      # `make check-crates` has built it, with no token in reach of a build script.
      cargo publish --locked --package "$name" --no-verify
    fi
  done
  ;;
github)
  gh release view "v$version" >/dev/null 2>&1 ||
    gh release create "v$version" --verify-tag --notes-file CHANGELOG.md
  uploaded=$(gh release view "v$version" --json assets --jq '.assets[].name')
  for file in dist/c/*; do
    if echo "$uploaded" | grep -qxF "$(basename "$file")"; then
      echo "$file is already published"
    else
      gh release upload "v$version" "$file"
    fi
  done
  ;;
*)
  echo "usage: publish.sh npm|crates|github" >&2
  exit 2
  ;;
esac
