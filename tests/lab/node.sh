#!/bin/bash
# Inside a lab, starts another builder with no cache, at /run/$1.sock. It is the buildkitd in $2, or else a
# second Docker engine. The one named moby shares the first engine's images.
set -euo pipefail

name=$1
state=/var/lib/docker/nodes/$name
mkdir -p "$state"
exec </dev/null 3>&2 &>"/run/lab/logs/node-$name.log"
cgroup=/$(tr '\0' '\n' </proc/1/environ | sed -n 's/^LAB_CGROUP=//p')

if (($# > 1)); then
    echo "worker.containerd = { namespace = '$name', defaultCgroupParent = '$cgroup' }" >"$state.toml"
    "$2" --config="$state.toml" --root="$state" --addr="unix:///run/$name.sock" \
        --oci-worker=false --containerd-worker=true --allow-insecure-entitlement=network.host 3>&- &
else
    number=$(ip -oneline link show type bridge | wc -l)
    # Without an address of its own, a bridge takes a container's, and the others lose it when that one ends.
    ip link add "$name" address "$(printf '02:00:00:00:00:%02x' "$number")" type bridge
    ip address add "172.30.$number.1/24" dev "$name"
    export DOCKER_HOST=unix:///run/$name-engine.sock
    dockerd --host="$DOCKER_HOST" --data-root="$state" --exec-root="/run/$name" --pidfile="/run/$name.pid" \
        --containerd=/run/containerd/containerd.sock --containerd-namespace="$name" --bridge="$name" \
        --iptables=false --ip-masq=false --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent="$cgroup" 3>&- &
    socat "UNIX-LISTEN:/run/$name.sock,fork" EXEC:'docker buildx --builder=default dial-stdio' 3>&- &
fi

until buildctl --addr="unix:///run/$name.sock" debug workers; do
    if ((SECONDS > 60)); then
        tail "/run/lab/logs/node-$name.log" >&3
        exit 1
    fi
    sleep 0.2
done
