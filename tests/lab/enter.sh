#!/bin/bash
# The first process in the lab's namespaces: assembles the root file system, moves into it and
# becomes its init. The arguments and variables are those of supervise.sh.
set -euo pipefail

root=$LAB_RUN/root

# Shows a folder of the machine at the same path, with as much of its surroundings as hides nothing
# of the lab's, so that paths like ../context work.
share() {
    local path='' names name
    IFS=/ read -ra names <<<"${1#/}"
    for name in "${names[@]}"; do
        path+=/$name
        if [[ ! -d $root$path || -z $(ls -A "$root$path") ]]; then
            mount --mkdir --bind "$path" "$root$path"
        fi
    done
}

# /proc is still the machine's, so this is the id by which the owner knows this process.
read -r LAB_PID _ </proc/self/stat
export LAB_PID

cp -R "$(dirname "$0")/root/." "$LAB_RUN/upper"
mount -t overlay lab -o "lowerdir=$LAB_LAYERS,upperdir=$LAB_RUN/upper,workdir=$LAB_RUN/work" "$root"
mount -t proc proc "$root/proc"
mount -t tmpfs tmpfs "$root/run"
mount --rbind /sys "$root/sys"
mount --rbind /dev "$root/dev"
for folder in /tmp /var/tmp "$LAB_STATE" "$@"; do
    share "$folder"
done
mount --mkdir --bind "$LAB_DOCKER_DATA" "$root/var/lib/docker"
mount --mkdir --bind "$LAB_RUN" "$root/run/lab"
ln -s "$LAB_WWW" "$root/run/stand-ins"

# runc fails in a plain chroot.
cd "$root"
mkdir run/home run/machine
pivot_root . run/machine
hash -r
umount --lazy /run/machine
exec /usr/local/libexec/lab-init
