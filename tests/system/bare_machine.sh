#!/usr/bin/env bash
# Follows the README's first screen in a minimal Debian 12 that holds nothing but a clone of HEAD.
# Usage: tests/system/bare_machine.sh root|sudo [--warm]
#   root    as root; sudo: as an ordinary user who has sudo
#   --warm  lends it the host's compiler cache, read-only
set -euo pipefail
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"

# Runs inside, where the script is called again with --inside.
first_screen() {
  cd "$ROOT"
  # The network is the host's, where the usual port may be taken.
  start_server env REAXIS_LISTEN=127.0.0.1:0 ./dev serve
  { read -r call && read -r answer; } < <(grep -m1 -A1 '^\$ \./dev run' README.md | sed 's/^\$ //')
  printed=$(bash -xc "${call/localhost:50051/$ADDRESS}")
  [[ $printed == "$answer" ]] || fail "the README's call printed: $printed"
  stop_server
  ./dev test
}

case ${1-} in
  --inside)
    first_screen
    exit
    ;;
  root) user=root home=/root ;;
  sudo) user=newcomer home=/home/newcomer ;;
  *) fail "usage: $0 root|sudo [--warm]" ;;
esac

new_debian bare
root=$(buildah mount bare)
if [[ $user != root ]]; then
  buildah run bare sh -ec "apt-get update -qq; apt-get install -qq sudo; useradd --create-home $user"
  echo "$user ALL=(ALL) NOPASSWD: ALL" >"$root/etc/sudoers.d/$user"
  rm -r "$root"/var/lib/apt/lists/*
fi
git clone --quiet --no-hardlinks "$ROOT" "$root$home/reaxis"
buildah run bare chown --recursive "$user:" "$home"

warm=()
if [[ ${2-} == --warm ]]; then
  warm=(--volume "$(ccache --get-config cache_dir):/ccache:ro" --env CCACHE_DIR=/ccache
    --env CCACHE_READONLY=1 --env CCACHE_NOSTATS=1 --env CCACHE_TEMPDIR=/tmp --env LANG="${LANG-}")
fi
buildah run --user "$user" --env HOME="$home" "${warm[@]}" bare \
  "$home/reaxis/tests/system/bare_machine.sh" --inside
say "the README's first screen works as $user"
