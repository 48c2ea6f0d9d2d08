#!/bin/bash
# Builds a layer in $1 that holds buildctl. Debian ships only its source, along with Docker's.
set -euo pipefail

work=$1/work
packages=(
    golang-go
    golang-github-{docker-docker,gofrs-flock,google-shlex,pkg-profile,tonistiigi-vt100}-dev
)
mmdebstrap --variant=extract --include="${packages[*]}" trixie "$work"

# The client mostly waits for the daemon, so optimising it would only lengthen the set-up.
env --ignore-environment GOROOT="$(realpath "$work/usr/lib/go")" GOPATH="$work/usr/share/gocode" \
    GOCACHE="$work/cache" GOTMPDIR="$work" GO111MODULE=off CGO_ENABLED=0 \
    "$work/usr/lib/go/bin/go" build -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
    -o "$1/usr/local/bin/buildctl" github.com/moby/buildkit/cmd/buildctl
rm -rf "$work"
