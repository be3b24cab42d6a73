#!/usr/bin/env bash
# Builds the wheels reaxis and reaxis-core into build/dist, or into the folder given. `./dev wheel`
# sets it up.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/environment.sh"

dist=$(realpath --canonicalize-missing "${1-$ROOT/build/dist}")
cd "$ROOT"
# The environment stays off PATH, where CMake would find its libraries before the system's.
tools=$(use_conda wheel && echo "$CONDA_PREFIX/bin")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

build_wheel() {
  "$tools/python" -I -m pip wheel --quiet --no-index --no-build-isolation --no-deps "$@" >&2
}

# setuptools leaves its files beside the sources, so it gets a copy.
mkdir -p "$work/client" "$dist"
cp -r client/python "$work/client"
cp CMakeLists.txt "$work"
rm -f "$dist"/reaxis{,_core}-*.whl
build_wheel --wheel-dir "$dist" "$work/client/python"

build_wheel --wheel-dir "$work/bare" .

# Copies the libraries that the core links into its wheel, under names of their own.
PATH=$tools:$PATH auditwheel repair --wheel-dir "$dist" "$work"/bare/*.whl 2>"$work/log" >&2 ||
  fail "auditwheel failed: $(cat "$work/log")"
ls "$dist"/*.whl
