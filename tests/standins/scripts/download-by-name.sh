#!/bin/bash
# Downloads packages of Debian 12, without their dependencies.
folder=$1 architecture=$2 component=$3
shift 3

open_archive "$architecture" deb bookworm "$component"
download_into "$folder" "$@"
