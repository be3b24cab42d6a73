#!/usr/bin/env bash
# Usage: pack.sh NODE_DIR DIST. Puts the npm package reaxis-core into DIST. It compiles nothing, for
# the core is the one that `./dev pack` has built into NODE_DIR.
set -euo pipefail

mkdir -p "$2"
dist=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/lib"
cp "$1"/{core.node,index.js,package.json} "$work"
# It carries the libraries that the core links, except those that Node needs too.
ldd "$1/core.node" | sed -nE '/^\s*lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so/d; s/.* => (.*) \(.*/\1/p' |
  xargs -d '\n' cp --dereference -t "$work/lib"
cd "$work"
echo "$dist/$(npm pack --silent --pack-destination "$dist")"
