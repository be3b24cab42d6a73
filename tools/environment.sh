# shellcheck shell=bash
# Finds or installs what the project's scripts need. It writes nothing to standard output, which
# belongs to the program that a script goes on to run.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/reaxis

say() { echo "dev: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

on_debian_12() { grep -qsx VERSION_CODENAME=bookworm /etc/os-release; }

# The Python that sees the system's packages, whatever comes first on PATH.
system_python() { if on_debian_12; then echo /usr/bin/python3; else echo python3; fi; }

# locked COMMAND...: takes turns with the checkout's other scripts, as when a second terminal
# starts `./dev run` while `./dev serve` is still installing or building.
locked() {
  local lock
  exec {lock}<"$ROOT/dev"
  if ! flock --nonblock "$lock"; then
    say "waiting for another ./dev to finish building"
    flock "$lock"
  fi
  "$@"
  exec {lock}<&-
}

debian_packages() {
  local group
  for group; do grep -v '^#' "$ROOT/tools/debian/$group.txt"; done
}

# need GROUP...: installs whatever is missing of tools/debian/GROUP.txt.
need() {
  if on_debian_12; then locked install_missing "$@"; else name_packages "$@"; fi
}

install_missing() {
  local missing sudo=()
  mapfile -t missing < <(debian_packages "$@" | grep -vxFf <(provided_packages))
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  say "installing ${missing[*]}"
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=600)
  # An unrelated source that cannot be reached must not stop the installation.
  "${apt[@]}" update >&2 </dev/null || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 </dev/null
  # CMake looks for optional packages only when it configures.
  touch --no-create "$ROOT"/build*/CMakeCache.txt
}

provided_packages() {
  dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p'
  # Node often comes from its makers, whose package conflicts with Debian's.
  if command -v npm >/dev/null; then printf '%s\n' nodejs npm; fi
}

# Names each group once for a checkout.
name_packages() {
  local group
  mkdir -p "$ROOT/build"
  for group; do
    [[ -e $ROOT/build/named-$group ]] && continue
    say "this is not Debian 12, so install your system's equivalents of:" \
      "$(debian_packages "$group" | xargs)"
    touch "$ROOT/build/named-$group"
  done
}

# have_conda WHAT: says so when WHAT has to be skipped, or fails if REAXIS_REQUIRE_CONDA is set.
have_conda() {
  command -v micromamba >/dev/null && return
  [[ -z ${REAXIS_REQUIRE_CONDA-} ]] || fail "micromamba is not on PATH, and is needed for $1"
  say "SKIPPED $1: micromamba is not on PATH"
  return 1
}

# Where the environment of tools/conda/NAME.yml lives. Checkouts with the same list share it.
conda_prefix() {
  echo "$CACHE/conda/$1-$(grep -v '^ *#' "$ROOT/tools/conda/$1.yml" | sha256sum | cut -c-12)"
}

# use_conda NAME: puts that environment first on PATH, and makes it on first use.
use_conda() {
  command -v micromamba >/dev/null || fail "this needs micromamba on PATH"
  CONDA_PREFIX=$(conda_prefix "$1")
  mkdir -p "$CACHE/conda"
  (
    flock 9
    [[ -e $CONDA_PREFIX/complete ]] && exit
    say "installing tools/conda/$1.yml into $CONDA_PREFIX"
    rm -rf "$CONDA_PREFIX"
    micromamba create --yes --quiet --override-channels --channel conda-forge \
      --prefix "$CONDA_PREFIX" --file "$ROOT/tools/conda/$1.yml" >&2 </dev/null &&
      touch "$CONDA_PREFIX/complete"
  ) 9>"$CONDA_PREFIX.lock" || fail "could not install tools/conda/$1.yml"
  export CONDA_PREFIX PATH=$CONDA_PREFIX/bin:$PATH PYTHONNOUSERSITE=1
}
