#!/bin/bash
# A configured Debian root for another architecture, without minutes of emulated maintainer scripts.
# They write the same files everywhere, so those are taken from a native root with the same packages.

# make_foreign_root NATIVE_ROOT ROOT ARCHITECTURE DEB...
make_foreign_root() {
    local native=$1 root=$2 architecture=$3 folder deb
    shift 3
    for folder in bin lib lib64 sbin; do
        mkdir -p "$root/usr/$folder"
        ln -s "usr/$folder" "$root/$folder"
    done
    mkdir -p "$root/var/lib/dpkg/info"
    cp "$native/var/lib/dpkg/info/format" "$root/var/lib/dpkg/info"
    for deb; do
        record_as_installed "$root" "$architecture" "$deb"
    done
    generated_paths "$native" | tar --create --directory "$native" --no-recursion --files-from - |
        tar --extract --directory "$root" --keep-directory-symlink --numeric-owner
}

record_as_installed() {
    local root=$1 architecture=$2 deb=$3 name control file
    control=$(mktemp --directory --tmpdir="$PWD")
    dpkg-deb --control "$deb" "$control"
    name=$(sed -n 's/^Package: //p' "$control/control")
    if grep -qx 'Multi-Arch: same' "$control/control"; then
        name+=:$architecture
    fi

    dpkg-deb --fsys-tarfile "$deb" |
        tar --extract --verbose --quoting-style=literal --directory "$root" --keep-directory-symlink --numeric-owner |
        sed 's,^\./$,./.,; s,^\.,,; s,/$,,' >"$control/list"
    {
        sed '1a Status: install ok installed' "$control/control"
        if [[ -f $control/conffiles ]]; then
            echo Conffiles:
            sed -n '\,^/,p' "$control/conffiles" | while read -r file; do
                echo " $file $(md5sum <"$root$file" | cut -d' ' -f1)"
            done
        fi
        echo
    } >>"$root/var/lib/dpkg/status"
    rm "$control/control"
    for file in "$control"/*; do
        mv "$file" "$root/var/lib/dpkg/info/$name.${file##*/}"
    done
}

# What no package ships, less what describes the native packages.
generated_paths() {
    comm -23 \
        <(cd "$1" && find . -mindepth 1 | sort) \
        <(sed -E 's,^/(bin|lib|lib64|sbin)/,/usr&,; s,^,.,' "$1"/var/lib/dpkg/info/*.list | sort --unique) |
        grep -Ev 'x86[_-]64|^\./var/lib/dpkg/(arch|available|info/|status)'
}
