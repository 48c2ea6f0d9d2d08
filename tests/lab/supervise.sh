#!/bin/bash
# Runs one lab until standard input closes, then cleans up after it. The owner holds the other end
# of that pipe, so the lab ends with its owner however the owner ends.
#
# Standard output has two lines: the run's folder, then, once the lab is up, its first process's id.
#
#   LAB_STATE             the folder of the state that is kept between runs
#   LAB_LAYERS            the layers of the root file system, top first, between colons
#   LAB_WWW               a folder for each web host, with what it serves
#   LAB_CONTAINERD_STORE  true or false
#   LAB_KEPT_BUILDER      the name under which to keep Docker's state; empty to throw it away
#   arguments             folders to show at the same path inside
set -euo pipefail

# Takes the first numbered folder that no other lab holds. The lock lasts as long as this script.
claim_run_folder() {
    local slot=0
    mkdir -p "$LAB_STATE/runs"
    until exec 8>"$LAB_STATE/runs/$slot.lock" && flock --nonblock 8; do
        slot=$((slot + 1))
    done
    export LAB_RUN=$LAB_STATE/runs/$slot
    # Control groups are machine-wide, so each lab's containers get a parent of their own.
    LAB_CGROUP=gpufile-lab-$(cksum <<<"$LAB_RUN" | cut -d' ' -f1)
    export LAB_CGROUP
}

# Images that were pulled from an earlier hub would hide the ones that replaced them.
discard_if_stale() {
    if [[ ! -e $1.layers || $(<"$1.layers") != "$LAB_LAYERS" ]]; then
        rm -rf "$1"
        echo "$LAB_LAYERS" >"$1.layers"
    fi
}

choose_docker_data() {
    export LAB_DOCKER_DATA=$LAB_RUN/docker
    if [[ -n $LAB_KEPT_BUILDER ]]; then
        mkdir -p "$LAB_STATE/builders"
        exec 9>"$LAB_STATE/builders/$LAB_KEPT_BUILDER.lock"
        # A lab that was just interrupted needs a moment to let go.
        if flock --wait 2 9; then
            LAB_DOCKER_DATA=$LAB_STATE/builders/$LAB_KEPT_BUILDER
            discard_if_stale "$LAB_DOCKER_DATA"
        else
            echo "lab: another run holds the kept builder; using an empty one" >&2
            LAB_KEPT_BUILDER=
        fi
    fi
}

# Leaves the logs, for whoever wants to know what went wrong.
clean_up() {
    exec 9>&-
    rm -rf "${LAB_RUN:?}"/{docker,faults,root,scratch,upper,work,www}
    shopt -s nullglob
    for group in /sys/fs/cgroup/{,*/}"$LAB_CGROUP"/; do
        [[ ! -d $group ]] || find "$group" -depth -type d -delete
    done
}

claim_run_folder
choose_docker_data
rm -rf "$LAB_RUN"
mkdir -p "$LAB_DOCKER_DATA" "$LAB_RUN"/{faults,logs,root,scratch,upper,work,www}
trap clean_up EXIT
echo "$LAB_RUN"

exec 2>"$LAB_RUN/logs/lab.log"
setpriv --pdeathsig KILL unshare --mount --net --pid --ipc --uts --kill-child \
    "$(dirname "$0")/enter.sh" "$@" 8>&- 9>&-
