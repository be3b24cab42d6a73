#!/usr/bin/env bash
# Runs the fuzzers of build-fuzz, one on each core. `./dev fuzz` builds them first.
#
#   tools/fuzz.sh SECONDS NAME...
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/environment.sh"

# What a fuzzer has learnt stays in its folder for the next run, beside its log and what it found.
fuzz_one() {
  local seconds=$1 name=$2
  local folder=$ROOT/build-fuzz/runs/$name
  mkdir -p "$folder/corpus"
  if "$ROOT/build-fuzz/tests/bin/${name}_fuzz" -max_total_time="$seconds" -timeout=60 \
    -artifact_prefix="$folder/" "$folder/corpus" "$ROOT/tests/fuzz/corpus/$name" &>"$folder/log"; then
    echo "$name: $(grep '^Done' "$folder/log")"
  else
    echo "$name: FAILED; see $folder/log"
    return 1
  fi
}

export -f fuzz_one
export ROOT UBSAN_OPTIONS=${UBSAN_OPTIONS-print_stacktrace=1}
printf '%s\n' "${@:2}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz_one "$@"' _ "$1" ||
  fail "a fuzzer found a fault"
