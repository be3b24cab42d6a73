#!/usr/bin/env bash
# Builds the Dockerfile with buildah on stand-ins for its base images, then calls the server in the
# image, on a read-only root. Needs root and micromamba.
set -euo pipefail
shopt -s extglob
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
micromamba=$(command -v micromamba) || fail "this needs micromamba on PATH"

new_debian base
buildah commit --quiet base runtime-stand-in >/dev/null
buildah copy --quiet base "$micromamba" /usr/local/bin/micromamba
buildah copy --quiet base /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
# The locale is part of the compiler cache's keys.
buildah config --env CONDA_PKGS_DIRS=/packages --env LANG="${LANG-}" base
buildah commit --quiet --rm base build-stand-in >/dev/null

# The host lends its downloads and its compiler cache. With the toolchain at the same path, what the
# conda preset has compiled is not compiled again.
need build
packages=$(micromamba info | sed -n 's/^ *package cache : //p')
ccache=$(ccache --get-config cache_dir)
mkdir -p "$packages" "$ccache"
buildah build --tag reaxis --volume "$packages:/packages" --volume "$ccache:/ccache" \
  --build-arg BUILD_IMAGE=localhost/build-stand-in \
  --build-arg RUNTIME_IMAGE=localhost/runtime-stand-in \
  --build-arg CONDA_PREFIX="$(conda_prefix build)" "$ROOT"

buildah from --name reaxis localhost/reaxis >/dev/null
root=$(buildah mount reaxis)
config() { buildah inspect --type image --format "$1" localhost/reaxis; }
read -ra entrypoint <<<"$(config '{{range .Docker.Config.Entrypoint}}{{.}} {{end}}')"
read -ra environment <<<"$(config '{{range .Docker.Config.Env}}{{.}} {{end}}')"
read -ra health_check <<<"$(config '{{range slice .Docker.Config.Healthcheck.Test 1}}{{.}} {{end}}')"
user=$(config '{{.Docker.Config.User}}')
cp -a "$root/spill" "$SCRATCH/spill"
cp -r --no-preserve=mode "$ROOT/pipelines" "$SCRATCH/pipelines"
mkdir "$root/pipelines"

# buildah cannot make a root read-only, so this does what an engine would: mounts, drops to the
# image's user and sets its environment.
# shellcheck disable=SC2016
in_image=(
  unshare --mount bash -ec '
    mount --bind -o ro "$1" "$1"
    mount --bind "$2/spill" "$1/spill"
    mount --bind -o ro "$2/pipelines" "$1/pipelines"
    for folder in dev proc sys; do mount --rbind "/$folder" "$1/$folder"; done
    exec chroot --userspec "$3" "$1" env --ignore-environment "${@:4}"
  ' - "$root" "$SCRATCH" "$user" "${environment[@]}"
)

[[ $("${in_image[@]}" id -u) != 0 ]] || fail "the image runs as root"
! "${in_image[@]}" touch /tmp/probe 2>/dev/null || fail "the root is writable"

start_server "${in_image[@]}" REAXIS_LISTEN=127.0.0.1:0 REAXIS_MEMORY_LIMIT=256MiB \
  REAXIS_PIPELINES=/pipelines "${entrypoint[@]}"
health_check=("${health_check[@]/127.0.0.1:50051/$ADDRESS}")
"${in_image[@]}" "${health_check[@]}"

expect_transpose "${in_image[@]}" \
  reaxis permute - --dtype uint8 --axes 1,0 --json --server "$ADDRESS" <<<'[[0,1,2],[3,4,5]]'

# A JPEG goes through a pipeline, and gives what the CLI makes of it by itself.
classify=(reaxis apply - --pipeline classify --to npy -o -)
"${in_image[@]}" "${classify[@]}" --server "$ADDRESS" <"$ROOT/samples/photo.jpg" >"$SCRATCH/batch"
expect_text '[1,3,224,224]' "${in_image[@]}" reaxis info - <"$SCRATCH/batch"
"${in_image[@]}" "${classify[@]}" --pipelines /pipelines <"$ROOT/samples/photo.jpg" |
  cmp - "$SCRATCH/batch"

echo 'permute()' >"$SCRATCH/pipelines/turn.chain"
kill -HUP "$SERVER"
lists_turn() { [[ $("${in_image[@]}" "${health_check[@]}") == *turn* ]]; }
eventually 30 lists_turn

! compgen -G "$root/opt/reaxis/lib/lib@(blosc|hdf5|tiff)*" || fail "the image has a format's library"

# Twice the memory limit, so the upload has to spill.
head -c 512M /dev/urandom >"$SCRATCH/large"
transpose=(reaxis permute - --from raw --dtype uint32 --axes "1,0" --to raw -o - --server "$ADDRESS")
"${in_image[@]}" "${transpose[@]}" --shape 8192,16384 <"$SCRATCH/large" >"$SCRATCH/transposed"
! cmp --quiet "$SCRATCH/large" "$SCRATCH/transposed" || fail "the transpose moved nothing"
"${in_image[@]}" "${transpose[@]}" --shape 16384,8192 <"$SCRATCH/transposed" | cmp - "$SCRATCH/large"

stop_server
! "${in_image[@]}" "${health_check[@]}" 2>/dev/null || fail "the health check passes with no server"

megabytes() { du --summarize --apparent-size --block-size=MB "$1" | cut -f1; }
say "the image works: $(megabytes "$root"), of which /opt/reaxis is $(megabytes "$root/opt/reaxis")"
