#!/bin/sh
# Runs a command in the lab whose first process is $1. The current folder is looked up again inside,
# by its path.
init=$1
shift
exec nsenter --target "$init" --mount --net --pid --ipc --uts env --chdir="$PWD" -- "$@"
