#!/bin/bash
# Builds the lab's root file system in $1. Debian 12's Docker is too old, so this is Debian 13.
set -euo pipefail

packages=(
    docker.io docker-cli docker-buildx docker-compose pigz
    docker-registry nginx-light dnsmasq-base socat openssl ca-certificates
    qemu-user qemu-user-binfmt
    curl git iproute2 jq mount procps time
)
mmdebstrap --variant=apt --include="${packages[*]}" \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/'{doc,locale,man}'/*' \
    trixie "$1"
