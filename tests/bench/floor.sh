#!/bin/bash
# Does to rpms the least that any builder must, with the fastest tools on all cores: hash each, decompress it and
# hash that, then compress it as hard as BuildKit does and hash that.
set -euo pipefail
tools=$1
shift
export PATH=$tools/usr/bin:$PATH LD_LIBRARY_PATH=$tools/usr/lib/x86_64-linux-gnu SHELLOPTS
work=$(mktemp --directory /run/floor.XXXXXX)
trap 'rm -r "$work"' EXIT
cd "$work"

# shellcheck disable=SC2016,SC2011 # These are for the inner shells. The largest start first.
ls -SL "$@" | xargs --max-procs "$(nproc)" --max-args 1 bash -c '
    openssl dgst -sha256 "$0"
    payload=$(head --bytes 1M "$0" | LC_ALL=C grep --text --only-matching --byte-offset 7zXZ | sed -n "1s/:.*//p")
    tail --bytes "+$payload" "$0" | xz --decompress --threads=0 | split --bytes 32M - "${0##*/}."'
# shellcheck disable=SC2016
printf '%s\n' * | xargs --max-procs "$(nproc)" --max-args 1 bash -c '
    openssl dgst -sha256 "$0"
    libdeflate-gzip -6 -c "$0" | openssl dgst -sha256'
