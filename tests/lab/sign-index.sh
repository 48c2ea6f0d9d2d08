#!/bin/bash
# Makes a signed flat repository of the Packages in the current folder, with NVIDIA's stand-in key from $1.
set -euo pipefail

# shellcheck source=/dev/null
source "$(dirname "$0")/../standins/scripts/lib-sign.sh"

gzip --keep --no-name Packages
printf 'Origin: NVIDIA\nSHA256:\n %s %s Packages.gz\n' \
    "$(sha256sum <Packages.gz | cut -d' ' -f1)" "$(stat --format %s Packages.gz)" >Release
sign_as "$1" nvidia
sign_release .
