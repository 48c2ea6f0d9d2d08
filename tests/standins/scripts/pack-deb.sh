#!/bin/bash
# Packs TREE, which has its control files, into DEB. If given, the file PATH belongs to USER.
tree=$1 deb=$2 path=${3:-} user=${4:-}

if [[ $user ]]; then
    # tar takes names from these files. The mounts are private, and end with the script.
    # No image gives the user this number, so an installer has to go by the name.
    number=4242
    printf '%s\n' root:x:0:0::/: "$user:x:$number:$number::/:" >"$tree.passwd"
    printf '%s\n' root:x:0: "$user:x:$number:" >"$tree.group"
    mount --bind "$tree.passwd" /etc/passwd
    mount --bind "$tree.group" /etc/group
    chown "$number:$number" "$tree$path"
fi

cd "$tree" || exit
find . -type f ! -path './DEBIAN/*' ! -path './etc/*' -printf '%P\0' | sort --zero-terminated |
    xargs --null --no-run-if-empty md5sum >DEBIAN/md5sums
# One thread makes one xz block, which a reader cannot split among its own threads.
dpkg-deb -Zxz -z0 --threads-max=1 --build . "$deb"
