#!/bin/bash
# Writes $1/root.tar: Debian 12 with a C compiler, whose apt finds the cross-compilers in a folder.
set -euo pipefail

offer_cross_compilers='
apt-get install --yes --download-only gcc-{aarch64,powerpc64le}-linux-gnu libc6-dev-{arm64,ppc64el}-cross
mkdir /srv/debs
mv /var/cache/apt/archives/*.deb /srv/debs
cd /srv/debs
apt-ftparchive packages . >Packages
'
export offer_cross_compilers
# shellcheck disable=SC2016 # mmdebstrap gives its hooks the root as $1.
mmdebstrap --variant=apt --include=apt-utils,gcc,libc6-dev,make --aptopt='APT::Install-Recommends "false"' \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/'{doc,locale,man}'/*' \
    --customize-hook='chroot "$1" bash -ec "$offer_cross_compilers"' \
    --customize-hook='echo "deb [trusted=yes] file:/srv/debs ./" >"$1/etc/apt/sources.list"' \
    bookworm "$1/root.tar"
