#!/bin/bash
# Serves Debian 13's upstream archives as the projects' releases, and lists them in OUTPUT/checksums.
output=$1
rdma_core=56.1 ucx=1.18.1

# publish FILE OWNER PROJECT VERSION
publish() {
    install -D --mode 644 "$1" "$output/www/github.com/$2/$3/releases/download/v$4/$3-$4.tar.gz"
    echo "$3 $4 $(sha256sum <"$1" | cut -d' ' -f1)" >>"$output/checksums"
}

open_archive amd64 deb-src trixie main
archive source --download-only rdma-core ucx

publish "rdma-core_$rdma_core.orig.tar.gz" linux-rdma rdma-core "$rdma_core"

mkdir "ucx-$ucx"
tar --extract --file "ucx_$ucx+ds.orig.tar.xz" --directory "ucx-$ucx" --strip-components 1
# Debian moves this folder aside, and `configure` reads it.
mv "ucx-$ucx"/{debian.upstream,debian}
# Every file has the same date, so make finds the generated ones up to date.
tar --create --sort=name --owner=0 --group=0 --numeric-owner --mtime="./ucx-$ucx/configure" "ucx-$ucx" |
    gzip --no-name >ucx.tar.gz
publish ucx.tar.gz openucx ucx "$ucx"
