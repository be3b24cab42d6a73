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

debian_release() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release 2>/dev/null; }

# Debian 12 and 13 get their own packages. Any other Linux gets conda-forge's, as does whoever asks.
uses_apt() { [[ -z ${REAXIS_DEV_CONDA-} && $(debian_release) =~ ^(bookworm|trixie)$ ]]; }

# The Python that sees the packages of `need test`, whatever comes first on PATH.
system_python() {
  if uses_apt; then echo /usr/bin/python3; else echo "$(conda_prefix test)/bin/python"; fi
}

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

# need GROUP...: installs whatever is missing of tools/debian/GROUP.txt, or of its equivalent.
need() {
  if uses_apt; then
    locked install_missing "$@"
    return
  fi
  # The toolchain goes on PATH last, so that CMake finds its libraries first.
  local group
  for group in $(printf '%s\n' "$@" | tac); do
    case $group in
      build | test) use_conda "$group" ;;
      *) name_packages "$group" ;;
    esac
  done
}

install_missing() {
  local missing sudo=()
  mapfile -t missing < <(debian_packages "$@" | grep -vxFf <(provided_packages))
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      fail "set REAXIS_DEV_CONDA=1 to do without root, or as root run: apt-get install ${missing[*]}"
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

# Names a group that has no equivalent in tools/conda, once for a checkout.
name_packages() {
  [[ $1 == peers || -e $ROOT/build/named-$1 ]] && return
  say "install your system's equivalents of Debian's $(debian_packages "$1" | xargs)"
  mkdir -p "$ROOT/build"
  touch "$ROOT/build/named-$1"
}

# Puts micromamba on PATH if it can be had. Someone who has conda or mamba gets it through that.
find_micromamba() {
  command -v micromamba >/dev/null && return
  local own=$CACHE/micromamba installer
  if [[ ! -x $own/bin/micromamba ]]; then
    installer=$(type -P mamba conda | head -1)
    [[ $installer ]] || return 1
    say "installing micromamba into $own"
    locked "$installer" create --yes --quiet --override-channels --channel conda-forge \
      --prefix "$own" micromamba >&2 </dev/null
  fi
  PATH=$PATH:$own/bin
  command -v micromamba >/dev/null
}

NO_MICROMAMBA="none of micromamba, mamba and conda is on PATH. micromamba is one file, which needs\
 no root; see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"

# have_conda WHAT: says so when WHAT has to be skipped, or fails if REAXIS_REQUIRE_CONDA is set.
have_conda() {
  find_micromamba && return
  [[ -z ${REAXIS_REQUIRE_CONDA-} ]] || fail "cannot run $1: $NO_MICROMAMBA"
  say "SKIPPED $1: $NO_MICROMAMBA"
  return 1
}

# Where the environment of tools/conda/NAME.yml lives. Checkouts with the same list share it.
conda_prefix() {
  echo "$CACHE/conda/$1-$(grep -v '^ *#' "$ROOT/tools/conda/$1.yml" | sha256sum | cut -c-12)"
}

# use_conda NAME: puts that environment first on PATH, and makes it on first use.
use_conda() {
  find_micromamba || fail "cannot install tools/conda/$1.yml: $NO_MICROMAMBA"
  CONDA_PREFIX=$(conda_prefix "$1")
  mkdir -p "$CACHE/conda"
  (
    flock 9
    [[ -e $CONDA_PREFIX/complete ]] && exit
    say "installing tools/conda/$1.yml into $CONDA_PREFIX"
    rm -rf "$CONDA_PREFIX"
    # With --quiet, micromamba would not say why it failed.
    micromamba create --yes --override-channels --channel conda-forge \
      --prefix "$CONDA_PREFIX" --file "$ROOT/tools/conda/$1.yml" >/dev/null </dev/null &&
      touch "$CONDA_PREFIX/complete"
  ) 9>"$CONDA_PREFIX.lock" || fail "could not install tools/conda/$1.yml"
  export CONDA_PREFIX PATH=$CONDA_PREFIX/bin:$PATH PYTHONNOUSERSITE=1
}
