#!/usr/bin/env bash
# Runs a permutation, outside the checkout, by each way of getting reaxis: the wheels, pip from a git
# URL, the .deb, find_package and FetchContent. The git URL is a clone of HEAD. Needs root.
set -euo pipefail
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
need build test system

"$ROOT/dev" build reaxis reaxis-server
cd "$SCRATCH"
mkdir share
git clone --quiet --no-hardlinks "$ROOT" share/reaxis
git -C share/reaxis checkout --quiet -B main

pip() { "$(system_python)" -m pip --quiet "$@" --no-build-isolation --no-deps --no-index; }

python_transpose() {
  PYTHONPATH=$SCRATCH/$1 "$(system_python)" -c '
import sys, numpy, reaxis
assert reaxis.__file__.startswith(sys.argv[1])
print(reaxis.Client(sys.argv[2]).permute(numpy.arange(6).reshape(2, 3), (1, 0)))
' "$SCRATCH/$1" "$ADDRESS"
}

start_server "$ROOT/build/bin/reaxis-server" --listen 127.0.0.1:0
pip wheel share/reaxis/client/python
pip install --target from-wheel ./reaxis-*.whl
expect_transpose python_transpose from-wheel
say "the wheel works"
pip install --target from-git "git+file://$SCRATCH/share/reaxis#subdirectory=client/python"
expect_transpose python_transpose from-git
say "pip from git works"
stop_server

in_process='import numpy, reaxis; print(reaxis.permute(numpy.arange(6).reshape(2, 3)))'
tools=$(use_conda wheel && command -v python)
"$tools" -m pip --quiet install --no-build-isolation --no-deps --no-index --target from-git \
  "git+file://$SCRATCH/share/reaxis"
expect_transpose env PYTHONPATH=from-git "$(system_python)" -c "$in_process"
say "the core from git works"

new_debian debian
inside() { buildah run --volume "$SCRATCH/share:/share" --workingdir /share debian "$@"; }
apt_get() { inside env DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends "$@" >/dev/null; }

cpack --config "$ROOT/build/CPackConfig.cmake" -B packages
mv packages/*.deb share
cd share
apt_get update
"$ROOT/dev" wheel dist
apt_get install python3-numpy python3-pip
inside pip --quiet install --no-deps --no-index --target site dist/*.whl
expect_transpose inside env PYTHONPATH=site python3 -c "$in_process"
say "both wheels work without the build's libraries"

apt_get install ./reaxis_*.deb
inside reaxis-server --version
expect_transpose inside sh -c "echo '[[0,1,2],[3,4,5]]' | reaxis permute - --dtype uint8 --axes 1,0 --json"
say "the .deb works"

# example LANGUAGE N: the Nth block in that language of the manual's page on installing.
example() {
  awk -v fence="\`\`\`$1" -v n="$2" '/^```/ { on = $0 == fence && ++seen == n; next } on' \
    "$ROOT/docs/install.md"
}

# try_project NAME N [CMAKE_OPTION...]
try_project() {
  mkdir "$1"
  example cpp 1 >"$1/main.cc"
  example cmake "$2" >"$1/CMakeLists.txt"
  inside cmake -G Ninja -S "$1" -B "$1/build" "${@:3}"
  inside cmake --build "$1/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  expect_transpose inside "$1/build/transpose"
  say "$1 works"
}

apt_get install ./libreaxis-dev_*.deb cmake g++ git ninja-build
inside test ! -e /usr/include/grpcpp
try_project find_package 1
apt_get remove reaxis libreaxis-dev
try_project FetchContent 2 -DCMAKE_BUILD_TYPE=Debug -DREAXIS_URL=file:///share/reaxis
