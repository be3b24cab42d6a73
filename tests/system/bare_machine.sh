#!/usr/bin/env bash
# Follows the README's first screen on a minimal system that holds nothing but a clone of HEAD.
set -euo pipefail
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"

USAGE="usage: $0 root|sudo|conda [--debian 12|13] [--warm] [--run COMMAND]
  root      on Debian, as root
  sudo      on Debian, as an ordinary user who has sudo
  conda     on a Linux that ./dev does not know, as an ordinary user who has only micromamba
  --warm    lends it the host's compiler cache, read-only
  --run     runs that in the clone instead, such as './dev build build.ninja' to only configure"

# Runs inside, where the script is called again with --inside.
first_screen() {
  cd "$ROOT"
  # The network is the host's, where the usual port may be taken.
  start_server env REAXIS_LISTEN=127.0.0.1:0 ./dev serve
  say "from the clone to a listening server took $SECONDS s"
  transcript=$(awk '/^```/ && inside { exit } inside; /^```console/ { inside = 1 }' README.md)
  printed=$(bash -exc "$(sed -n "s/localhost:50051/$ADDRESS/; s/^\$ //p" <<<"$transcript")")
  [[ $printed == "$(grep -v '^\$ ' <<<"$transcript")" ]] || fail "the README's job printed: $printed"
  say "from the clone to the first result took $SECONDS s"
  stop_server
  ./dev test
}

way=${1-}
case $way in
  --inside)
    first_screen
    exit
    ;;
  root) user=root home=/root ;;
  sudo | conda) user=newcomer home=/home/newcomer ;;
  *) fail "$USAGE" ;;
esac

version=12 command="tests/system/bare_machine.sh --inside"
options=(--user "$user" --env HOME="$home" --workingdir "$home/reaxis")
while shift && (($#)); do
  case $1 in
    --debian) version=${2?$USAGE} && shift ;;
    --run) command=${2?$USAGE} && shift ;;
    --warm)
      options+=(--volume "$(ccache --get-config cache_dir):/ccache:ro" --env CCACHE_DIR=/ccache
        --env CCACHE_READONLY=1 --env CCACHE_NOSTATS=1 --env CCACHE_TEMPDIR=/tmp --env LANG="${LANG-}")
      ;;
    *) fail "$USAGE" ;;
  esac
done

new_debian bare "$version"
root=$(buildah mount bare)
[[ $user == root ]] || buildah run bare useradd --create-home "$user"
if [[ $way == sudo ]]; then
  buildah run bare sh -ec "apt-get update -qq; apt-get install -qq sudo"
  echo "$user ALL=(ALL) NOPASSWD: ALL" >"$root/etc/sudoers.d/$user"
  rm -r "$root"/var/lib/apt/lists/*
elif [[ $way == conda ]]; then
  rm "$root"/etc/{os-release,debian_version} "$root"/usr/bin/{apt,dpkg}*
  echo ID=other >"$root/etc/os-release"
  micromamba=$(command -v micromamba) || fail "this needs micromamba on PATH"
  cp "$micromamba" "$root/usr/local/bin/"
  install -D -m 644 -t "$root/etc/ssl/certs" /etc/ssl/certs/ca-certificates.crt
fi
# On the host's network, npm has to trust what the host trusts.
cp /etc/ssl/certs/ca-certificates.crt "$root/etc/host-roots.crt"
options+=(--env NODE_EXTRA_CA_CERTS=/etc/host-roots.crt)
git clone --quiet --no-hardlinks "$ROOT" "$root$home/reaxis"
buildah run bare chown --recursive "$user:" "$home"

buildah run "${options[@]}" bare bash -ec "$command"
say "$command works on the way '$way'"
