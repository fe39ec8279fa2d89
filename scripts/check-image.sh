#!/usr/bin/env bash
# Builds the Dockerfile with buildah, and gets a prediction from it on a read-only root file system.
#
#   scripts/check-image.sh [WORK_DIR]
#
# Needs root, buildah, debootstrap, curl and python3, but no container engine and no image registry: the base
# is made with debootstrap. A WORK_DIR is kept, so that a second run finds the base there.
set -euo pipefail

work=$(realpath "${1:-$(mktemp -d)}")
keep=${1:+yes}
cd "$(dirname "$0")/.."
mkdir -p "$work"
export BUILDAH_ISOLATION=chroot
buildah() { command buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@"; }
fail() { echo "check-image: $*" >&2; exit 1; }
clean_up() {
  if [[ -n ${server:-} ]]; then kill "$server" 2>/dev/null || true; fi
  buildah rm --all >/dev/null
  [[ $keep ]] || rm -rf "$work"
}
trap clean_up EXIT

make_base() {
  debootstrap --variant=minbase --include=python3,python3-venv bookworm "$work/base" >"$work/debootstrap.log"
  rm -rf "$work"/base/var/cache/apt/archives/*.deb "$work"/base/var/lib/apt/lists/* "$work"/base/dev/*
  # pip trusts what this host trusts, which matters behind a proxy.
  cp /etc/ssl/certs/ca-certificates.crt "$work/base/etc/ssl/certs/"
  printf '[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n' >"$work/base/etc/pip.conf"
  local scratch
  scratch=$(buildah from scratch)
  buildah add --quiet "$scratch" "$work/base" /
  buildah commit --quiet --rm "$scratch" wearline-base
  rm -rf "$work/base"
}

buildah inspect --type image localhost/wearline-base >/dev/null 2>&1 || make_base
# Only Docker's format keeps a HEALTHCHECK.
buildah build --format docker --pull-never --build-arg BASE=localhost/wearline-base --tag wearline .

container=$(buildah from --pull-never localhost/wearline)
root=$(buildah mount "$container")
config() {
  buildah inspect --type image localhost/wearline |
    python3 -c "import json, sys; c = json.load(sys.stdin)['Docker']['config']; print(*$1, sep='\n')"
}
mapfile -t variables < <(config "c['Env']")
mapfile -t start < <(config "c['Entrypoint'] + c['Cmd']")
mapfile -t health < <(config "c['Healthcheck']['Test'][1:]")
user=$(config "[c['User']]")
port=$(python3 -c "import socket; print(socket.create_server(('127.0.0.1', 0)).getsockname()[1])")
key=$(python3 -c "import secrets; print(secrets.token_hex())")

[[ $(config "c['Volumes']") == /data ]] || fail "the image has no volume at /data"
rm -rf "$work/volume" && cp -a "$root/data" "$work/volume"  # as Docker makes a new one

# `buildah run` has no read-only mode, so the image's files are mounted read-only in a private namespace.
inside=(
  unshare --mount sh -ec '
    mount --bind "$0" "$0"; mount -o remount,bind,ro "$0"
    mount --bind "$1" "$0/data"; shift
    mount --rbind /dev "$0/dev"; mount -t proc proc "$0/proc"; mount --rbind /sys "$0/sys"
    exec "$@"' "$root" "$work/volume"
  chroot --userspec "$user" "$root"
  env -i "${variables[@]}" WEARLINE_HOST=127.0.0.1 "WEARLINE_PORT=$port" "WEARLINE_API_KEY=$key"
)

[[ $("${inside[@]}" id -u) != 0 ]] || fail "the image runs as root"
! "${inside[@]}" touch /tmp/written 2>/dev/null || fail "the root file system is writable"
[[ -z $(find "$root/opt/wearline" -type d -name torch) ]] || fail "the image holds torch"
[[ $(find "$root/opt/wearline" -name 'predictor.*.pyc') ]] || fail "the image holds no bytecode"
! "${inside[@]}" "${health[@]}" 2>/dev/null || fail "the health check passes with no service"

"${inside[@]}" "${start[@]}" &
server=$!
for _ in {1..60}; do "${inside[@]}" "${health[@]}" 2>/dev/null && break; sleep 0.5; done
"${inside[@]}" "${health[@]}" || fail "the health check does not pass"

call() { curl --silent --show-error --fail --noproxy '*' --header "Authorization: Bearer $key" "$@"; }
call "http://127.0.0.1:$port/sample.csv" |
  call --header 'Content-Type: text/csv' --data-binary @- "http://127.0.0.1:$port/predict/batch" >"$work/reply.json"
python3 - "$work/reply.json" <<'PYTHON'
import json, sys
first = json.load(open(sys.argv[1]))["items"][0]
print("Synthetic asset {asset_id} is {state}, with a RUL of {rul}.".format(**first))
PYTHON

call "http://127.0.0.1:$port/sample.csv" | call --data-binary @- "http://127.0.0.1:$port/readings" >/dev/null
[[ -s $work/volume/wearline.db ]] || fail "the store is not on the volume"
"${inside[@]}" python -c "import psycopg" || fail "the image has no driver for PostgreSQL"

kill "$server"
wait "$server" || [[ $? == 143 ]] || fail "the service did not stop cleanly"
server=
echo "The image takes $(du -sm "$root" | cut -f1) MiB, $(du -sm "$root/opt/wearline" | cut -f1) of them in /opt/wearline."
