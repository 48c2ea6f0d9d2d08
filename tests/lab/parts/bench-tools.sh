#!/bin/bash
# Builds in $1 the fastest compressors that Debian has, and the context of the external Dockerfile frontend's image.
set -euo pipefail

mmdebstrap --variant=extract --include=xz-utils,libdeflate-tools trixie "$1/compressors"

work=$1/work
packages=(
    golang-go
    golang-github-{agext-levenshtein,containerd-stargz-snapshotter,docker-docker,gofrs-flock,google-shlex}-dev
)
mmdebstrap --variant=extract --include="${packages[*]}" trixie "$work"
env --ignore-environment GOROOT="$(realpath "$work/usr/lib/go")" GOPATH="$work/usr/share/gocode" \
    GOCACHE="$work/cache" GOTMPDIR="$work" GO111MODULE=off CGO_ENABLED=0 \
    "$work/usr/lib/go/bin/go" build -ldflags='-s -w' \
    -o "$1/frontend/dockerfile-frontend" github.com/moby/buildkit/frontend/dockerfile/cmd/dockerfile-frontend
rm -rf "$work"
cat >"$1/frontend/Dockerfile" <<'END'
FROM scratch
COPY dockerfile-frontend /
LABEL moby.buildkit.frontend.network.none=true
ENTRYPOINT ["/dockerfile-frontend"]
END
