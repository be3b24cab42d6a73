#!/usr/bin/env bash
# Runs each linter on the files given, or on all of the project's. `./dev lint` sets it up.
set -euo pipefail
# shellcheck source=tools/environment.sh
source "$(dirname "$0")/environment.sh"

paths=()
for path; do
  [[ -e $path ]] || fail "no such file: $path"
  paths+=("$(realpath "$path")")
done
cd "$ROOT"
# Tracked and new files, less the deleted and the generated ones.
files=$(git ls-files --cached --others --exclude-standard -- "${paths[@]}" |
  grep -vxFf <(git ls-files --deleted) | grep -v '_pb2.*\.pyi\?$') || fail "no file to lint"

failed=()

# check NAME PATTERN COMMAND...: runs the command on the files that match, if there are any.
check() {
  local name=$1 matching
  mapfile -t matching < <(grep -E "$2" <<<"$files")
  shift 2
  ((${#matching[@]})) || return 0
  say "$name"
  "$@" "${matching[@]}" || failed+=("$name")
}

# For linters that find their own files.
buf_lint() { buf lint proto; }
mypy_strict() { mypy; }
tsc_check() { npm --prefix client/node run --silent check; }

gofmt_check() { ! gofmt -d "$@" 2>&1 | grep .; }

# Vets a copy of the example, beside freshly generated stubs and on the system's gRPC.
go_vet() (
  export GO111MODULE=off
  gopath=$(mktemp -d)
  trap 'rm -rf "$gopath"' EXIT
  mkdir -p "$gopath/src/example.com"
  cp -r client/examples/go "$gopath/src/example.com/transpose"
  ln -s "$ROOT/proto" "$gopath/proto"
  cd "$gopath/src/example.com/transpose" &&
    export GOPATH=$gopath:/usr/share/gocode &&
    go generate && go vet .
)

cpp='\.(cc|h)$'
check clang-format "$cpp" clang-format-19 --dry-run --Werror
check "direction of includes" "$cpp" "$(system_python)" tools/check_includes.py
check shellcheck '\.sh$|^dev$|^\.ci/run$' shellcheck --external-sources
check gofmt '\.go$' gofmt_check
check "go vet" '\.go$' go_vet
check tsc '^client/node/|\.proto$' tsc_check
check clang-tidy "$cpp" "$(system_python)" tools/tidy.py --cache "$CACHE/tidy"
if have_conda "ruff, mypy, buf and biome"; then
  use_conda checks
  check "ruff check" '\.py$' ruff check --quiet
  check "ruff format" '\.py$' ruff format --quiet --diff
  check mypy '^(client/python/reaxis|tools)/.*\.py$' mypy_strict
  check "buf lint" '^proto/.*\.(proto|yaml)$' buf_lint
  check biome '\.[cm]?[jt]s$' biome check --error-on-warnings
fi

((${#failed[@]} == 0)) || fail "FAILED: $(printf '%s, ' "${failed[@]}" | sed 's/, $//')"
say "lint is clean"
