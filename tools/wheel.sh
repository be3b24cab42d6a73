#!/usr/bin/env bash
# Usage: wheel.sh PYTHON_DIR DIST. Puts the wheels reaxis and reaxis-core into DIST. It compiles
# nothing, for the core is the one that `./dev wheel` has built into PYTHON_DIR.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/environment.sh"

built=$(realpath "$1")
dist=$(realpath --canonicalize-missing "$2")
use_conda wheel
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

build_wheel() { python -I -m pip wheel --quiet --no-index --no-build-isolation --no-deps "$@" >&2; }

# The back ends leave files beside the sources, so they get a copy.
mkdir -p "$work/client" "$dist"
cp -r "$ROOT/client/python" "$work/client"
rm -rf "$work/client/python/build"
cp "$ROOT"/{CMakeLists.txt,pyproject.toml} "$work"
cp "$built"/reaxis_core/*.so "$work/client/python/core/reaxis_core"
cd "$work"

rm -f "$dist"/reaxis{,_core}-*.whl
build_wheel --wheel-dir "$dist" ./client/python
build_wheel --wheel-dir bare -C wheel.cmake=false -C wheel.platlib=true .
# Copies the libraries that the core links into its wheel, under names of their own.
auditwheel repair --wheel-dir "$dist" bare/*.whl &>log || fail "auditwheel failed: $(cat log)"
# conda-forge's compiler needs a new libstdc++, which a manylinux tag can only express as a new glibc.
# That would keep the wheel from conda's own Pythons on the system that built it.
core=$(echo "$dist"/reaxis_core-*.whl)
python -I -m pip install --dry-run --no-index --no-deps "$core" &>/dev/null ||
  python -I -m wheel tags --remove --platform-tag "linux_$(uname -m)" "$core" >/dev/null
ls "$dist"/*.whl
