#!/usr/bin/env bash
# Cross-compiles the core for aarch64 and runs its C++ tests under qemu-user.
# Usage: tests/system/aarch64.sh [TEST...]
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/../../tools/environment.sh"
need build aarch64

# Unpacked and never installed, since installing them would move the host's libc to their version.
sysroot=$CACHE/debian-12-arm64
if [[ ! -d $sysroot ]]; then
  mkdir -p "$CACHE"
  mmdebstrap --quiet --variant=extract --architectures=arm64 \
    --include=libabsl-dev,libgmock-dev,libhwy-dev,libtbb-dev bookworm "$sysroot.$$"
  mv "$sysroot.$$" "$sysroot"
fi

libraries=$sysroot/usr/lib/aarch64-linux-gnu
export CCACHE_BASEDIR=$ROOT CCACHE_NOHASHDIR=1
cmake -S "$ROOT" -B "$ROOT/build-aarch64" -G Ninja \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_FLAGS=-Wno-psabi \
  -DCMAKE_FIND_ROOT_PATH="$sysroot" -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY \
  -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
  -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-cpu;neoverse-n1;-L;$sysroot" \
  -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$libraries" \
  -DREAXIS_BUILD_SERVICE=OFF
ninja -C "$ROOT/build-aarch64" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@"
ctest --test-dir "$ROOT/build-aarch64" --output-on-failure --no-tests=error \
  --tests-regex "^($(IFS='|' && echo "${*:-.*}"))$"
