#!/bin/sh
# `make demo`: captures the sample home into a scratch record, and asks three languages for one id.
set -eu
built=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R examples/sample-home "$scratch/home"
record() { env -i HOME="$scratch/home" "$built/turn-record" --owner demo "$@"; }
step() { printf '\n$ turn-record %s\n' "$*"; record "$@"; }

step capture
step sessions
step recall rounding

id=$(record recall 'cafe checkout' | tail -n 1 | tr -d ' ')
record recall --show "$id" >"$scratch/turn.json"
${CC:-cc} examples/turn_id.c -Iinclude -L"$built" -lturnrecord -Wl,-rpath,"$built" -o "$scratch/turn_id"
report() { printf '%-7s %s\n' "$1" "$2"; [ "$2" = "$id" ]; }
echo
report record "$id"
report C "$("$scratch/turn_id" <"$scratch/turn.json")"
report Python "$(PYTHONPATH=bindings-python/python .venv/bin/python -c \
  'import json, sys, turnrecord; print(turnrecord.turn_id(json.load(sys.stdin)))' <"$scratch/turn.json")"
report Node "$(node -p 'require("turnrecord").turnId(JSON.parse(fs.readFileSync(0)))' <"$scratch/turn.json")"
