#!/bin/bash
# Turning a root file system into an image's layer.

# save_image OUTPUT ROOT NAME ARCHITECTURE: writes the layer, and adds it to the list OUTPUT/images.
save_image() {
    local output=$1 root=$2 name=$3 architecture=$4 checksum
    local layer=${name/:/-}-$architecture.tar.gz
    tar --create --file "$root.tar" --directory "$root" --sort=name --numeric-owner \
        --mtime="@$SOURCE_DATE_EPOCH" --clamp-mtime .
    checksum=$(sha256sum <"$root.tar")
    pigz --fast --no-name <"$root.tar" >"$output/$layer"
    echo "$name $architecture $layer sha256:${checksum%% *}" >>"$output/images"
}

# refresh_loader_cache ROOT ARCHITECTURE: the cache's format is the target's, so its own ldconfig writes it.
refresh_loader_cache() {
    local emulator=()
    [[ $2 == amd64 ]] || emulator=("qemu-$2")
    "${emulator[@]}" "$1/usr/sbin/ldconfig" -r "$1"
    rm -f "$1/var/cache/ldconfig/aux-cache"
}
