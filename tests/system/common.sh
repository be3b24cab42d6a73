# shellcheck shell=bash
# What the scripts of this folder share: a scratch folder, and containers without a Docker engine.
# shellcheck source=tools/environment.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/environment.sh"

SCRATCH=$(mktemp -d)
chmod 755 "$SCRATCH"

# In turn, last first, since a later program may need an earlier one in order to stop.
clean_up() {
  local job
  for job in $(jobs -pr | tac); do kill "$job" && wait "$job"; done || true
  rm -rf --one-file-system "$SCRATCH"
}
trap clean_up EXIT

# Images and containers live in the scratch folder, and share the host's network.
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
buildah() {
  command buildah --storage-driver vfs --root "$SCRATCH/images" --runroot "$SCRATCH/run" "$@"
}

# new_debian NAME [12|13]: makes a container of a minimal Debian, trimmed as its slim image is.
new_debian() {
  ((EUID == 0)) || fail "a throwaway Debian needs root"
  need system
  local version=${2-12} suites=([12]=bookworm [13]=trixie)
  local archive=$CACHE/debian-$version.tar
  if [[ ! -e $archive ]]; then
    mkdir -p "$CACHE"
    mmdebstrap --quiet --variant=minbase --format=tar \
      --dpkgopt='path-exclude=/usr/share/'{doc,info,locale,man}'/*' "${suites[version]}" "$archive.$$"
    mv "$archive.$$" "$archive"
  fi
  buildah from --name "$1" scratch >/dev/null
  buildah add --quiet "$1" "$archive" /
  buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$1"
}

# expect_transpose COMMAND...: the command must print the transpose of [[0,1,2],[3,4,5]].
expect_transpose() {
  local printed
  printed=$("$@")
  [[ $(tr -cd '0-9' <<<"$printed") == *031425 ]] || fail "$* printed: $printed"
}

# expect_text TEXT COMMAND...: the command must print the text, white space aside.
expect_text() {
  local printed
  printed=$("${@:2}")
  [[ ${printed//[[:space:]]/} == *"$1"* ]] || fail "${*:2} printed: $printed"
}

# eventually SECONDS COMMAND...: retries it while the last program started in the background lives.
eventually() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@"; do
    if ! kill -0 $! || ((SECONDS > deadline)); then fail "waited in vain for: $*"; fi
    sleep 0.5
  done
}

# start_server COMMAND...: sets SERVER to its process id, and ADDRESS to where it listens.
start_server() {
  : >"$SCRATCH/stdout"
  "$@" >"$SCRATCH/stdout" &
  SERVER=$!
  # Long enough for `./dev serve` to install and build first.
  eventually 3600 grep -q '^listening on ' "$SCRATCH/stdout"
  # shellcheck disable=SC2034
  ADDRESS=$(sed -n 's/^listening on //p' "$SCRATCH/stdout")
}

# The server must exit with 0 on SIGTERM.
stop_server() {
  kill "$SERVER"
  wait "$SERVER"
}
